"""Taking an output folder, and saying what ended up in it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from metahunt.core.errors import InputError
from metahunt.core.files import write_json
from metahunt.core.locking import lock_folder
from metahunt.reporting.provenance import provenance
from metahunt.study.settings import Study
from metahunt.study.workflow import default_folder

_OUTPUTS = (
    *("tables", "figures", "work", "logs", "benchmarks", "report.html", "summary.txt"),
    *("estimates.csv", "exclusions.csv", "diagnostics.csv", "provenance.json"),
    *("predictions.csv", "predicted_functions.csv"),
)


@contextmanager
def claimed(folder: Path, inputs: list[Path], command: str) -> Iterator[None]:
    """Lock the folder, unless writing there could destroy files that `command` did not make."""
    ours, owner = [folder / name for name in _OUTPUTS], folder / "work" / "command"
    for path in inputs:
        if any(path.resolve().is_relative_to(output) for output in ours):
            raise InputError(f"{path} is an input and could be overwritten. Choose another --out.")
    earlier = (
        owner.read_text() if owner.exists() else "run" * (folder / "work" / "run.lock").exists()
    )
    taken = [output for output in ours if output.exists() and output.name != "work"]
    if taken and earlier != command:
        raise InputError(
            f"{taken[0]} exists, and is not from this kind of run. Choose another --out."
        )
    lock = lock_folder(folder)
    try:
        owner.write_text(command)
        yield
    finally:
        lock.release()


@contextmanager
def direct_run(study: Study, out: Path | None, command: str, inputs: list[Path]) -> Iterator[Path]:
    """For commands that work in this process rather than through the workflow."""
    from threadpoolctl import threadpool_limits

    folder = (out or Path(f"{default_folder(study)}-{command}")).resolve()
    started = time.monotonic()
    with claimed(folder, inputs, command), threadpool_limits(1):
        yield folder
        run_times = {command: {"seconds": round(time.monotonic() - started, 2)}}
        write_json(folder / "provenance.json", provenance(study, inputs) | {"run_times": run_times})
    show_result(folder)


def show_result(folder: Path) -> None:
    if (folder / "summary.txt").exists():
        click.echo("\n" + (folder / "summary.txt").read_text(encoding="utf-8"))
        click.echo(f"Report: {folder / 'report.html'}")
