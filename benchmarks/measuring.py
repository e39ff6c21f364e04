"""What a command costs, over all its processes."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

_INTERVAL = 0.1  # seconds between samples


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float
    failure: str = ""

    def __str__(self) -> str:
        numbers = f"{self.wall:7.1f} s {self.cpu:7.1f} CPU s {self.megabytes:6.0f} MB"
        return f"{numbers}  FAILED: {self.failure}" if self.failure else numbers


def cost_of(
    command: Sequence[object],
    folder: Path | str | None = None,
    most_megabytes: float = float("inf"),
) -> Cost:
    """The command is stopped if it passes `most_megabytes`."""
    started, cpu, peak, failure = time.perf_counter(), 0.0, 0.0, ""
    with tempfile.TemporaryFile("w+") as errors:
        process = psutil.Popen(
            list(map(str, command)),
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        while process.status() != psutil.STATUS_ZOMBIE:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                cpu = max(cpu, sum(map(_cpu_seconds, family)))
                peak = max(peak, sum(map(_megabytes, family)))
                if peak > most_megabytes:
                    failure = f"passed {most_megabytes:.0f} MB"
                    for member in family:
                        member.kill()
            time.sleep(_INTERVAL)
        wall, cpu = time.perf_counter() - started, max(cpu, _cpu_seconds(process))
        if process.wait() and not failure:
            errors.seek(0)
            failure = errors.read().strip().rpartition("\n")[2] or "no message"
    return Cost(wall, cpu, peak, failure)


def metahunt(*arguments: object, older: Path | None = None) -> list[object]:
    """The command as installed here, or as `make install` installed it in an `older` checkout."""
    python = older / ".venv" / "bin" / "python" if older else sys.executable
    return [python, "-c", "from metahunt.cli import main; main()", *arguments]


def _cpu_seconds(process: psutil.Process) -> float:
    """Its own, and that of its children that have ended."""
    return sum(process.cpu_times()[:4])


def _megabytes(process: psutil.Process) -> float:
    """A page that forked processes share counts once, where the system can tell."""
    memory = process.memory_full_info()
    return getattr(memory, "pss", memory.rss) / 1e6
