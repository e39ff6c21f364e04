"""A study's pilot and candidate sites. They are read apart, and only the default is given them.

So neither can become a source, or move another method or a held-out score.
"""

from dataclasses import dataclass, field

import pandas as pd

from metahunt.analysis.layout import Layout
from metahunt.analysis.pilot_data import error_correlations, pilot_results
from metahunt.analysis.site_table import unknown_covariates
from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, listing
from metahunt.exchange.further_rows import read_further_rows
from metahunt.exchange.protocol import Protocol
from metahunt.participants.site_names import refuse_twins, require_sites, site_name
from metahunt.participants.table import Participants
from metahunt.sites.aggregates import SiteProfile, SiteResult, site_profile
from metahunt.sites.descriptions import Known, described_profile
from metahunt.study.decisions import MAX_CANDIDATES
from metahunt.study.sections import existing_files
from metahunt.study.settings import Study

_KEY = "decisions.candidates"


@dataclass
class Additions:
    pilots: list[SiteResult] = field(default_factory=list)
    # By task: the correlation of the hypotheses' sampling errors, where the sources' rows tell it.
    errors: dict[str, Array] = field(default_factory=dict)
    candidates: dict[str, SiteProfile] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_additions(
    study: Study,
    layout: Layout,
    origin: Participants | Protocol,
    pilot: pd.DataFrame | None = None,
    candidates: pd.DataFrame | None = None,
) -> Additions:
    """`origin` is a pooled study's rows, or a federated one's protocol. Frames replace files."""
    found = Additions()
    if study.targets.pilot or pilot is not None:
        _require_targets(layout, "targets.pilot", " targets.path may name the pilot's own file.")
        found.pilots = pilot_results(study, layout, origin, pilot, found.notes)
        # With a private grid, the analysis sees no more of the rows than a federated one would.
        sees_rows = study.with_rows().hypotheses and not study.grid.private
        if sees_rows and isinstance(origin, Participants):
            found.errors = {
                task: error_correlations(origin, study, task) for task in study.active_tasks
            }
    if study.decisions.candidates or candidates is not None:
        _require_targets(layout, _KEY)
        found.candidates = _candidates(study, layout, origin, candidates, found.notes)
    return found


def _known(layout: Layout, origin: Participants | Protocol, study: Study) -> Known:
    """What a description may say. Sites without rows tell their levels through their profiles."""
    known = Known.of([origin] if isinstance(origin, Participants) else [], study.covariates)
    for profile in layout.profiles.values():
        for name, shares in profile.shares.items():
            labels = layout.labels.get(name, {})
            known.levels.setdefault(name, {}).update({own: labels.get(own, own) for own in shares})
    return known


def _require_targets(layout: Layout, key: str, hint: str = "") -> None:
    if not layout.new:
        raise InputError(
            f"{key} needs a target. Add targets.path, targets.sites or targets.described.{hint}"
        )


def _candidates(
    study: Study,
    layout: Layout,
    origin: Participants | Protocol,
    frame: pd.DataFrame | None,
    notes: list[str],
) -> dict[str, SiteProfile]:
    """One that has a target's name is that target."""
    settings, profiles = study.decisions.candidates, {}
    study = study if study.covariate_shift else study.changed(covariates=[])
    source = existing_files(settings.path) if frame is None and settings.path else frame
    if source is not None:
        rows, found = read_further_rows(source, study, origin, outcomes=False)
        notes += [f"Candidates: {note}" for note in found]
        if len(rows.sites) + len(settings.described) > MAX_CANDIDATES:
            raise InputError(f"{_KEY} has more than the limit of {MAX_CANDIDATES} sites.")
        profiles = {name: site_profile(name, own, study) for name, own in rows.by_site()}
    if settings.size and not any(layout.profiles[site].size for site in layout.sources):
        raise InputError(f"{_KEY}.size needs the sources' sizes. Give those, or remove it.")
    known = _known(layout, origin, study) if settings.described else Known()
    for typed, description in settings.described.items():
        if (name := site_name(typed)) in profiles:
            raise InputError(f"{_KEY}: {name!r} is both described and in the file. Give it once.")
        profiles[name] = described_profile(name, description, known, study.categorical, _KEY)
    if sources := [name for name in profiles if name in layout.sources]:
        raise InputError(f"{_KEY}: {listing(sources)} is already a source. Remove it.")
    refuse_twins(list({*layout.profiles, *profiles}), study, "The candidates and the other sites")
    if isinstance(settings.size, dict):
        require_sites(list(map(site_name, settings.size)), list(profiles), f"{_KEY}.size")
    profiles = {name: layout.profiles.get(name, own) for name, own in sorted(profiles.items())}
    notes += unknown_covariates(profiles, study.site_covariates)
    return profiles
