"""Argument types and options that several commands share."""

from pathlib import Path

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
