"""One run at a time in an output folder."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from metahunt.core.errors import MetaHuntError


def lock_folder(folder: Path) -> BaseFileLock:
    """Hold the folder while the result lives. Unlike Snakemake's lock, it dies with the run."""
    (folder / "work").mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "work" / "run.lock", blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise MetaHuntError(
            f"Another run is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    return lock
