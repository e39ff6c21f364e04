"""The three commands of a study that shares no rows, and maximin effects."""

from pathlib import Path
from typing import Any

import click

from metahunt.cli.options import FILE, FOLDER, NEW_FILE, data_option, given, reading_options
from metahunt.core.errors import InputError


@click.command()
@click.argument("study_file", metavar="STUDY")
@click.option(
    "--data", type=FILE, help="The targets' covariate rows.  [default: the study's targets]"
)
@click.option("--target", metavar="NAME", multiple=True, help="A site to predict; repeat for more.")
@click.option("--out", type=NEW_FILE, default="protocol.json", show_default=True)
@click.option("--exact-rows", is_flag=True, help="Use, and so reveal, the targets' own rows.")
@click.option("--maximin", is_flag=True, help="Ask for the regressions behind maximin effects.")
def grid(
    study_file: str,
    data: Path | None,
    target: tuple[str, ...],
    out: Path,
    exact_rows: bool,
    maximin: bool,
) -> None:
    """Coordinator: write the protocol and grid for the sites."""
    from metahunt.core.files import refuse_overwrite
    from metahunt.federated.documents import write_document
    from metahunt.federated.protocol import grid_protocol, grid_table, maximin_protocol
    from metahunt.reporting.tables import write_csv
    from metahunt.study.loading import load_analysis
    from metahunt.study.sections import Targets

    study = load_analysis(study_file)
    if data:
        study = study.changed(targets=Targets(path=data))
    if target:
        study = study.changed(targets=study.targets.changed(sites=list(target)))
    table = out.with_suffix(".grid.csv")
    refuse_overwrite(
        [out, table], [study_file, *study.data.path, *filter(None, [study.targets.path])]
    )
    protocol = maximin_protocol(study) if maximin else grid_protocol(study, private=not exact_rows)
    write_document(out, protocol)
    click.echo(f"Wrote {out}. Send it to each site.")
    if not maximin:
        write_csv(table, grid_table(protocol))
        points = (
            "the targets' OWN ROWS"
            if exact_rows
            else f"centres of at least {study.limits.min_cell_size} participants"
        )
        click.echo(
            f"It discloses the study's settings, each target's size and covariate summaries, and "
            f"{protocol['grid']['size']} grid points, which are {points}.\nSites in other "
            f"software use {table}."
        )


@click.command()
@click.argument("protocol_file", metavar="PROTOCOL", type=FILE)
@click.argument("data", type=FILE)
@click.option("--name", help="This site's name, or its rows in a file of several sites.")
@click.option("--each", is_flag=True, help="Summarise every site in DATA, into the folder --out.")
@click.option("--out", type=click.Path(path_type=Path), help="[default: NAME.summary.json]")
@click.option("--allow-weaker", is_flag=True, help="Accept less protection than the defaults give.")
@reading_options
def site(
    protocol_file: Path,
    data: Path,
    name: str | None,
    each: bool,
    out: Path | None,
    allow_weaker: bool,
    **reading: Any,
) -> None:
    """Site: fit locally and write a summary with no rows."""
    from metahunt.core.files import refuse_overwrite, safe_name
    from metahunt.federated.documents import write_document
    from metahunt.federated.protocol import read_protocol
    from metahunt.federated.site import (
        disclosure,
        read_sites,
        shares_nothing,
        site_summary,
        weaknesses,
    )

    protocol, study = read_protocol(protocol_file)
    study = study.changed(data=study.data.changed(**given(reading)))
    sites, notes = read_sites(data, protocol, study, name, each)
    for note in notes:
        click.echo(note)
    for name, rows in sites.items():
        path = out if out and not each else (out or Path()) / f"{safe_name(name)}.summary.json"
        refuse_overwrite([path], [protocol_file, data])
        if not allow_weaker and (found := weaknesses(protocol, study, name, rows)):
            raise InputError(
                f"{protocol_file} protects participants less than the defaults: "
                f"{'; '.join(found)}. To accept that, add --allow-weaker."
            )
        summary, withheld = site_summary(protocol, study, name, rows)
        if shares_nothing(summary) and not each:
            raise InputError(f"Site {name!r} may share nothing. {'; '.join(withheld[:4])}.")
        write_document(path, summary)
        for entry in withheld:
            click.echo(f"Site {name!r} is excluded from {entry}.")
        click.echo(f"Wrote {path}. It holds no rows, and discloses:")
        click.echo("\n".join(f"  - {line}" for line in disclosure(summary)))


