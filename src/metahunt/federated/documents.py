"""The JSON files that travel between machines: versioned, and sealed against damage."""

import json
from pathlib import Path
from typing import Any

from metahunt.core.errors import InputError
from metahunt.core.files import content_hash, write_json

VERSION = 1
MAX_BYTES = 500 * 2**20


def sealed(kind: str, content: dict[str, Any]) -> dict[str, Any]:
    document = {"format": f"metahunt {kind}", "version": VERSION} | content
    return document | {"checksum": content_hash(document)}


def write_document(path: Path, document: dict[str, Any]) -> None:
    if path.exists() and document["format"].encode() not in path.read_bytes()[:200]:
        raise InputError(f"{path} exists and is no {document['format']}. Choose another --out.")
    write_json(path, document)


def read_document(path: Path, kind: str) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a {kind}.")
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged, or no {kind} ({error}). Ask for it again.") from None
    if not isinstance(document, dict) or document.get("format") != f"metahunt {kind}":
        raise InputError(f"{path} is not a metahunt {kind}.")
    if document.get("version") != VERSION:
        raise InputError(
            f"{path} has format version {document.get('version')}, and this release reads "
            f"{VERSION}. Upgrade metahunt."
        )
    if document.get("checksum") != content_hash(
        {k: v for k, v in document.items() if k != "checksum"}
    ):
        raise InputError(
            f"{path} is damaged or was edited: its checksum is wrong. Ask for it again."
        )
    return document


def read_summaries(paths: list[Path], protocol: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By site name. One from another protocol, or a second one from a site, is refused."""
    summaries: dict[str, dict[str, Any]] = {}
    origins: dict[str, Path] = {}
    for path in paths:
        summary = read_document(path, "summary")
        site = summary["site"]
        if summary["protocol"] != protocol["checksum"]:
            raise InputError(
                f"{path} (site {site!r}) was made for another grid or protocol. Send the site "
                "this one."
            )
        if site in summaries:
            raise InputError(
                f"{path} (site {site!r}) is a duplicate of {origins[site]}. Pass each site once."
            )
        summaries[site], origins[site] = summary, path
    return dict(sorted(summaries.items()))
