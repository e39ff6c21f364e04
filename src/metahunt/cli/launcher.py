"""Start Snakemake on a request, and show its progress and its result."""

import io
import time
from collections.abc import Sequence
from contextlib import chdir, redirect_stderr
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

import click

from metahunt.core.errors import MetaHuntError
from metahunt.core.installation import BUNDLE
from metahunt.pipeline.folders import lock_folder
from metahunt.pipeline.jobs import ERROR_MARK, start_server
from metahunt.pipeline.publishing import is_current, refuse_strangers
from metahunt.pipeline.request import Request
from metahunt.study.loading import amended, read_settings

# With these, Snakemake's own output is what the user asked for.
_SPEAKS_FOR_ITSELF = (
    *("-n", "--dry", "--dag", "--rulegraph", "--filegraph", "--summary", "--detailed-summary"),
    *("--list", "--lint", "--report", "--unlock", "--delete-all-output", "--verbose"),
)
_PATH_OPTIONS = ("--profile", "--report")


def launch(
    settings: dict[str, Any], source: str, options: Sequence[str], cores: str | None, **keys: Any
) -> None:
    """`keys` are those of a Request, such as `out`. `options` are Snakemake's."""
    files, options = _taken(options, "--configfile", "--configfiles")
    changes, options = _taken(options, "--config", "-C")
    settings = amended(settings, read_settings([Path(file) for file in files], changes))
    request = Request.of(settings | {k: v for k, v in keys.items() if v is not None}, source)
    refuse_strangers(request.out, (), request.inputs)
    with lock_folder(request.work, request.out):
        if not options and is_current(request.out, request.fingerprint):
            click.echo("Everything is up to date.")
        elif any(option.startswith(_SPEAKS_FOR_ITSELF) for option in options):
            if not _snakemake(request, options, cores):
                raise MetaHuntError("Snakemake failed; its message is above.")
            return
        else:
            _run_with_progress(request, options, cores)
    if (summary := request.out / "summary.txt").exists():
        click.echo("\n" + summary.read_text(encoding="utf-8"))
        click.echo(f"Report: {request.out / 'report.html'}")


def _taken(options: Sequence[str], *flags: str) -> tuple[list[str], list[str]]:
    """The values after these flags, and the other options."""
    words = [
        word
        for option in options
        for word in (option.split("=", 1) if option.partition("=")[0] in flags else [option])
    ]
    for place, word in enumerate(words):
        if word in flags:
            values = list(takewhile(lambda value: not value.startswith("-"), words[place + 1 :]))
            later, rest = _taken(words[place + 1 + len(values) :], *flags)
            return values + later, words[:place] + rest
    return [], words


def _snakemake(request: Request, options: Sequence[str], cores: str | None) -> bool:
    """It runs in this process, so that nothing goes on once the lock's holder is gone."""
    from snakemake.cli import main

    request.save(saved := request.work / "request.json")
    arguments = [*_with_absolute_paths(options), "--nolock", "--config", f"request={saved.name}"]
    arguments += ["--snakefile", str(BUNDLE / "workflow" / "Snakefile")]
    if cores or not any(option.startswith(("--profile", "--executor")) for option in options):
        arguments += ["--cores", cores or "all"]
    try:
        with chdir(request.work):
            main(arguments)
    except SystemExit as ending:
        return not ending.code
    return True


def _with_absolute_paths(options: Sequence[str]) -> list[str]:
    """Snakemake runs in the work folder, but the user's paths start from the current one."""
    words = [
        word
        for option in options
        for word in (option.split("=", 1) if option.startswith(_PATH_OPTIONS) else [option])
    ]
    for index, (flag, value) in enumerate(pairwise(list(words)), start=1):
        shipped = BUNDLE / "workflow" / "profiles" / value
        if flag not in _PATH_OPTIONS or value.startswith("-"):
            continue
        if flag == "--report" or Path(value).exists():
            words[index] = str(Path(value).resolve())
        elif shipped.is_dir():
            words[index] = str(shipped)
    return words


def _run_with_progress(request: Request, options: Sequence[str], cores: str | None) -> None:
    click.echo(f"Running {request.study.name} in {request.out}, with work files in {request.work}")
    start_server()
    from metahunt.cli.progress import LOGGER, register_logger

    register_logger()
    started, messages = time.time(), io.StringIO()
    with redirect_stderr(messages):
        succeeded = _snakemake(request, [*options, "--logger", LOGGER], cores)
    if not succeeded:
        raise MetaHuntError(_failure(request.work, started, messages.getvalue()))


def _failure(work: Path, started: float, messages: str) -> str:
    """The failed job's own message. It is read from the logs, since it may have run elsewhere."""
    logs = [log for log in sorted(work.glob("files/*/*.log")) if log.stat().st_mtime >= started]
    for text in [*(log.read_text("utf-8") for log in logs), messages]:
        _, found, message = f"\n{text}".rpartition(f"\n{ERROR_MARK}")
        if found:
            return message.strip()
    ending = "\n".join(messages.strip().splitlines()[-12:])
    folder = work / ".snakemake" / "log"
    return f"The run stopped. Snakemake's logs are in {folder}. It ended:\n{ending}"
