"""The one reading of a study file, whichever way a run starts."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml

from metahunt.core.errors import InputError, suggestion
from metahunt.core.installation import BUNDLE
from metahunt.study.readings import Readings
from metahunt.study.replications import HuntSimulation, MaximinSimulation, Yeast
from metahunt.study.settings import Study

AnyStudy = Study | Readings | HuntSimulation | MaximinSimulation | Yeast
ANALYSES: dict[str, type[AnyStudy]] = {
    "metahunt": Study,
    "readings": Readings,
    "metahunt_simulation": HuntSimulation,
    "maximin_simulation": MaximinSimulation,
    "yeast": Yeast,
}
NO_DATA = "The study names no data. Add data: {path: FILE}, or pass --data FILE."
DEFAULT_STUDY = BUNDLE / "config" / "config.yaml"
_PATH_KEYS = ("path", "pilot", "reference")


class _StudyLoader(yaml.SafeLoader):
    """Keeps keys, `007`, `2.10`, `no` and dates as typed, and refuses a key that appears twice.

    Where a setting is a number or a yes-or-no, its class turns the text into one.
    """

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
        if not isinstance(node, yaml.ScalarNode) or value is None:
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


def load_study(path: Path, data: Path | None = None) -> AnyStudy:
    """`data` replaces the study's data file."""
    return resolve_study(read_settings([path], data=data), path.parent, str(path))


def load_analysis(name: str, data: Path | None = None) -> Study:
    """A study of sites, by path or bundled name, as opposed to a replication's settings."""
    study = load_study(find_study(name), data)
    if not isinstance(study, Study):
        raise InputError(f"{name} is no study of sites. Start it with `metahunt run {name}`.")
    return study


def resolve_study(settings: dict[str, Any], folder: Path, source: str) -> AnyStudy:
    """Validate, fill in defaults, and make every path absolute."""
    analysis = str(settings.get("analysis", "metahunt"))
    if analysis not in ANALYSES:
        raise InputError(
            f"{source}: unknown analysis {analysis!r}. {suggestion(analysis, ANALYSES)}"
        )
    if analysis == "readings":
        settings = _with_its_study(settings)
    return ANALYSES[analysis].checked(settings, folder, source)


def _with_its_study(settings: dict[str, Any]) -> dict[str, Any]:
    """Readings name the study that they vary. `--data` and the seed are that study's."""
    settings, study = dict(settings), settings.get("study")
    if isinstance(study, str):
        study = read_settings([find_study(study)])
    changes = {key: settings.pop(key) for key in ("data", "seed") if key in settings}
    return settings | {"study": amended(study, changes)}


def read_settings(
    files: Sequence[Path], changes: Iterable[str] = (), data: Path | None = None
) -> dict[str, Any]:
    """Study files, then `KEY=VALUE` changes, each amending those before.

    A file's paths start from its folder, and a change's from the current one.
    """
    settings: dict[str, Any] = {}
    for path in files:
        own = _parsed(path.read_bytes(), str(path))
        if not isinstance(own, dict):
            raise InputError(f"{path} is not a study file. Draft one with `metahunt init DATA`.")
        settings = amended(settings, _anchored(own, path.parent))
    for change in changes:
        key, is_pair, value = change.partition("=")
        if not is_pair:
            raise InputError(f"--config takes KEY=VALUE, such as seed=2, not {change!r}.")
        settings = amended(settings, _anchored({key: _parsed(value, f"--config {key}")}, Path()))
    return amended(settings, {"data": {"path": data.resolve()}}) if data else settings


def amended(settings: Any, changes: Any) -> Any:
    """Sections are merged key by key. Any other value is replaced."""
    if not (isinstance(settings, dict) and isinstance(changes, dict)):
        return changes
    return settings | {key: amended(settings.get(key), value) for key, value in changes.items()}


def _parsed(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _StudyLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML: {error}") from None


def _anchored(settings: Any, folder: Path, section: str = "") -> Any:
    """Paths are made absolute before merging, which loses the folder that each came from."""

    def absolute(path: Any) -> Any:
        if isinstance(path, list):
            return [absolute(item) for item in path]
        return (folder / Path(path).expanduser()).resolve() if isinstance(path, str) else path

    if not isinstance(settings, dict):
        return settings
    return {
        key: absolute(value)
        if section in ("data", "targets", "published", "candidates") and key in _PATH_KEYS
        else _anchored(value, folder, key)
        for key, value in settings.items()
    }
