"""How a rule runs its file of scripts/: with a log, a timing, and a clear failure.

Importing the libraries takes longer than most jobs. So a local run imports them once, in a server
that forks a process for each job.
"""

import multiprocessing
import os
import runpy
import sys
import threading
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from metahunt.core.errors import DamagedFileError, MetaHuntError
from metahunt.core.files import write_json
from metahunt.core.installation import BUNDLE

ERROR_MARK = "Error: "
TIMING_SUFFIX = ".time.json"


@dataclass(frozen=True)
class Job:
    """What a script sees as `job`. Inputs, outputs, params and wildcards are reached by name."""

    script: str
    input: Any
    output: Any
    params: Any
    wildcards: Any
    log: Path


def run_script(script: str, rule: dict[str, Any], in_this_process: bool) -> None:
    """`rule` holds the variables of a rule's `run` block."""
    files = (
        SimpleNamespace(**{name: _paths(own) for name, own in rule[kind].items()})
        for kind in ("input", "output")
    )
    params, wildcards = (SimpleNamespace(**dict(rule[k].items())) for k in ("params", "wildcards"))
    job = Job(script, next(files), next(files), params, wildcards, Path(rule["log"][0]))
    use_one_thread()
    if in_this_process:
        failure = _execute(job)
    else:
        with ProcessPoolExecutor(1, _context(), _end_with_parent) as worker:
            failure = worker.submit(_execute, job).result()
    if failure:
        raise MetaHuntError(failure)


def start_server() -> None:
    """Let the libraries load while Snakemake plans."""
    if sys.platform == "linux":
        from multiprocessing import forkserver

        use_one_thread()
        _context()
        forkserver.ensure_running()


def use_one_thread() -> None:
    """Jobs run side by side, and their sums must not depend on the number of cores."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"


def _context() -> Any:
    # Forking is unsafe on macOS, and absent on Windows.
    multiprocessing.set_forkserver_preload(["metahunt.pipeline.preloaded"])
    return multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")


def _paths(files: Any) -> Path | list[Path]:
    return Path(files) if isinstance(files, str) else [Path(file) for file in files]


def _end_with_parent() -> None:
    """A job must not outlive the run, which holds the lock, even if the run is killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _execute(job: Job) -> str:
    """The message of a failure, which is also the log's last entry; or nothing."""
    started = time.monotonic()
    with job.log.open("w", encoding="utf-8") as log:
        try:
            with redirect_stdout(log), redirect_stderr(log):
                runpy.run_path(str(BUNDLE / "scripts" / f"{job.script}.py"), {"job": job})
        except DamagedFileError as error:
            error.path.unlink(missing_ok=True)  # a parallel job may have removed it first
            message = f"{error} It has been removed; run again to rebuild it."
        except (MetaHuntError, OSError) as error:
            message = str(error)
        except Exception as error:
            traceback.print_exc(file=log)
            message = f"{type(error).__name__}: {error}\nDetails are in {job.log}"
        else:
            timing = {"seconds": time.monotonic() - started, "peak_mb": _peak_megabytes()}
            write_json(job.log.with_suffix(TIMING_SUFFIX), timing)
            return ""
        print(ERROR_MARK + message, file=log)
    return message


def _peak_megabytes() -> float:
    if sys.platform == "win32":
        return 0.0
    import resource

    unit = 2**20 if sys.platform == "darwin" else 2**10
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit, 1)