@click.command()
@click.argument("protocol_file", metavar="PROTOCOL", type=FILE)
@click.argument("summaries", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--values", type=FILE, multiple=True, help="A table of function values on the grid.")
@click.option("--sites", type=FILE, multiple=True, help="A table of those sites' covariates.")
@click.option("--target-data", type=FILE, help="Maximin only: the target's covariate rows.")
@click.option("--out", type=FOLDER, help="Output folder.  [default: results/NAME-federated]")
def predict(
    protocol_file: Path,
    summaries: tuple[Path, ...],
    values: tuple[Path, ...],
    sites: tuple[Path, ...],
    target_data: Path | None,
    out: Path | None,
) -> None:
    """Coordinator: combine summaries into predictions.

    SUMMARIES are the sites' files, or folders of them.
    """
    from metahunt.cli.outputs import direct_run
    from metahunt.federated.documents import read_summaries
    from metahunt.federated.protocol import read_protocol

    protocol, study = read_protocol(protocol_file)
    files = [
        file
        for path in summaries
        for file in (sorted(path.glob("*.json")) if path.is_dir() else [path])
    ]
    files = [file for file in files if not file.samefile(protocol_file)]
    received, is_maximin = read_summaries(files, protocol), protocol["estimator"] == "maximin"
    if bool(values) != bool(sites) or (values if is_maximin else target_data):
        raise InputError(
            "--values and --sites go together, for a grid protocol; --target-data is for a "
            "maximin one."
        )
    inputs = [protocol_file, *files, *values, *sites, *filter(None, [target_data])]
    with direct_run(study, out, "federated", inputs) as folder:
        if is_maximin:
            from metahunt.federated.maximin import fit_maximin
            from metahunt.participants.table import read_participants
            from metahunt.reporting.maximin_report import write_maximin_report

            target = None
            if target_data:
                target, _ = read_participants(
                    target_data,
                    study,
                    outcomes=False,
                    categorical=protocol["categorical"],
                    lone_site=target_data.stem,
                )
            results = {name: summary["results"] for name, summary in received.items()}
            write_maximin_report(
                study, *fit_maximin(study, results, protocol["levels"], target), folder
            )
        else:
            from metahunt.federated.coordinator import coordinate, unpack
            from metahunt.federated.plain_tables import read_plain_sites

            profiles, fitted = unpack(received)
            plain_profiles, plain_fitted = read_plain_sites(values, sites, protocol, study)
            coordinate(protocol, study, profiles + plain_profiles, fitted + plain_fitted, folder)


@click.command()
@click.argument("study_file", metavar="STUDY")
@data_option
@click.option("--out", type=FOLDER, help="Output folder.  [default: results/NAME-maximin]")
def maximin(study_file: str, data: Path | None, out: Path | None) -> None:
    """Find the linear effects that hold at every site.

    Each outcome is regressed on its treatment and the covariates. The study's targets, if it has
    any, describe the population of interest.
    """
    from metahunt.cli.outputs import direct_run
    from metahunt.federated.maximin import fit_maximin, regression_result
    from metahunt.federated.protocol import maximin_protocol, study_targets
    from metahunt.participants.sources import data_file
    from metahunt.participants.table import read_participants
    from metahunt.reporting.maximin_report import write_maximin_report
    from metahunt.study.loading import find_study, load_analysis

    study = load_analysis(study_file, data)
    with direct_run(
        study, out, "maximin", [find_study(study_file), *study.input_files()]
    ) as folder:
        protocol = maximin_protocol(study)
        with data_file(study) as path:
            rows, notes = read_participants(path, study, categorical=protocol["categorical"])
        for note in notes:
            click.echo(note)
        results = {
            name: [regression_result(own, study, h, protocol["levels"]) for h in study.hypotheses]
            for name, own in rows.by_site()
        }
        write_maximin_report(
            study, *fit_maximin(study, results, protocol["levels"], study_targets(study)), folder
        )
