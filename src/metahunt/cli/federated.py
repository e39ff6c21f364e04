"""The commands that make a protocol, and answer it at a site."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from metahunt.cli.options import FILE, NEW_FILE, given, reading_options
from metahunt.core.errors import InputError

if TYPE_CHECKING:
    from metahunt.exchange.protocol import Protocol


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
    from metahunt.exchange.vetting import refused_learners, refused_searches, weaknesses
    from metahunt.reporting.tables import write_csv
    from metahunt.sites.disclosure.gate import Gate
    from metahunt.study.loading import load_analysis

    study = load_analysis(study_file)
    if data:
        study = study.changed(targets=study.targets.changed(path=data, sites=[]))
    if target:
        study = study.changed(targets=study.targets.changed(sites=list(target)))
    table = out.with_suffix(".grid.csv")
    inputs = [
        Path(study_file),
        *study.data.path,
        *filter(None, [study.targets.path, study.targets.reference]),
    ]
    refuse_overwrite([out, table], inputs)
    protocol = maximin_protocol(study) if maximin else grid_protocol(study, private=not exact_rows)
    is_ours = table.is_file() and _holds_a_grid(table, out, protocol)
    if protocol.grid and table.exists() and not is_ours:
        raise InputError(
            f"{table} exists, and is not the grid of {out}. Move it, or choose another --out."
        )
    write_protocol(out, protocol)
    click.echo(f"Wrote {out}. Send it to each site.")
    if found := refused_learners(protocol, ["", *study.site_learners]) + refused_searches(study):
        click.echo(f"Sites will refuse it: {'; '.join(found)}.")
    elif found := weaknesses(protocol):
        click.echo(f"Sites will need --allow-weaker: {'; '.join(found)}.")
    if is_ours and not protocol.grid:
        table.unlink()
    if protocol.grid:
        write_csv(table, grid_table(protocol.grid))
        points = (
            "the targets' OWN ROWS"
            if exact_rows
            else f"centres of at least {Gate.of(protocol.study).threshold} participants"
        )
        click.echo(
            f"It discloses the study's settings, each target's size and covariate summaries, and "
            f"{len(protocol.grid.points)} grid points, which are {points}.\nSites in other "
            f"software use {table}."
        )


def _holds_a_grid(table: Path, protocol_file: Path, new: Protocol) -> bool:
    """Whether `table` is just what `grid` writes, for the new protocol or the one it replaces."""
    from metahunt.exchange.protocol import grid_table, read_protocol
    from metahunt.reporting.tables import write_csv

    grids = [new.grid]
    with suppress(InputError, FileNotFoundError):
        grids.append(read_protocol(protocol_file).grid)
    with TemporaryDirectory() as folder:
        for own in filter(None, grids):
            write_csv(expected := Path(folder, "grid.csv"), grid_table(own))
            if expected.read_bytes() == table.read_bytes():
                return True
    return False


@click.command()
@click.argument("protocol_file", metavar="PROTOCOL", type=FILE)
@click.argument("data", type=FILE)
@click.option("--name", help="This site's name, or its rows in a file of several sites.")
@click.option("--each", is_flag=True, help="Summarise every site in DATA, into the folder --out.")
@click.option("--out", type=click.Path(path_type=Path), help="[default: NAME.summary.json]")
@click.option("--allow-weaker", is_flag=True, help="Accept lower limits, or a larger grid.")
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
    from metahunt.exchange.answering import disclosure, read_sites, site_summary, withheld
    from metahunt.exchange.protocol import read_protocol
    from metahunt.exchange.summary import write_summary
    from metahunt.exchange.vetting import refused_learners, refused_recodes, weaknesses
    from metahunt.sites.disclosure.gate import Gate

    protocol = read_protocol(protocol_file).private()
    study = protocol.study.changed(data=protocol.study.data.changed(**given(reading)))
    protocol = replace(protocol, study=study)
    sites, notes = read_sites(data, protocol, name, each)
    click.echo("\n".join(notes))
    refused = refused_learners(protocol, list(sites)) + refused_recodes(study, sites.values())
    weak = [] if allow_weaker else weaknesses(protocol)
    if refused:
        raise InputError(
            f"{protocol_file} could disclose a participant: {'; '.join(refused + weak)}. Ask the "
            "coordinator for another."
        )
    if weak:
        raise InputError(
            f"{protocol_file} protects participants less than the defaults: "
            f"{'; '.join(weak)}. To accept that, add --allow-weaker."
        )
    for name, rows in sites.items():
        if each and len(rows.frame) < Gate.of(study).threshold:
            # Its name is a value of a column that the protocol chose.
            click.echo(f"Site {name!r} is too small even to be named, so it has no summary.")
            continue
        path = out if out and not each else (out or Path()) / f"{safe_name(name)}.summary.json"
        refuse_overwrite([path], [protocol_file, data])
        summary = site_summary(protocol, name, rows)
        left_out = withheld(summary)
        if len(left_out) == len(summary.entries) and not each:
            reasons = "; ".join(left_out[:4]) or "It has no outcomes"
            raise InputError(f"Site {name!r} may share nothing. {reasons}.")
        write_summary(path, summary, protocol)
        for entry in left_out:
            click.echo(f"Site {name!r} is excluded from {entry}.")
        click.echo(f"Wrote {path}. It holds no rows, and discloses:")
        click.echo("\n".join(f"  - {line}" for line in disclosure(summary, study.all_covariates)))
