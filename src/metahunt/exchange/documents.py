"""The JSON files that travel between machines: versioned, and sealed against damage."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from metahunt.core.errors import InputError
from metahunt.core.files import content_hash, write_json

VERSION = 2
MAX_BYTES = 500 * 2**20


def write_document(path: Path, kind: str, content: dict[str, Any]) -> None:
    document: dict[str, Any] = {"format": f"metahunt {kind}", "version": VERSION, **content}
    if path.exists() and document["format"].encode() not in path.read_bytes()[:200]:
        raise InputError(f"{path} exists and is no {document['format']}. Choose another --out.")
    write_json(path, document | {"checksum": content_hash(document)})


def read_document(path: Path, kind: str) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a {kind}.")
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged, or no {kind} ({error}). Ask for it again.") from None
    if not isinstance(document, dict) or document.get("format") != f"metahunt {kind}":
        raise InputError(f"{path} is not a metahunt {kind}.")
    if document.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"{path} has format version {document.get('version')}, and this release reads "
            f"1 to {VERSION}. Upgrade metahunt."
        )
    if document.get("checksum") != content_hash(
        {k: v for k, v in document.items() if k != "checksum"}
    ):
        raise InputError(
            f"{path} is damaged or was edited: its checksum is wrong. Ask for it again."
        )
    return document


def summary_files(paths: Iterable[Path], protocol: Path) -> list[Path]:
    """A folder stands for the JSON files in it, which may include the protocol."""
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no summary or folder {path}.")
        files += sorted(path.glob("*.json")) if path.is_dir() else [path]
    return [file for file in files if not file.samefile(protocol)]
