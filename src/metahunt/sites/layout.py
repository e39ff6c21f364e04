"""All that is settled before any outcome is used: sites, targets, their profiles and grids."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from metahunt.core.errors import InputError, listing
from metahunt.core.seeds import derive_seed
from metahunt.participants.site_names import refuse_twins, require_sites, site_name
from metahunt.participants.table import Participants, categorical_covariates, read_participants
from metahunt.sites.aggregates import SiteProfile
from metahunt.sites.grid import SharedGrid, build_grid
from metahunt.study.settings import Study

MIN_SITES = 3


@dataclass(frozen=True)
class Layout:
    profiles: dict[str, SiteProfile]
    sources: list[str]
    held_out: list[str]  # the sources that are predicted in turn
    new: list[str]  # targets without outcomes
    grid: SharedGrid
    notes: list[str]
    filled: dict[str, dict[str, int]]  # by site and covariate: missing values that were filled in

    @property
    def targets(self) -> list[str]:
        return self.new + self.held_out

    def to_dict(self) -> dict[str, Any]:
        profiles = [asdict(profile) for profile in self.profiles.values()]
        return vars(self) | {"profiles": profiles, "grid": self.grid.to_dict()}

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "Layout":
        profiles = {entry["name"]: SiteProfile(**entry) for entry in content["profiles"]}
        content = content | {"profiles": profiles, "grid": SharedGrid.from_dict(content["grid"])}
        return cls(**content)


def prepare(path: Path, study: Study) -> tuple[Participants, Layout]:
    """Read a pooled study. New targets are among the participants, with no outcomes."""
    participants, notes = read_participants(path, study)
    require_sites(list(study.site_learners), participants.sites, "site_learners")
    for name in study.all_covariates:
        if participants.covariates([name])[name].isna().all():
            raise InputError(
                f"{path}: the covariate {name!r} has no values. Remove it from the study."
            )
    newcomers = read_targets(study, participants)
    refuse_twins([*participants.sites, *newcomers.sites], study, "The data and the targets")
    sources = [site for site in participants.sites if site not in newcomers.sites]
    if len(sources) < MIN_SITES:
        raise InputError(
            f"{path}: the column {study.site!r} has only the sites {listing(sources)}, and at "
            f"least {MIN_SITES} with outcomes are needed."
        )
    everyone = Participants(
        pd.concat([participants.at(sources).frame, newcomers.frame], ignore_index=True)
    )
    sizes = everyone.frame["site"].value_counts()
    # A private grid would give away a small site's participants.
    eligible = [
        s for s in sources if not study.grid.private or sizes[s] >= study.limits.min_site_size
    ]
    held_out = validation_sample(eligible, study, notes)
    profiles = {name: site_profile(name, site, study) for name, site in everyone.by_site()}
    grid = shared_grid(everyone.at(newcomers.sites + held_out), study)
    return everyone, Layout(
        profiles, sources, held_out, newcomers.sites, grid, notes, _gaps(everyone, study)
    )


def validation_sample(sites: list[str], study: Study, notes: list[str]) -> list[str]:
    most = study.validation_sites
    if len(sites) > most:
        notes.append(
            f"A random {most} of the {len(sites)} sites are held out in turn (validation_sites)."
        )
    return sorted(sorted(sites, key=lambda site: derive_seed(study.seed, "held out", site))[:most])


def read_targets(study: Study, participants: Participants | None) -> Participants:
    """The covariates of the study's new targets, from their own file or else from the data."""
    wanted, pool = list(map(site_name, study.targets.sites)), participants
    if path := study.targets.path:
        kinds = categorical_covariates(participants, study) if participants else None
        lone = wanted[0] if len(wanted) == 1 else path.stem
        pool, _ = read_participants(path, study, outcomes=False, categorical=kinds, lone_site=lone)
        wanted = wanted or pool.sites
    assert pool is not None
    require_sites(wanted, pool.sites, "targets.sites")
    return Participants(pool.at(wanted).frame.filter(regex="^(site$|x:)"))


def site_profile(name: str, site: Participants, study: Study) -> SiteProfile:
    """Only what the analysis uses: individual covariates count only towards the covariate shift."""
    names = study.all_covariates if study.covariate_shift else study.site_covariates
    return SiteProfile.of(name, site.covariates(names), _min_cell(study))


def shared_grid(targets: Participants, study: Study) -> SharedGrid:
    grids = {}
    for name, site in targets.by_site():
        if study.grid.private and len(site.frame) < study.limits.min_site_size:
            raise InputError(
                f"The target {name!r} has {len(site.frame)} rows, too few for a private grid: "
                f"limits.min_site_size is {study.limits.min_site_size}."
            )
        grids[name] = build_grid(
            site.covariates(study.covariates),
            study.grid.max_points,
            min_cell_size=_min_cell(study),
            random_state=derive_seed(study.seed, "grid", name),
        )
    return SharedGrid.of(grids)


def _min_cell(study: Study) -> int:
    return study.limits.min_cell_size if study.grid.private else 1


def _gaps(participants: Participants, study: Study) -> dict[str, dict[str, int]]:
    gaps = (
        participants.covariates(study.all_covariates)
        .isna()
        .groupby(participants.frame["site"])
        .sum()
    )
    return gaps.loc[gaps.any(axis=1), gaps.any()].to_dict("index")
