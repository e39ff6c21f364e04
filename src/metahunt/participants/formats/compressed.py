"""A compressed file is unpacked first, so that it may hold any format."""

import tempfile
import zipfile
from collections.abc import Iterator
from compression import bz2, gzip, lzma, zstd
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from metahunt.core.errors import InputError, listing
from metahunt.participants.formats.cells import MAX_BYTES

_CODECS = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}
COMPRESSED = (*_CODECS, ".zip")


def bare_name(path: Path) -> str:
    """A file's name without its extensions: oslo, for oslo.csv.gz."""
    return Path(path.stem).stem if path.suffix.lower() in COMPRESSED else path.stem


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    suffix = path.suffix.lower()
    if suffix not in COMPRESSED:
        yield path
        return
    with ExitStack() as stack:
        name = path.stem
        if suffix == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            name = _only_member(archive, path)
            packed: Any = archive.open(name)
        else:
            packed = _CODECS[suffix].open(path)
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        plain = Path(folder, "data" + PurePosixPath(name).suffix)
        with packed, plain.open("wb") as stream:
            while block := packed.read(2**24):
                stream.write(block)
                refuse_too_large(stream.tell(), path)
        yield plain


def refuse_too_large(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GB. Drop unused columns.")


def _only_member(archive: zipfile.ZipFile, path: Path) -> str:
    names = [
        member.filename
        for member in archive.infolist()
        # macOS adds a hidden twin of each file.
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(names) != 1:
        raise InputError(
            f"{path} holds {listing(names) or 'nothing'}, not one file. Unpack it, and name the "
            "data in data.path."
        )
    return names[0]
