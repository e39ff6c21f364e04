"""From a pilot's rows, summaries or table to the same results that a source gives."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from metahunt.analysis.layout import Layout
from metahunt.analysis.published import read_published_sites
from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, listing
from metahunt.exchange.further_rows import read_further_rows
from metahunt.exchange.protocol import Protocol
from metahunt.exchange.summary import read_summaries
from metahunt.participants.published import Coding
from metahunt.participants.reading import read_table
from metahunt.participants.table import Participants
from metahunt.sites.aggregates import SiteResult
from metahunt.sites.basis import SharedBasis
from metahunt.sites.fitting import Site
from metahunt.study.settings import Study

_FEWEST = 2  # in an arm: enough for a variance, which the sources' then steadies


def pilot_results(
    study: Study,
    layout: Layout,
    origin: Participants | Protocol,
    frame: pd.DataFrame | None,
    notes: list[str],
) -> list[SiteResult]:
    """Those that can be used. Adds to `notes`."""
    files = study.targets.pilot_files()
    summaries = [file for file in files if file.suffix.lower() == ".json"]
    results = _of_summaries(summaries, study, origin, notes)
    source = [file for file in files if file not in summaries] if frame is None else frame
    if frame is not None or len(source):
        # The targets' own site covariates count, so the pilot need not repeat them.
        study = study.changed(site_covariates=[])
        if study.with_rows().hypotheses:
            results += _of_rows(source, study.with_rows(), layout, origin, notes)
        else:
            tables = [source] if isinstance(source, pd.DataFrame) else source
            found = read_published_sites(dict.fromkeys(study.hypotheses, tables), study, Coding())
            results += found.results
    _require_targets([result.site for result in results], layout)
    counts = Counter((result.site, result.hypothesis, result.task) for result in results)
    if twice := {site for (site, *_), count in counts.items() if count > 1}:
        raise InputError(f"targets.pilot holds {listing(sorted(twice))} twice. Give it once.")
    unused = [
        f"The pilot at {r.site!r} is not used for {r.hypothesis} ({r.task}): it has {r.excluded}."
        for r in results
        if r.excluded
    ]
    if len(unused) == len(results):
        raise InputError(unused[0] if unused else "targets.pilot has no outcomes. Check its file.")
    notes += unused
    return [result for result in results if not result.excluded]


def error_correlations(rows: Participants, study: Study, task: str) -> Array:
    """Between the sampling errors of a task's hypotheses, as far as they share people.

    A person's part in a site's estimate is their deviation from their arm's mean, signed by arm.
    """
    hypotheses = study.hypotheses_of(task)
    sites = pd.factorize(rows.frame["site"])[0]
    parts = np.zeros((len(hypotheses), len(sites)))
    for own, name in zip(parts, hypotheses, strict=True):
        if not (responses := rows.responses(name)):
            continue
        arms = responses["t"] if task == "causal" else np.ones(len(sites))
        known = np.isfinite(responses["y"]) & np.isfinite(arms)
        y, cells = responses["y"][known], (2 * sites[known] + arms[known]).astype(int)
        means = np.bincount(cells, y)[cells] / np.bincount(cells)[cells]
        own[known] = (2 * arms[known] - 1) * (y - means)
        own /= np.linalg.norm(own) or 1
    return parts @ parts.T


def _of_summaries(
    files: list[Path], study: Study, origin: Participants | Protocol, notes: list[str]
) -> list[SiteResult]:
    protocol = origin if isinstance(origin, Protocol) else None
    results = [result for own in read_summaries(files, protocol) for result in own.results]
    if strangers := {result.hypothesis for result in results} - set(study.hypotheses):
        raise InputError(
            f"The pilot's summary answers {listing(sorted(strangers))}, which is not among the "
            "study's hypotheses. Make it with this study's protocol."
        )
    if protocol is None and files:
        notes.append(
            "The pilot's summary updates averages, but not how they vary between people: its "
            "terms are those of a protocol. For that, use its rows, or metahunt predict."
        )
        results = [replace(result, moments=None, control_moments=None) for result in results]
    return results


def _of_rows(
    source: list[Path] | pd.DataFrame,
    study: Study,
    layout: Layout,
    origin: Participants | Protocol,
    notes: list[str],
) -> list[SiteResult]:
    only = layout.new[0] if len(layout.new) == 1 else None
    study, lacking = _as_far_as_measured(source, study.for_one_file(), notes)
    known = study.changed(covariates=[name for name in study.covariates if name not in lacking])
    rows, found = read_further_rows(source, known, origin, outcomes=True, name=only)
    rows = replace(rows, frame=rows.frame.assign(**{f"x:{name}": np.nan for name in lacking}))
    notes += [f"Pilot: {note}" for note in found]
    _require_targets(rows.sites, layout)
    if isinstance(origin, Participants):
        _refuse_other_outcome_codes(rows, origin.at(layout.sources), study)
    if isinstance(origin, Protocol):  # rows that the coordinator holds cross no boundary
        study = study.changed(grid=study.grid.changed(private=False))
    return results_of_rows(rows, study, layout.basis())


def _as_far_as_measured(
    source: list[Path] | pd.DataFrame, study: Study, notes: list[str]
) -> tuple[Study, list[str]]:
    """A pilot need not have the sources' weights or covariates. Returns those covariates too."""
    weights = [study.weights, *(own.weights for own in study.hypotheses.values())]
    optional = list(dict.fromkeys([*study.covariates, *(name for name in weights if name)]))
    outcomes = [own.outcome for own in study.hypotheses.values()]
    wanted = study.source_columns(optional + outcomes)
    tables = [source] if isinstance(source, pd.DataFrame) else source
    present = {name for table in tables for name in read_table(table, [], wanted, study.data).frame}
    lacking = [name for name in optional if study.source_columns([name])[0] not in present]
    if lacking:
        notes.append(f"Pilot: it has no column {listing(lacking)}, and is analysed without.")
    hypotheses = {
        name: own.changed(weights=False) if own.weights in lacking else own
        for name, own in study.hypotheses.items()
    }
    study = study.changed(
        hypotheses=hypotheses, weights=None if study.weights in lacking else study.weights
    )
    return study, [name for name in study.covariates if name in lacking]


def _refuse_other_outcome_codes(pilot: Participants, sources: Participants, study: Study) -> None:
    for name, hypothesis in study.hypotheses.items():
        own, known = (rows.frame[f"y:{name}"].dropna() for rows in (pilot, sources))
        if known.isin([0, 1]).all() and len(others := own[~own.isin([0, 1])]):
            raise InputError(
                f"targets.pilot: {hypothesis.outcome!r} has the value {others.iloc[0]:g}, but is 0 "
                "or 1 at every source. Code both alike, or declare it in data.missing."
            )


def results_of_rows(rows: Participants, study: Study, basis: SharedBasis) -> list[SiteResult]:
    """No site model is fitted. Unless the grid is private, a pilot may be of any size."""
    if not study.grid.private:
        limits = study.limits.changed(min_site_size=_FEWEST, min_arm_size=_FEWEST)
        study = study.changed(limits=limits)
    return [
        result
        for name, own in rows.by_site()
        for hypothesis in filter(own.has_outcomes, study.hypotheses)
        for result in Site(name, own.of_hypothesis(hypothesis), study, basis=basis).results(
            hypothesis
        )
    ]


def _require_targets(sites: list[str], layout: Layout) -> None:
    if others := sorted(set(sites) - set(layout.new)):
        raise InputError(
            f"targets.pilot holds {listing(others)}, but the targets are {listing(layout.new)}. A "
            "pilot comes from a target, and names it in the site column. Sources belong in data."
        )
