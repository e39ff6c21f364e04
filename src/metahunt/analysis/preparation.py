"""The local sites of a pooled study: from its rows to a layout, and to each site's results."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from metahunt.analysis.layout import MIN_SITES, Layout, validation_sample
from metahunt.analysis.site_table import site_covariates
from metahunt.core.errors import InputError, listing
from metahunt.estimators.covariates import CovariateEncoder
from metahunt.participants.site_names import refuse_twins, require_sites
from metahunt.participants.table import Participants, read_participants
from metahunt.participants.targets import read_targets
from metahunt.sites.aggregates import SiteResult, site_profile
from metahunt.sites.fitting import Site
from metahunt.sites.grid import shared_grid
from metahunt.study.settings import DataSettings, SiteSettings


def prepare(
    data: Path | pd.DataFrame, study: DataSettings, target_rows: pd.DataFrame | None = None
) -> tuple[Participants, Layout]:
    """New targets are among the returned participants, with no outcomes."""
    participants, notes = read_participants(data, study)
    for name, values in participants.covariates(study.all_covariates).items():
        if values.isna().all():
            raise InputError(f"The covariate {name!r} has no values. Remove it from the study.")
    newcomers = read_targets(study, participants, target_rows, notes)
    refuse_twins([*participants.sites, *newcomers.sites], study, "The data and the targets")
    new = newcomers.sites
    sources = [site for site in participants.sites if site not in new]
    if len(sources) < MIN_SITES:
        raise InputError(
            f"The column {study.site!r} has only the sites {listing(sources)}, and at least "
            f"{MIN_SITES} with outcomes are needed."
        )
    everyone = Participants(
        pd.concat([participants.at(sources).frame, newcomers.frame], ignore_index=True)
    )
    profiles = {name: site_profile(name, site, study) for name, site in everyone.by_site()}
    CovariateEncoder(site_covariates(profiles, study.site_covariates))  # refuses too many
    held_out: list[str] = []
    # With a private grid and new targets, only they get grids, as in a federated run.
    if not (study.grid.private and new):
        # A private grid would give away a small site's participants.
        least = study.limits.min_site_size if study.grid.private else 0
        eligible = [site for site in sources if profiles[site].size >= least]
        held_out, sampled = validation_sample(eligible, study.validation_sites, study.seed)
        notes += sampled
    return everyone, Layout(
        profiles,
        sources,
        new,
        shared_grid(everyone.at(new + held_out), study),
        study.seed,
        study.validation_sites,
        held_out,
        target_rows is not None or study.targets.path is not None,
        notes,
        _gaps(everyone, study),
    )


def site_results(
    rows: Participants, layout: Layout, study: SiteSettings, *, fit: bool = True
) -> Iterator[SiteResult]:
    """Of the sources among `rows`. Without `fit`, only their counts and own estimates."""
    require_sites(list(study.site_learners), list(layout.profiles), "site_learners")
    for name, own in rows.at(layout.sources).by_site():
        site = Site(name, own, study, layout.grid.points if fit else None)
        for hypothesis in study.hypotheses:
            yield from site.results(hypothesis)


def _gaps(participants: Participants, study: DataSettings) -> dict[str, dict[str, int]]:
    missing = participants.covariates(study.all_covariates).isna()
    gaps = missing.groupby(participants.frame["site"]).sum()
    return gaps.loc[gaps.any(axis=1), gaps.any()].to_dict("index")
