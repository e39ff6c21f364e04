"""The local sites of a pooled study: from its rows to a layout, and to each site's results."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from metahunt.analysis.layout import MIN_SITES, Layout, validation_sample
from metahunt.analysis.published import (
    PublishedSites,
    published_tables,
    read_published_sites,
    with_published,
)
from metahunt.analysis.site_table import site_covariates
from metahunt.core.errors import InputError, listing
from metahunt.estimators.covariates import CovariateEncoder
from metahunt.participants.gathering import Source
from metahunt.participants.published import Coding
from metahunt.participants.site_names import refuse_twins, require_sites, site_name
from metahunt.participants.table import Participants, read_participants
from metahunt.participants.targets import read_reference, read_targets
from metahunt.sites.aggregates import SiteProfile, SiteResult, site_profile
from metahunt.sites.described import ONE_POINT, match_notes, match_targets
from metahunt.sites.descriptions import described_profiles, with_table_described
from metahunt.sites.fitting import Site
from metahunt.sites.grid import SharedGrid, shared_grid
from metahunt.sites.point_sums import OwnGrid
from metahunt.study.settings import DataSettings, SiteSettings


def prepare(
    data: Source,
    study: DataSettings,
    target_rows: pd.DataFrame | None = None,
    *,
    for_fitting: bool = True,
) -> tuple[Participants, Layout]:
    """New targets that have rows are among the returned participants, with no outcomes.

    Without `for_fitting`, the layout has only those profiles and grids that could be refused.
    """
    study.require_horizons()
    study, target_rows = with_table_described(study, target_rows)
    local = study.with_rows()
    rows, notes = _source_rows(data, study)
    published = read_published_sites(published_tables(data, study), study, Coding().extended(rows))
    if local.hypotheses:
        rows, layout = _of_rows(rows, published, local, target_rows, notes, for_fitting)
    else:
        layout = _of_tables(published, study, target_rows)
    answered = {(site, name) for name in local.hypotheses for site in rows.sites_of(name)}
    layout = with_published(layout, published, answered, study)
    if len(layout.sources) < MIN_SITES:
        raise InputError(
            f"The column {study.site!r} has only the sites {listing(layout.sources)}, and at least "
            f"{MIN_SITES} with outcomes are needed."
        )
    for name, hypothesis in study.hypotheses.items():
        if hypothesis.outcome and not rows.sites_of(name):
            raise InputError(
                f"hypotheses.{name}: the outcome {hypothesis.outcome!r} has no values at any "
                "source site. Remove the hypothesis, or correct its outcome."
            )
    CovariateEncoder(site_covariates(layout.profiles, study.site_covariates))  # refuses too many
    return rows, layout


def _source_rows(data: Source, study: DataSettings) -> tuple[Participants, list[str]]:
    local = study.with_rows()
    if not local.hypotheses:
        return Participants(pd.DataFrame({"site": pd.Series(dtype="str")})), []
    # The study's own file may be a published table, if the rows are all elsewhere.
    are_elsewhere = all(h.data and (h.data.path or h.data.url) for h in local.hypotheses.values())
    is_table = are_elsewhere and len(local.hypotheses) < len(study.hypotheses)
    rows, notes = read_participants([] if is_table else data, local)
    for name in study.all_covariates:
        if rows.covariates([name])[name].isna().all():
            raise InputError(f"The covariate {name!r} has no values. Remove it from the study.")
    return rows, notes


def _of_rows(
    rows: Participants,
    published: PublishedSites,
    study: DataSettings,
    target_rows: pd.DataFrame | None,
    notes: list[str],
    for_fitting: bool,
) -> tuple[Participants, Layout]:
    """Everyone's rows, and the layout of all sites but the published sources."""
    has_own_file = target_rows is not None or study.targets.path is not None
    names = [] if has_own_file else list(map(site_name, study.targets.sites))
    listed = [name for name in names if name in published.profiles and name not in rows.sites]
    if listed:
        others = [name for name in names if name not in listed]
        study = study.changed(targets=study.targets.changed(sites=others))
    newcomers = read_targets(study, rows, target_rows, notes)
    descriptions = described_profiles(
        study, [rows, *published.covariates], newcomers.sites + listed
    )
    descriptions += [published.profiles[name] for name in listed]
    new = sorted(newcomers.sites + [profile.name for profile in descriptions])
    refuse_twins([*rows.sites, *new], study, "The data and the targets")
    everyone = rows.at([site for site in rows.sites if site not in new])
    sources = everyone.sites
    reference = read_reference(study, rows) or everyone if descriptions else None
    described = match_targets(descriptions, reference, study)
    if newcomers.sites:
        everyone = replace(
            rows, frame=pd.concat([everyone.frame, newcomers.frame], ignore_index=True)
        )
    population = everyone.population()
    profiled = study if for_fitting else study.changed(covariates=[])
    profiles = {
        name: site_profile(name, site, profiled)
        for name, site in population.with_covariates(profiled.all_covariates).by_site()
    }
    held_out: list[str] = []
    # With a private grid and new targets, only they get grids, as in a federated run.
    if not (study.grid.private and new):
        # A private grid would give away a small site's participants.
        least = study.limits.min_site_size if study.grid.private else 0
        eligible = [site for site in sources if profiles[site].size >= least]
        held_out, sampled = validation_sample(eligible, study.validation_sites, study.seed)
        notes += sampled
    grid = SharedGrid(pd.DataFrame(), {}, {})
    if for_fitting or study.grid.private:
        grid = shared_grid(population.at(new + held_out), study, described.grids)
    return everyone, Layout(
        dict(sorted((profiles | described.profiles).items())),
        sources,
        new,
        grid,
        study.seed,
        study.validation_sites,
        held_out,
        has_own_file,
        notes + match_notes(described.matches),
        _gaps(population, study),
        everyone.labels,
        matches=described.matches,
        arms=rows.arms,
    )


