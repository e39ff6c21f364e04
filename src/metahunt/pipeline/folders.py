"""A run's two folders: the results, which are safe to send, and the work, which holds rows."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from metahunt.core.errors import InputError, MetaHuntError
from metahunt.core.files import safe_name

_MARKER = "README.txt"
_EXPLANATION = (
    "metahunt keeps a run's intermediate files here. They include participants' rows, so do not\n"
    "send this folder. It may be deleted: the results do not need it.\n"
)


def default_folder(name: str, suffix: str = "") -> Path:
    readable = safe_name(name.lower()) == name.lower()
    return Path("results", (name if readable else safe_name(name)) + suffix)


def work_folder(out: Path) -> Path:
    """Beside the results, so that a cluster's nodes see both. No row is under results/."""
    if out.parent.name == "results":
        return out.parent.with_name("results.work") / out.name
    return out.with_name(f"{out.name}.work")


def make_work_folder(work: Path) -> None:
    marker = work / _MARKER
    if marker.is_file() and marker.read_bytes().startswith(b"metahunt keeps"):
        return
    if work.exists() and any(work.iterdir()):
        raise InputError(
            f"{work} is needed for work files, but holds files that no run wrote. "
            "Choose another --out, or another --work."
        )
    work.mkdir(mode=0o700, parents=True, exist_ok=True)
    marker.write_text(_EXPLANATION)
    (work / ".gitignore").write_text("*\n")


def lock_folder(work: Path, out: Path) -> BaseFileLock:
    """Hold the folders while the result lives. Unlike Snakemake's lock, it dies with the run."""
    make_work_folder(work)
    lock = FileLock(work / "run.lock", blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise MetaHuntError(
            f"Another run is writing to {out}. Wait for it, or choose another --out."
        ) from None
    return lock
