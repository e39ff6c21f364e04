"""Writing that never leaves half a file, and reading that never accepts one."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from metahunt.core.errors import InputError, MetaHuntError

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | Path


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


def write_text(path: PathLike, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: PathLike, content: Any) -> None:
    """Write indented JSON, with each list of numbers on one line."""
    text = json.dumps(content, indent=1, ensure_ascii=False, default=lambda array: array.tolist())
    numbers = re.compile(r"\[\n[-+\deE.,\s]+\]")
    write_text(path, numbers.sub(lambda match: "".join(match[0].split()), text) + "\n")


def write_frame(path: PathLike, frame: "pd.DataFrame") -> None:
    """Store an intermediate table. Parquet, unlike CSV, cannot be read once truncated."""
    with atomic_path(path) as scratch:
        frame.to_parquet(scratch, index=False)


def write_arrays(path: PathLike, arrays: dict[str, Any]) -> None:
    import numpy as np

    with atomic_path(path) as scratch, scratch.open("wb") as stream:
        np.savez(stream, allow_pickle=False, **arrays)


@contextmanager
def _intermediate(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (PermissionError, MemoryError):
        raise
    except Exception as error:
        Path(path).unlink(missing_ok=True)  # a parallel job may have removed it first
        raise MetaHuntError(
            f"The intermediate file {path} was damaged ({error}) and has been removed. "
            "Run again to rebuild it."
        ) from error


def read_json(path: PathLike) -> Any:
    """Read an intermediate file; a damaged one is removed, so that the next run rebuilds it."""
    with _intermediate(path):
        return json.loads(Path(path).read_text(encoding="utf-8"))


def read_frames(paths: Iterable[PathLike]) -> "pd.DataFrame":
    """Stack intermediate tables; a damaged one is removed, as in `read_json`."""
    import pandas as pd

    frames = []
    for path in paths:
        with _intermediate(path):
            frames.append(pd.read_parquet(path))
    return pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)


def read_arrays(path: PathLike) -> dict[str, Any]:
    """Read intermediate arrays; a damaged file is removed, as in `read_json`."""
    import numpy as np

    with _intermediate(path), np.load(path) as archive:
        return dict(archive)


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