def _of_tables(
    published: PublishedSites, study: DataSettings, target_rows: pd.DataFrame | None
) -> Layout:
    """The layout of the targets, in a study without participants."""
    frame = pd.concat([table.frame for table in published.covariates]).drop_duplicates("site")
    for name in study.site_covariates:
        if f"x:{name}" not in frame or frame[f"x:{name}"].isna().all():
            raise InputError(
                f"The site covariate {name!r} has no values. Remove it from the study."
            )
    tables, notes = replace(published.covariates[0], frame=frame), list[str]()
    newcomers = read_targets(study, tables, target_rows, notes)
    profiles = [
        published.profiles[name]
        if target_rows is None and study.targets.path is None
        else replace(SiteProfile.of(name, own.covariates(study.site_covariates)), size=0)
        for name, own in newcomers.by_site()
    ]
    profiles += described_profiles(study, published.covariates, newcomers.sites)
    targets = match_targets(profiles, None, study)
    return Layout(
        targets.profiles,
        [],
        sorted(targets.profiles),
        SharedGrid.of(targets.grids or dict.fromkeys(published.profiles, ONE_POINT)),
        study.seed,
        study.validation_sites,
        notes=notes,
        labels=tables.labels,
    )


def site_results(
    rows: Participants, layout: Layout, study: SiteSettings, *, fit: bool = True
) -> Iterator[SiteResult]:
    """Of the sources among `rows`. Without `fit`, only their counts and own estimates.

    A site has no result for a hypothesis that it never ran.
    """
    require_sites(list(study.site_learners), list(layout.profiles), "site_learners")
    points, sources = layout.grid.points if fit else None, set(layout.sources)
    basis = layout.basis() if fit else None
    # Sums by grid point describe single people, which a private run keeps from the analysis.
    summed = set(layout.held_out if fit and not study.grid.private else [])

    def site_of(name: str, own: Participants) -> Site:
        own_grid = OwnGrid(own, layout.grid, name) if name in summed else None
        return Site(name, own, study, points, basis, own_grid)

    for name, own in rows.by_site():
        whole = site_of(name, own)  # encodes its rows once for all hypotheses
        for hypothesis in study.with_rows().hypotheses:
            if name in sources and own.has_outcomes(hypothesis):
                part = own.of_hypothesis(hypothesis)
                site = whole if part is own else site_of(name, part)
                yield from site.results(hypothesis)


def _gaps(participants: Participants, study: DataSettings) -> dict[str, dict[str, int]]:
    missing = participants.covariates(study.all_covariates).isna()
    gaps = missing.loc[:, missing.any()].groupby(participants.frame["site"]).sum()
    return gaps[gaps.any(axis=1)].to_dict("index")
