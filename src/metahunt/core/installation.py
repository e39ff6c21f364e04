"""Where the workflow's files are, and which code is installed."""

import re
from functools import cache
from importlib import metadata
from pathlib import Path

from metahunt.core.files import content_hash, file_hash

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries workflow/, scripts/ and config/ inside the package; a checkout, at its root.
BUNDLE = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]


@cache
def source_hash(*layers: str) -> str:
    """A hash of the named folders and files. Snakemake does not notice edits to imported code."""
    files = [
        path
        for layer in ("core", *layers)
        for path in [PACKAGE / layer, *sorted((PACKAGE / layer).rglob("*"))]
        if path.is_file() and "__pycache__" not in path.parts
    ]
    return content_hash([file_hash(path) for path in files])[:16]


@cache
def library_versions() -> dict[str, str]:
    required = [line for line in metadata.requires("metahunt") or [] if "extra ==" not in line]
    names = [re.split(r"[^\w.-]", line)[0] for line in required]
    return {name: metadata.version(name) for name in ["metahunt", *names]}
