"""Writing that never leaves half a file, and reading that never accepts one."""

import hashlib
import json
import pickle
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from metahunt.core.errors import DamagedFileError, InputError

if TYPE_CHECKING:
    import pandas as pd

type PathLike = str | Path


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has succeeded."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder that becomes `path` once the block has succeeded."""
    with atomic_path(path) as scratch:
        scratch.mkdir()
        try:
            yield scratch
        except BaseException:
            shutil.rmtree(scratch)
            raise


def write_text(path: PathLike, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: PathLike, content: Any) -> None:
    """Write indented JSON, with each list of numbers on one line."""
    text = json.dumps(content, indent=1, ensure_ascii=False, default=lambda array: array.tolist())
    numbers = re.compile(r"\[\n[-+\deE.,\s]+\]")
    write_text(path, numbers.sub(lambda match: "".join(match[0].split()), text) + "\n")


def store(path: PathLike, content: Any) -> None:
    """Keep an object for a later job of this run. Files that travel never use pickle."""
    with atomic_path(path) as scratch, scratch.open("wb") as stream:
        pickle.dump(content, stream, pickle.HIGHEST_PROTOCOL)


def stored(path: PathLike) -> Any:
    with Path(path).open("rb") as stream:
        try:
            return pickle.load(stream)
        except (pickle.UnpicklingError, EOFError) as error:
            raise DamagedFileError(Path(path)) from error


def stacked(paths: Iterable[PathLike]) -> pd.DataFrame:
    """Stored tables, one below the other."""
    import pandas as pd

    return pd.concat(map(stored, paths), ignore_index=True)


def file_hash(path: PathLike) -> str:
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def content_hash(content: Any) -> str:
    """A hash of JSON-ready content that ignores layout and the order of keys."""
    text = json.dumps(content, sort_keys=True, default=lambda array: array.tolist())
    return hashlib.sha256(text.encode()).hexdigest()


def safe_name(name: str) -> str:
    """A file name for any text. Different texts get different names, whatever the file system."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name):
        return name
    readable = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:40] or "name"
    return f"{readable}-{content_hash(name)[:8]}"


def refuse_overwrite(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    existing = [Path(path) for path in inputs if Path(path).exists()]
    for output in map(Path, outputs):
        if output.exists() and any(output.samefile(path) for path in existing):
            raise InputError(f"{output} is an input and would be overwritten. Change --out.")
