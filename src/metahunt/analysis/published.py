"""Sites that are known only from a published table, alone or beside those that sent more."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from metahunt.analysis.layout import Layout
from metahunt.core.errors import InputError, listing
from metahunt.participants.gathering import Source
from metahunt.participants.published import Coding, read_published
from metahunt.participants.site_names import refuse_twins
from metahunt.participants.sources import named_files
from metahunt.participants.table import Participants
from metahunt.sites.aggregates import SiteProfile, SiteResult
from metahunt.sites.published import published_profiles, published_results
from metahunt.study.sections import Published
from metahunt.study.settings import DataSettings


@dataclass
class PublishedSites:
    profiles: dict[str, SiteProfile] = field(default_factory=dict)
    results: list[SiteResult] = field(default_factory=list)
    covariates: list[Participants] = field(default_factory=list)  # of each table: a row per site
    notes: list[str] = field(default_factory=list)


def published_tables(data: Source, study: DataSettings) -> dict[str, list[Path | pd.DataFrame]]:
    """Each hypothesis's tables. `data` is the study's own."""
    shared: list[Path | pd.DataFrame] = [data] if isinstance(data, Path | pd.DataFrame) else [*data]
    tables = {}
    for name, hypothesis in study.hypotheses.items():
        if (table := hypothesis.table) is None:
            continue
        is_another_sheet = table.sheet or not hypothesis.outcome
        tables[name] = [*named_files(table)] or (shared if is_another_sheet else [])
        if not tables[name]:
            key = "published" if hypothesis.outcome else "data"
            raise InputError(f"hypotheses.{name}.{key} needs the path of its table.")
    return tables


def read_published_sites(
    tables: Mapping[str, Sequence[Path | pd.DataFrame]], study: DataSettings, coding: Coding
) -> PublishedSites:
    """`tables` are by hypothesis."""
    found = PublishedSites()
    for name, own in tables.items():
        reported = study.hypotheses[name].table or Published()
        if not (study.hypotheses[name].outcome or study.hypotheses[name].data):
            reported = reported.changed(sheet=study.data.sheet)
        table = read_published(own, reported, study, name, coding, _is_shared(name, tables, study))
        if table.numbers.empty and not study.hypotheses[name].outcome:
            raise InputError(f"{table.source} has no results of {name}.")
        coding = coding.extended(table.covariates)
        task = study.published_task(name)
        results = published_results(table, reported, name, study.estimand(name, task))
        profiles = published_profiles(table, coding.labels)
        for result in results:
            profile = replace(profiles[result.site], size=result.n)
            found.profiles[result.site] = _merged(found.profiles.get(result.site, profile), profile)
        found.results += results
        found.covariates.append(table.covariates)
        found.notes += [note for note in table.notes if note not in found.notes]
    return found


def _is_shared(name: str, tables: Collection[str], study: DataSettings) -> bool:
    """Whether another outcome or contrast would read the same columns of the same table."""
    own = study.hypotheses[name]
    alike = [study.hypotheses[other] for other in tables]
    return bool(own.outcome) and any(
        other.outcome
        and other.published == own.published
        and (other.outcome, other.treatment, other.treated)
        != (own.outcome, own.treatment, own.treated)
        for other in alike
    )


def _merged(first: SiteProfile, second: SiteProfile) -> SiteProfile:
    """Where two tables differ about a site, the first counts."""
    return replace(
        first,
        size=max(first.size, second.size),
        means=second.means | first.means,
        shares=second.shares | first.shares,
    )


def with_published(
    layout: Layout,
    published: PublishedSites,
    answered: Collection[tuple[str, str]],
    study: DataSettings,
) -> Layout:
    """`answered` holds each site and hypothesis that has rows or a summary, which say more."""
    if not published.covariates:
        return replace(layout, notes=layout.notes + published.notes)
    refuse_twins([*layout.profiles, *published.profiles], study, "The published and other sites")
    results, notes = _usable(published.results, layout.new, answered)
    if study.targets.study_size and not answered and not any(result.n for result in results):
        raise InputError(
            "targets.study_size needs the sources' sizes. Name their column with n, or remove it."
        )
    added = sorted({result.site for result in results} - {*layout.sources})
    profiles = layout.profiles | {site: published.profiles[site] for site in added}
    return replace(
        layout,
        profiles=dict(sorted(profiles.items())),
        sources=sorted(layout.sources + added),
        published=results,
        notes=[*layout.notes, *published.notes, *notes],
    )


def _usable(
    results: list[SiteResult], targets: list[str], answered: Collection[tuple[str, str]]
) -> tuple[list[SiteResult], list[str]]:
    own = sorted({r.site for r in results if r.site in targets and not r.excluded})
    fuller = sorted({r.site for r in results if (r.site, r.hypothesis) in answered})
    reasons = {"a target's outcomes never are": own, "the site's own data say more": fuller}
    notes = [
        f"The published result of {listing(sites)} is not used, since {reason}."
        for reason, sites in reasons.items()
        if sites
    ]
    kept = [r for r in results if r.site not in targets and (r.site, r.hypothesis) not in answered]
    return kept, notes
