"""The only code that changes a results folder.

provenance.json lists each file that a run wrote, with its hash. Only a file that still has that
hash is ever replaced or removed.
"""

import json
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from metahunt.core.errors import InputError
from metahunt.core.files import atomic_path, file_hash, write_json

RECORD = "provenance.json"


def files_under(folders: Iterable[Path]) -> dict[str, Path]:
    """By their paths within those folders."""
    return {
        path.relative_to(folder).as_posix(): path
        for folder in folders
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not path.name.startswith(".")
    }


def is_current(out: Path, fingerprint: str) -> bool:
    """Whether the folder holds, unchanged, all the results of a run with these inputs."""
    record = _record(out)
    return record.get("fingerprint") == fingerprint and all(
        (out / name).is_file() and file_hash(out / name) == written
        for name, written in record["outputs"].items()
    )


def refuse_strangers(out: Path, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Stop if one of these outputs would replace a file that no run wrote, or any an input."""
    record = _record(out)
    if not record and (out / RECORD).exists():
        raise InputError(
            f"{out / RECORD} does not list a run's outputs, so it is not known which files there "
            "may be replaced. Move or delete the folder, or choose another --out."
        )
    ours = _written(record)
    for name in names:
        if (out / name).exists() and name not in ours:
            raise InputError(
                f"{out / name} exists, and {RECORD} does not list it as a run's output. Move it, "
                "or choose another --out."
            )
    outputs = {(out / name).resolve() for name in ours}
    for path in inputs:
        if path.resolve() in outputs:
            raise InputError(f"{path} is an input and could be overwritten. Choose another --out.")


def publish(files: Mapping[str, Path], out: Path, record: dict[str, Any]) -> None:
    """Make `files` the folder's results, in place of the earlier ones."""
    refuse_strangers(out, files)
    earlier = _written(_record(out))
    hashes = {name: file_hash(path) for name, path in files.items()}
    # If this is interrupted, the next run must still know both the old files and the new.
    unfinished = {name: sorted(known) for name, known in earlier.items()}
    for name, content in hashes.items():
        unfinished[name] = [*unfinished.get(name, []), content]
    write_json(out / RECORD, {"outputs": {}, "unfinished": unfinished})
    for name, known in earlier.items():
        path = out / name
        if not path.is_file():
            continue
        if file_hash(path) not in known:
            _keep_edited(path, is_replaced=name in files)
        elif name not in files:
            _remove(path, out)
    for name, source in files.items():
        with atomic_path(out / name) as scratch:
            shutil.copyfile(source, scratch)
    write_json(out / RECORD, record | {"outputs": hashes})


def _record(out: Path) -> dict[str, Any]:
    """Empty, unless the folder has a record of ours."""
    with suppress(FileNotFoundError, ValueError):
        record = json.loads((out / RECORD).read_bytes())
        if isinstance(record, dict) and isinstance(record.get("outputs"), dict):
            return record
    return {}


def _written(record: dict[str, Any]) -> dict[str, set[str]]:
    """The hashes that runs gave each file. A folder may come from anyone, so names stay inside."""
    known = {name: {content} for name, content in record.get("outputs", {}).items()}
    known |= {name: set(contents) for name, contents in record.get("unfinished", {}).items()}
    return {
        name: contents
        for name, contents in known.items()
        if not Path(name).anchor and ".." not in PurePosixPath(name.replace("\\", "/")).parts
    }


def _keep_edited(path: Path, is_replaced: bool) -> None:
    """A result that the user changed is theirs. It makes way under another name."""
    if is_replaced:
        labels = (".edited" if number == 1 else f".edited{number}" for number in count(1))
        names = (path.with_stem(path.stem + label) for label in labels)
        path.rename(next(name for name in names if not name.exists()))


def _remove(path: Path, out: Path) -> None:
    path.unlink()
    with suppress(OSError):  # a folder that holds anything else stays
        for folder in path.relative_to(out).parents[:-1]:
            (out / folder).rmdir()
