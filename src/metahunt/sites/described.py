"""Targets without rows: reference profiles, reweighted to each target's means and shares."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, listing
from metahunt.participants.stacking import Codebook
from metahunt.participants.table import Participants
from metahunt.sites.aggregates import SiteProfile
from metahunt.sites.grid import shared_grid
from metahunt.sites.matching import Goals
from metahunt.study.sections import Limits
from metahunt.study.settings import DesignSettings

MATCH_COLUMNS = [
    "site",
    "covariate",
    "level",
    "described",
    "matched",
    "reference",
    "gap",
    "effective_size",
    "reference_size",
]
ONE_POINT = pd.DataFrame(index=[0]), np.ones(1)  # the grid of a study without covariates
_REFERENCE = "reference"
_MOST_PROFILES = 1000  # more would slow every site's model, and change no average
_POOR_GAP = 0.05  # standard deviations: half of what is usually called imbalance
_FEW_PEOPLE, _SMALL_SHARE = 50, 0.05  # effective sizes at which a few people decide the answer
_NEGLIGIBLE = 1e-12  # a point of this weight is left out


@dataclass
class DescribedTargets:
    profiles: dict[str, SiteProfile] = field(default_factory=dict)
    grids: dict[str, tuple[pd.DataFrame, Array]] = field(default_factory=dict)
    # One entry of MATCH_COLUMNS for each target and each mean or share of its participants.
    matches: list[dict[str, Any]] = field(default_factory=list)


def match_targets(
    profiles: list[SiteProfile], reference: Participants | None, study: DesignSettings
) -> DescribedTargets:
    """`reference` is needed if the study has covariates. No point is one of its rows."""
    found = DescribedTargets({profile.name: profile for profile in profiles})
    if not profiles or not study.covariates:
        found.grids = dict.fromkeys(found.profiles, ONE_POINT)
        return found
    assert reference is not None
    reference = _as_one_site(reference)
    own = reference.weights
    people = len(reference.frame) if own is None else own.sum() ** 2 / (own @ own)
    points, base = _coarsened(reference, study)
    for profile in profiles:
        goals = Goals.of(points, profile)
        if not goals.can_hold(base):
            _refuse_if_impossible(profile, reference.covariates(study.covariates))
        weights = goals.matching(base)
        # A point stands for base × people, who share its weight equally.
        effective = people / (weights**2 / base).sum()
        sizes = {"effective_size": effective, "reference_size": len(reference.frame)}
        whole = found.profiles[profile.name] = _completed(profile, points, weights)
        found.matches += [own | sizes for own in _matches(profile, whole, points, base, weights)]
        kept = weights > _NEGLIGIBLE
        found.grids[profile.name] = points[kept], weights[kept] / weights[kept].sum()
    return found


def match_table(matches: list[dict[str, Any]], labels: Codebook) -> pd.DataFrame:
    """With each level as the data spell or label it."""
    spelt = [
        own | {"level": labels.get(own["covariate"], {}).get(own["level"], own["level"])}
        for own in matches
    ]
    return pd.DataFrame(spelt, columns=MATCH_COLUMNS).astype(
        dict.fromkeys(MATCH_COLUMNS[3:-1], float)
    )


def match_notes(matches: list[dict[str, Any]]) -> list[str]:
    notes = []
    for site, rows in match_table(matches, {}).groupby("site", sort=False):
        effective, size = rows[["effective_size", "reference_size"]].iloc[0]
        if len(poor := rows[rows["gap"].abs() > _POOR_GAP]):
            worst = poor.loc[poor["gap"].abs().idxmax()]
            term = "=".join(filter(None, [worst["covariate"], worst["level"]]))
            notes.append(
                f"The target {site!r} is poorly matched in {listing(poor['covariate'].unique())}: "
                f"{term} is {worst['described']:.3g} as described, but {worst['matched']:.3g} in "
                "the population that is predicted. See matching.csv."
            )
        if effective < max(_FEW_PEOPLE, _SMALL_SHARE * size):
            notes.append(
                f"The target {site!r} rests on few reference participants: its weights have an "
                f"effective size of {effective:.0f}, out of {size:,.0f}."
            )
        if len(left := rows.loc[rows["described"].isna(), "covariate"].unique()):
            notes.append(
                f"The target {site!r} is not described in {listing(left)}, and is taken to be "
                "like the reference participants there."
            )
    return notes


def _as_one_site(rows: Participants) -> Participants:
    """Sampling weights compare people only within a site."""
    frame = rows.population().frame
    if "weight" in frame:
        relative = frame["weight"] / frame.groupby("site")["weight"].transform("mean")
        frame = frame.assign(weight=relative.fillna(1))
    return replace(rows, frame=frame.filter(regex="^(weight$|x:)").assign(site=_REFERENCE))


def _coarsened(reference: Participants, study: DesignSettings) -> tuple[pd.DataFrame, Array]:
    """The points are published, so they hide people at least as well as the default does."""
    cell = max(study.limits.min_cell_size, Limits().min_cell_size)
    least = max(study.limits.min_site_size, Limits().min_site_size, cell)
    if len(reference.frame) < least:
        raise InputError(
            f"A described target needs at least {least} reference rows, but there are "
            f"{len(reference.frame)}. Give more under targets.reference."
        )
    most = min(study.grid.max_points, _MOST_PROFILES)
    private = study.changed(
        grid=study.grid.changed(private=True, max_points=most),
        limits=study.limits.changed(min_cell_size=cell),
    )
    grid = shared_grid(reference, private)
    return grid.points.iloc[grid.indices[_REFERENCE]], grid.weights[_REFERENCE]


def _refuse_if_impossible(profile: SiteProfile, rows: pd.DataFrame) -> None:
    """Coarsening narrows what can be matched, so the rows themselves decide."""
    distinct = rows.drop_duplicates()
    goals, even = Goals.of(distinct, profile), np.full(len(distinct), 1 / len(distinct))
    if goals.can_hold(even):
        return
    culprits = list(dict.fromkeys(name for name, _ in goals.terms))
    for name in list(culprits):
        others = [other for other in culprits if other != name]
        if not goals.of_covariates(others).can_hold(even):
            culprits = others
    raise InputError(
        f"targets.described.{profile.name}: the values of {listing(culprits)} cannot hold "
        "together: no mix of the reference participants has them all. Check them, or leave one out."
    )


def _completed(profile: SiteProfile, points: pd.DataFrame, weights: Array) -> SiteProfile:
    """What the description leaves out is as in the reweighted points."""
    means, shares = {}, {}
    for name, values in points.dropna(axis=1).items():
        if pd.api.types.is_numeric_dtype(values):
            means[str(name)] = float(weights @ values.to_numpy())
        else:
            shares[str(name)] = pd.Series(weights).groupby(values.to_numpy()).sum().to_dict()
    return replace(profile, means=means | profile.means, shares=shares | profile.shares)


def _matches(
    described: SiteProfile, whole: SiteProfile, points: pd.DataFrame, base: Array, weights: Array
) -> list[dict[str, Any]]:
    """A gap is in the reference's standard deviations, or for a level in an even split's."""
    goals = Goals.of(points, whole)
    columns = (goals.means, weights @ goals.values, base @ goals.values, goals.spread(base))
    entries = []
    for (name, level), mean, matched, before, spread in zip(goals.terms, *columns, strict=True):
        is_given = name in described.means or name in described.shares
        unit = 0.5 if level else spread or abs(mean) or 1
        entries.append(
            {
                "site": described.name,
                "covariate": name,
                "level": level,
                "described": float(mean) if is_given else None,
                "matched": float(matched),
                "reference": float(before),
                "gap": float((matched - mean) / unit) if is_given else None,
            }
        )
    return entries
