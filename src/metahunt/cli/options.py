"""Argument types and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

data_option = click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    help="Read this in place of the study's data file.",
)
cores_option = click.option(
    "--cores", "-c", metavar="N", help="Cores to use.  [default: all; a profile's own setting]"
)


def workflow_options(default_folder: str) -> Callable[[Any], Any]:
    out = click.option("--out", type=FOLDER, help=f"Output folder.  [default: {default_folder}]")
    work = click.option(
        "--work",
        type=FOLDER,
        help="Folder for work files, which hold rows.  [default: beside the output]",
    )
    return lambda command: out(work(cores_option(command)))


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """The study file's `data` settings, for commands that are given a bare data file."""
    command = click.option("--sheet", help="The sheet of a workbook.")(command)
    command = click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")(
        command
    )
    return click.option("--encoding", help="Of a text file.  [default: UTF-8]")(command)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}
