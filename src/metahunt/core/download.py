"""Public data files: downloaded once, verified, and cached."""

import hashlib
from pathlib import Path, PurePosixPath
from urllib.parse import urlparse

from metahunt.core.errors import MetaHuntError
from metahunt.core.files import atomic_path, file_hash


def file_name(url: str) -> str:
    """The name to save a download under. Its extension tells the format, so a query is cut off."""
    return PurePosixPath(urlparse(url).path).name or "data"


def download(url: str, checksum: str) -> Path:
    """Return a verified copy of `url`. `checksum` is `sha256:HEX` or `git-blob:HEX`.

    The cache is the user's cache folder, or `METAHUNT_CACHE` where that is set.
    """
    import pooch

    cache = pooch.create(pooch.os_cache("metahunt"), base_url="", env="METAHUNT_CACHE").abspath
    cached = cache / checksum.partition(":")[2][:16] / file_name(url)
    if cached.exists() and matches(cached, checksum):
        return cached
    remedy = "Get the file from that address on any machine, and pass it with --data."
    with atomic_path(cached) as scratch:
        try:
            pooch.HTTPDownloader(timeout=30)(url, str(scratch), None)
        except OSError as error:
            cause = type(error).__name__
            raise MetaHuntError(f"Could not download {url} ({cause}). {remedy}") from error
        if not matches(scratch, checksum):
            raise MetaHuntError(f"The download from {url} does not match {checksum}. {remedy}")
    return cached


def matches(path: Path, checksum: str) -> bool:
    kind, _, expected = checksum.partition(":")
    if kind == "sha256":
        return file_hash(path) == expected
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected
