"""The commands that start the workflow. Further options go to Snakemake."""

from pathlib import Path
from typing import Any

import click

from metahunt.cli.options import FILE, FOLDER, cores_option, data_option, workflow_options
from metahunt.core.errors import InputError

_PASS_THROUGH = {"ignore_unknown_options": True}
REPLICATIONS = ("manylabs1", "simulation", "maximin", "yeast")


def _arguments(metavar: str) -> Any:
    return click.argument(
        "arguments", nargs=-1, type=click.UNPROCESSED, metavar=f"{metavar} [SNAKEMAKE OPTIONS]"
    )


def _split(arguments: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Our own arguments come first. Snakemake's start with the first option."""
    first = next((n for n, word in enumerate(arguments) if word.startswith("-")), len(arguments))
    return list(arguments[:first]), list(arguments[first:])


def _start(name: str | None, data: Path | None, options: list[str], **keys: Any) -> None:
    from metahunt.cli.launcher import launch
    from metahunt.study.loading import find_study, read_settings

    path = find_study(name)
    launch(read_settings([path], data=data), str(path), options, **keys)


@click.command(context_settings=_PASS_THROUGH)
@_arguments("[STUDY]")
@data_option
@workflow_options("results/NAME")
def run(arguments: tuple[str, ...], data: Path | None, **keys: Any) -> None:
    """Run a study, from its data to tables and a report.

    STUDY is a study file or a bundled name: manylabs1, manylabs1-readings, simulation, maximin or
    yeast. Without it, the bundled simulated study runs. Further options go to Snakemake, such as
    -n for a dry run or --profile slurm for a cluster.
    """
    names, options = _split(arguments)
    _start(names[0] if names else None, data, names[1:] + options, **keys)


@click.command(context_settings=_PASS_THROUGH)
@click.argument("protocol_file", metavar="PROTOCOL", type=FILE)
@_arguments("[SUMMARIES]...")
@click.option("--values", type=FILE, multiple=True, help="A table of function values on the grid.")
@click.option("--sites", type=FILE, multiple=True, help="A table of those sites' covariates.")
@click.option("--published", type=FILE, multiple=True, help="A table of further sites' results.")
@click.option("--pilot", type=FILE, multiple=True, help="A target's own summary, or its rows.")
@click.option("--target-data", type=FILE, help="Maximin only: the target's covariate rows.")
@workflow_options("results/NAME-federated")
def predict(
    protocol_file: Path,
    arguments: tuple[str, ...],
    values: tuple[Path, ...],
    sites: tuple[Path, ...],
    published: tuple[Path, ...],
    pilot: tuple[Path, ...],
    target_data: Path | None,
    **keys: Any,
) -> None:
    """Coordinator: combine summaries into predictions.

    SUMMARIES are the sites' files, or folders of them. Further options go to Snakemake.
    """
    from metahunt.cli.launcher import launch
    from metahunt.exchange.documents import read_document, summary_files
    from metahunt.study.loading import amended

    names, options = _split(arguments)
    protocol = read_document(protocol_file, "protocol")
    is_maximin = protocol["estimator"] == "maximin"
    if bool(values) != bool(sites) or (values + published + pilot if is_maximin else target_data):
        raise InputError(
            "--values and --sites go together. They, --published and --pilot are for a grid "
            "protocol; --target-data is for a maximin one."
        )
    received = {
        "protocol": protocol_file,
        "summaries": summary_files(map(Path, names), protocol_file),
        "values": values,
        "sites": sites,
        "published": published,
        "target_data": target_data,
    }
    keys |= {"estimator": "maximin" if is_maximin else "metahunt", "received": received}
    study = amended(protocol["study"], {"targets": {"pilot": list(pilot)}} if pilot else {})
    launch(study, str(protocol_file), options, **keys)


@click.command(context_settings=_PASS_THROUGH)
@click.argument("study_file", metavar="STUDY")
@_arguments("")
@data_option
@workflow_options("results/NAME-maximin")
def maximin(study_file: str, arguments: tuple[str, ...], data: Path | None, **keys: Any) -> None:
    """Find the linear effects that hold at every site.

    Each outcome is regressed on its treatment and the covariates. The study's targets, if it has
    any, describe the population of interest. Further options go to Snakemake.
    """
    from metahunt.study.loading import load_analysis

    load_analysis(study_file, data)  # refuses a replication's settings
    _start(study_file, data, list(arguments), estimator="maximin", **keys)


@click.command(context_settings=_PASS_THROUGH)
@_arguments("")
@click.option("--manylabs1", type=click.Path(exists=True, path_type=Path), help="Its data file.")
@click.option("--yeast", type=click.Path(exists=True, path_type=Path), help="Its data folder.")
@click.option("--out", type=FOLDER, default="results", show_default=True, help="Parent folder.")
@cores_option
def reproduce(
    arguments: tuple[str, ...], out: Path, cores: str | None, **data: Path | None
) -> None:
    """Reproduce every table and figure of both talks.

    Data that is not given is downloaded.
    """
    from metahunt.study.loading import DEFAULT_STUDY

    for name in REPLICATIONS:
        study = str(DEFAULT_STUDY.with_name(f"{name}.yaml"))
        _start(study, data.get(name), list(arguments), out=out / name, cores=cores)
