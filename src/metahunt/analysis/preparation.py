"""The local sites of a pooled study: from its rows to a layout, and to each site's results."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from metahunt.analysis.layout import MIN_SITES, Layout, validation_sample
from metahunt.analysis.site_table import site_covariates
from metahunt.core.errors import InputError, listing
from metahunt.estimators.covariates import CovariateEncoder
from metahunt.participants.gathering import Source
from metahunt.participants.site_names import refuse_twins, require_sites
from metahunt.participants.table import Participants, read_participants
from metahunt.participants.targets import read_targets
from metahunt.sites.aggregates import SiteResult, site_profile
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
    """New targets are among the returned participants, with no outcomes.

    Without `for_fitting`, the layout has only those profiles and grids that could be refused.
    """
    study.require_horizons()
    everyone, new, notes = _with_targets(data, study, target_rows)
    sources = [site for site in everyone.sites if site not in new]
    population = everyone.population()
    profiled = study if for_fitting else study.changed(covariates=[])
    profiles = {name: site_profile(name, site, profiled) for name, site in population.by_site()}
    CovariateEncoder(site_covariates(profiles, study.site_covariates))  # refuses too many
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
        grid = shared_grid(population.at(new + held_out), study)
    return everyone, Layout(
        profiles,
        sources,
        new,
        grid,
        study.seed,
        study.validation_sites,
        held_out,
        target_rows is not None or study.targets.path is not None,
        notes,
        _gaps(population, study),
        everyone.labels,
    )


def _with_targets(
    data: Source, study: DataSettings, target_rows: pd.DataFrame | None
) -> tuple[Participants, list[str], list[str]]:
    """The sources' and the new targets' participants, those targets' names, and notes."""
    rows, notes = read_participants(data, study)
    for name in study.all_covariates:
        if rows.covariates([name])[name].isna().all():
            raise InputError(f"The covariate {name!r} has no values. Remove it from the study.")
    newcomers = read_targets(study, rows, target_rows, notes)
    new = newcomers.sites
    refuse_twins([*rows.sites, *new], study, "The data and the targets")
    rows = rows.at([site for site in rows.sites if site not in new])
    if len(rows.sites) < MIN_SITES:
        raise InputError(
            f"The column {study.site!r} has only the sites {listing(rows.sites)}, and at least "
            f"{MIN_SITES} with outcomes are needed."
        )
    for name, hypothesis in study.hypotheses.items():
        if not rows.sites_of(name):
            raise InputError(
                f"hypotheses.{name}: the outcome {hypothesis.outcome!r} has no values at any "
                "source site. Remove the hypothesis, or correct its outcome."
            )
    if new:
        rows = replace(rows, frame=pd.concat([rows.frame, newcomers.frame], ignore_index=True))
    return rows, new, notes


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
        for hypothesis in study.hypotheses:
            if name in sources and own.has_outcomes(hypothesis):
                part = own.of_hypothesis(hypothesis)
                site = whole if part is own else site_of(name, part)
                yield from site.results(hypothesis)


def _gaps(participants: Participants, study: DataSettings) -> dict[str, dict[str, int]]:
    missing = participants.covariates(study.all_covariates).isna()
    gaps = missing.loc[:, missing.any()].groupby(participants.frame["site"]).sum()
    return gaps[gaps.any(axis=1)].to_dict("index")
