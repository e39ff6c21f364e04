"""The commands that start the workflow."""

from pathlib import Path

import click

from metahunt.cli.options import FOLDER, cores_option, data_option

_PASS_THROUGH = {"ignore_unknown_options": True}
REPLICATIONS = ("manylabs1", "simulation", "maximin", "yeast")


@click.command(context_settings=_PASS_THROUGH)
@click.argument(
    "arguments", nargs=-1, type=click.UNPROCESSED, metavar="[STUDY] [SNAKEMAKE OPTIONS]"
)
@data_option
@click.option("--out", type=FOLDER, help="Output folder.  [default: results/NAME]")
@cores_option
def run(arguments: tuple[str, ...], data: Path | None, out: Path | None, cores: str | None) -> None:
    """Run a study, from its data to tables and a report.

    STUDY is a study file or a bundled name: manylabs1, simulation, maximin or yeast. Without it,
    the bundled simulated study runs. Further options go to Snakemake, such as -n for a dry run or
    --profile slurm for a cluster.
    """
    from metahunt.cli.launcher import launch
    from metahunt.study.loading import find_study

    options = list(arguments)
    name = options.pop(0) if options and not options[0].startswith("-") else None
    launch(find_study(name), data, out, cores, options)


@click.command(context_settings=_PASS_THROUGH)
@click.argument("options", nargs=-1, type=click.UNPROCESSED, metavar="[SNAKEMAKE OPTIONS]")
@click.option("--manylabs1", type=click.Path(exists=True, path_type=Path), help="Its data file.")
@click.option("--yeast", type=click.Path(exists=True, path_type=Path), help="Its data folder.")
@click.option("--out", type=FOLDER, default="results", show_default=True, help="Parent folder.")
@cores_option
def reproduce(options: tuple[str, ...], out: Path, cores: str | None, **data: Path | None) -> None:
    """Reproduce every table and figure of both talks.

    Data that is not given is downloaded.
    """
    from metahunt.cli.launcher import launch
    from metahunt.study.loading import DEFAULT_STUDY

    for name in REPLICATIONS:
        study = DEFAULT_STUDY.with_name(f"{name}.yaml")
        launch(study, data.get(name), out / name, cores, list(options))
