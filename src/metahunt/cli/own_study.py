"""The commands that get a study ready."""

from pathlib import Path
from typing import Any

import click

from metahunt.cli.options import FILE, NEW_FILE, data_option, given, reading_options
from metahunt.core.errors import InputError


@click.command()
@click.argument("data", type=FILE)
@click.option("--out", type=NEW_FILE, default="study.yaml", show_default=True)
@click.option("--site", metavar="COLUMN", help="The site column.  [default: a guess]")
@click.option("--treatment", metavar="COLUMN", help="The treatment column.  [default: a guess]")
@click.option("--outcome", metavar="COLUMN", multiple=True, help="An outcome; repeat for more.")
@reading_options
def init(
    data: Path,
    out: Path,
    site: str | None,
    treatment: str | None,
    outcome: tuple[str, ...],
    **reading: Any,
) -> None:
    """Draft a study file from a data file's columns."""
    from metahunt.core.files import write_text
    from metahunt.participants.drafting import draft_study

    if out.exists():
        raise InputError(f"{out} exists. Choose another name with --out.")
    draft = draft_study(data, out, site, treatment, list(outcome), given(reading))
    write_text(out, draft)
    click.echo(f"{draft}\nWrote {out}. Edit it, then run: metahunt check {out}")


@click.command()
@click.argument("study_file", metavar="STUDY")
@data_option
@click.option(
    "--details",
    type=NEW_FILE,
    help="Write every site's detail here.  [default: NAME-check.txt, if it is long]",
)
def check(study_file: str, data: Path | None, details: Path | None) -> None:
    """Show sites, arms, missing values and exclusions."""
    from metahunt.analysis.additions import read_additions
    from metahunt.analysis.benchmarks import require_benchmarks
    from metahunt.analysis.evidence import require_sources
    from metahunt.analysis.preparation import prepare, site_results
    from metahunt.core.files import safe_name
    from metahunt.participants.clusters import undeclared_cluster_notes
    from metahunt.participants.sources import data_file
    from metahunt.reporting.study.check import Check, write_details
    from metahunt.sites.aggregates import results_frame
    from metahunt.study.loading import load_analysis

    study = load_analysis(study_file, data)
    with data_file(study) as source:
        rows, layout = prepare(source, study, for_fitting=bool(study.targets.pilot))
        notes = undeclared_cluster_notes(source, study.with_rows(), rows.unused)
    notes += read_additions(study, layout, rows).notes
    results = [*site_results(rows, layout, study, fit=False), *layout.published]
    found = Check(study, rows, layout, results_frame(results), notes)
    brief, full = found.text(brief=True), found.text(brief=False)
    click.echo(brief)
    if details or brief != full:
        # It shows the lowest and highest values, so it stays out of the results.
        path = details or Path(f"{safe_name(study.name)}-check.txt")
        click.echo(f"\n{write_details(full, path)}")
    require_sources(results)
    require_benchmarks(found.results, study.limits)
