"""Start Snakemake on a study, and turn its output into progress and a result."""

import signal
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import click

from metahunt.cli.outputs import claimed, show_result
from metahunt.cli.progress import StageProgress
from metahunt.core.errors import MetaHuntError
from metahunt.core.files import write_json
from metahunt.core.installation import BUNDLE
from metahunt.core.jobs import ERROR_MARK
from metahunt.study.loading import load_study
from metahunt.study.workflow import default_folder

# With these, Snakemake's own output is what the user asked for.
_SPEAKS_FOR_ITSELF = (
    *("-n", "--dry", "--dag", "--rulegraph", "--filegraph", "--summary", "--detailed-summary"),
    *("--list", "--lint", "--report", "--unlock", "--delete-all-output", "--verbose"),
)
_PATH_OPTIONS = ("--profile", "--report")


def launch(
    study_file: Path, data: Path | None, out: Path | None, cores: str | None, options: list[str]
) -> None:
    study = load_study(study_file, data)
    folder = (out or default_folder(study)).resolve()
    with claimed(folder, [study_file, *study.input_files()], "run"):
        resolved = folder / "work" / "study.json"
        write_json(resolved, study.as_json() | {"out": "."})
        command = [sys.executable, "-m", "snakemake", *_with_absolute_paths(options)]
        command += ["--snakefile", str(BUNDLE / "workflow" / "Snakefile"), "--nolock"]
        command += ["--directory", str(folder), "--configfile", str(resolved)]
        if cores or not any(option.startswith(("--profile", "--executor")) for option in options):
            command += ["--cores", cores or "all"]
        if any(option.startswith(_SPEAKS_FOR_ITSELF) for option in options):
            if subprocess.run(command, check=False).returncode:
                raise MetaHuntError("Snakemake failed; its message is above.")
            return
        click.echo(f"Running {study.name} in {out or default_folder(study)}")
        _run_with_progress(command, folder)
    show_result(folder)


def _with_absolute_paths(options: list[str]) -> list[str]:
    """Snakemake runs in the output folder, but the user's paths start from the current one."""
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


def _run_with_progress(command: list[str], folder: Path) -> None:
    started, progress, lines = time.time(), StageProgress(), []
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        # Pass a termination on, so that no job outlives the lock.
        signal.signal(signal.SIGTERM, lambda *_: process.send_signal(signal.SIGINT))
        for line in process.stdout or []:
            lines.append(line)
            progress.read(line)
    progress.close()
    if process.returncode:
        raise MetaHuntError(_failure(folder, started, lines))


def _failure(folder: Path, started: float, lines: list[str]) -> str:
    """The failed job's own message. It is read from the logs, since it may have run elsewhere."""
    for log in sorted(folder.glob("logs/*/*.log")):
        if log.stat().st_mtime >= started:
            _, found, message = ("\n" + log.read_text("utf-8")).rpartition("\n" + ERROR_MARK)
            if found:
                return message.strip()
    for line in lines:
        if line.startswith(ERROR_MARK):
            return line.removeprefix(ERROR_MARK).strip()
    return (
        f"The run stopped. Snakemake's logs are in {folder / '.snakemake' / 'log'}. It ended:\n"
        + ("".join(lines[-12:]).strip())
    )
