"""The commands that make a protocol, and answer it at a site."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from metahunt.cli.options import FILE, NEW_FILE, given, reading_options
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
    from metahunt.exchange.protocol import (
        grid_protocol,
        grid_table,
        maximin_protocol,
        write_protocol,
    )
    from metahunt.reporting.tables import write_csv
    from metahunt.study.loading import load_analysis

    study = load_analysis(study_file)
    if data:
        study = study.changed(targets=study.targets.changed(path=data, sites=[]))
    if target:
        study = study.changed(targets=study.targets.changed(sites=list(target)))
    table = out.with_suffix(".grid.csv")
    inputs = [Path(study_file), *study.data.path, *filter(None, [study.targets.path])]
    refuse_overwrite([out, table], inputs)
    protocol = maximin_protocol(study) if maximin else grid_protocol(study, private=not exact_rows)
    write_protocol(out, protocol)
    click.echo(f"Wrote {out}. Send it to each site.")
    if protocol.grid:
        write_csv(table, grid_table(protocol.grid))
        points = (
            "the targets' OWN ROWS"
            if exact_rows
            else f"centres of at least {study.limits.min_cell_size} participants"
        )
        click.echo(
            f"It discloses the study's settings, each target's size and covariate summaries, and "
            f"{len(protocol.grid.points)} grid points, which are {points}.\nSites in other "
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
    from metahunt.exchange.answering import (
        disclosure,
        read_sites,
        site_summary,
        weaknesses,
        withheld,
    )
    from metahunt.exchange.protocol import read_protocol
    from metahunt.exchange.summary import write_summary

    protocol = read_protocol(protocol_file)
    study = protocol.study.changed(data=protocol.study.data.changed(**given(reading)))
    protocol = replace(protocol, study=study)
    sites, notes = read_sites(data, protocol, name, each)
    for note in notes:
        click.echo(note)
    for name, rows in sites.items():
        path = out if out and not each else (out or Path()) / f"{safe_name(name)}.summary.json"
        refuse_overwrite([path], [protocol_file, data])
        if not allow_weaker and (found := weaknesses(protocol, name, rows)):
            raise InputError(
                f"{protocol_file} protects participants less than the defaults: "
                f"{'; '.join(found)}. To accept that, add --allow-weaker."
            )
        summary = site_summary(protocol, name, rows)
        left_out = withheld(summary)
        if len(left_out) == len(summary.entries) and not each:
            raise InputError(f"Site {name!r} may share nothing. {'; '.join(left_out[:4])}.")
        write_summary(path, summary, protocol)
        for entry in left_out:
            click.echo(f"Site {name!r} is excluded from {entry}.")
        click.echo(f"Wrote {path}. It holds no rows, and discloses:")
        click.echo("\n".join(f"  - {line}" for line in disclosure(summary)))
