"""Read a study file, and resolve it into the settings that a run uses."""

import json
from pathlib import Path
from typing import Any

import yaml

from metahunt.core.errors import InputError, suggestion
from metahunt.core.installation import BUNDLE
from metahunt.study.consistency import check_consistency
from metahunt.study.schema import SCHEMAS, validated

Study = dict[str, Any]
NO_DATA = "The study names no data. Add data: {path: FILE}, or pass --data FILE."
DEFAULT_STUDY = BUNDLE / "config" / "config.yaml"


class _StudyLoader(yaml.SafeLoader):
    """Keeps keys, `007`, `no` and dates as typed, and refuses a key that appears twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.YAMLError(
                    f"{key.value!r} appears twice, on line {key.start_mark.line + 1}"
                )
            seen.add(str(key.value))
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        value = super().construct_object(node, deep)
        if not isinstance(node, yaml.ScalarNode) or isinstance(value, float | None):
            return value
        return value if str(value).lower() == node.value.lower() else node.value


_StudyLoader.add_constructor("tag:yaml.org,2002:timestamp", yaml.SafeLoader.construct_yaml_str)


def find_study(name: str | None) -> Path:
    """The study file at a path, or the bundled one of that name."""
    if name is None:
        return DEFAULT_STUDY
    bundled = {path.stem: path for path in sorted(DEFAULT_STUDY.parent.glob("*.yaml"))}
    bundled["simulated"] = bundled.pop("config")
    if Path(name).is_file():
        return Path(name)
    if name in bundled:
        return bundled[name]
    raise InputError(
        f"There is no study file or bundled study {name!r}. {suggestion(name, bundled)}"
    )


def load_study(path: Path, data: Path | None = None) -> Study:
    """Read and resolve a study file. `data` replaces the study's data file."""
    try:
        settings = yaml.load(path.read_bytes(), _StudyLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} is not a study file. Draft one with `metahunt init DATA`.")
    if data is not None and isinstance(settings.setdefault("data", {}), dict):
        settings["data"]["path"] = str(data.resolve())
    return resolve_study(settings, path.parent, str(path))


def load_analysis(name: str, data: Path | None = None) -> Study:
    """A study of sites, by path or bundled name, as opposed to a replication's settings."""
    study = load_study(find_study(name), data)
    if study["analysis"] != "metahunt":
        raise InputError(f"{name} is no study of sites. Start it with `metahunt run {name}`.")
    return study


def resolve_study(settings: dict[str, Any], folder: Path, source: str) -> Study:
    """Validate, fill in defaults, and make every `path` absolute. Resolving twice is harmless."""
    settings = json.loads(json.dumps(settings, default=str))
    analysis = str(settings.get("analysis", "metahunt"))
    known = sorted(path.name.split(".")[0] for path in SCHEMAS.glob("*.schema.yaml"))
    if analysis not in known:
        raise InputError(f"{source}: unknown analysis {analysis!r}. {suggestion(analysis, known)}")
    study = validated(settings, analysis, source)
    study["analysis"] = analysis
    for key, section in study.items():
        if key in ("data", "targets") and "path" in section:
            section["path"] = str((folder / Path(section["path"]).expanduser()).resolve())
    if analysis == "metahunt":
        check_consistency(study, source)
    return study


def named_files(study: Study) -> list[Path]:
    return [Path(study[key]["path"]) for key in ("data", "targets") if "path" in study.get(key, {})]


def input_files(study: Study) -> list[Path]:
    """The user's own files that the study reads; a folder stands for the files in it."""
    files = []
    for path in named_files(study):
        if not path.exists():
            raise InputError(
                f"There is no file {path}. Correct its path in the study file, or use --data."
            )
        files += sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
    return files
