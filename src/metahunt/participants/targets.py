"""The participants of a study's new targets: covariates only, coded as the sources' are."""

from dataclasses import replace

import pandas as pd

from metahunt.core.errors import InputError, listing
from metahunt.participants.formats.compressed import bare_name
from metahunt.participants.numerals import token
from metahunt.participants.site_names import require_sites, site_name
from metahunt.participants.sources import data_file
from metahunt.participants.table import Participants, categorical_covariates, read_participants
from metahunt.study.sections import existing_files
from metahunt.study.settings import DataSettings


def read_targets(
    study: DataSettings,
    sources: Participants | None,
    frame: pd.DataFrame | None = None,
    notes: list[str] | None = None,
) -> Participants:
    """From `frame`, from the targets' own file, or else from `sources`. Adds to `notes`."""
    wanted, pool = list(map(site_name, study.targets.sites)), sources
    paths = existing_files(study.targets.path) if study.targets.path and frame is None else []
    if is_apart := bool(paths) or frame is not None:
        lone = wanted[0] if len(wanted) == 1 else bare_name(paths[0]) if paths else "target"
        pool, found = read_participants(
            paths if frame is None else frame, study, outcomes=False, lone_site=lone, like=sources
        )
        if notes is not None:
            notes += [f"Targets: {note}" for note in found]
        wanted = wanted or pool.sites
    assert pool is not None
    wanted = [named_site(name, pool, study) for name in wanted]
    require_sites(wanted, pool.sites, "targets.sites")
    targets = pool.at(wanted).population()
    targets = replace(targets, frame=targets.frame.filter(regex="^(site$|weight$|x:)"))
    if is_apart and sources:
        refuse_unseen_levels(sources, targets, study)
    return targets


def read_reference(study: DataSettings, sources: Participants | None) -> Participants | None:
    """The rows of `targets.reference`, which need only the participants' covariates."""
    if study.targets.reference is None:
        return None
    paths, study = existing_files(study.targets.reference), study.changed(site_covariates=[])
    rows, _ = read_participants(paths, study, outcomes=False, lone_site="reference", like=sources)
    if sources:
        refuse_unseen_levels(sources, rows, study)
    return rows


def study_targets(study: DataSettings) -> Participants | None:
    """For a coordinator, who may have no rows but the targets'."""
    if not (study.targets.path or study.targets.sites):
        return None
    return read_targets(study, None if study.targets.path else study_covariates(study))


def study_covariates(study: DataSettings) -> Participants:
    with data_file(study) as path:
        return read_participants(path, study, outcomes=False)[0]


def named_site(name: str, participants: Participants, study: DataSettings) -> str:
    """The site called `name`, or else the one whose value label that is."""
    sites = participants.sites
    labels = participants.codebook.get(study.source_columns([study.site])[0], {})
    labelled = [site for site in sites if labels.get(token(site)) == name]
    return labelled[0] if name not in sites and len(labelled) == 1 else name


def refuse_unseen_levels(sources: Participants, targets: Participants, study: DataSettings) -> None:
    """No site's function says anything of a level that no source has."""
    for name in categorical_covariates(sources, study):
        known, own = (set(side.frame[f"x:{name}"].dropna().unique()) for side in (sources, targets))
        if unseen := own - known:
            raise InputError(
                f"In the targets, {name} has the level {_described(unseen, targets, name)}, which "
                f"no source has. The sources have {_described(known, sources, name)}. Code both "
                f"alike, merge levels under columns.{name}.groups, or list the level under "
                f"columns.{name}.missing."
            )


def _described(levels: set[str], participants: Participants, name: str) -> str:
    labels = {level: participants.labels.get(name, {}).get(level, level) for level in levels}
    shown = (
        text if token(text) == level else f"{level} = {text}" for level, text in labels.items()
    )
    return listing(sorted(shown), 12)
