"""Where the workflow's files are, and which code is installed."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from metahunt.core.files import content_hash, file_hash

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries workflow/, scripts/ and config/ inside the package; a checkout, at its root.
BUNDLE = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
_IMPORT = re.compile(r"^\s*from metahunt([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@cache
def source_hash() -> str:
    """Of the whole package."""
    files = [path for path in PACKAGE.rglob("*") if "__pycache__" not in path.parts]
    return _hash_of(filter(Path.is_file, files))


@cache
def script_hash(script: str) -> str:
    """Of a file of scripts/ and all that it imports, since Snakemake does not follow imports."""
    reached, pending = set(), [BUNDLE / "scripts" / f"{script}.py"]
    while pending:
        if (path := pending.pop()) not in reached:
            reached.add(path)
            pending += _used_by(path)
    return _hash_of(reached)


@cache
def _used_by(path: Path) -> list[Path]:
    """The package's files that a module imports, and the data files beside it."""
    if path.suffix != ".py":
        return []
    found = [*path.parent.glob("*.json"), *path.parent.glob("*.csv")]
    for module, names in _IMPORT.findall(path.read_text(encoding="utf-8")):
        place = PACKAGE.joinpath(*module.split("."))
        found += [place.with_suffix(".py"), place / "__init__.py"]
        found += [place / f"{name}.py" for name in re.findall(r"\w+", names)]
    return list(filter(Path.is_file, found))


def _hash_of(files: Iterable[Path]) -> str:
    return content_hash(sorted(map(_file_hash, files)))[:16]


_file_hash = cache(file_hash)


@cache
def library_versions() -> dict[str, str]:
    required = [line for line in metadata.requires("metahunt") or [] if "extra ==" not in line]
    names = [re.split(r"[^\w.-]", line)[0] for line in required]
    return {name: metadata.version(name) for name in ["metahunt", *names]}
