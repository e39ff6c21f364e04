"""From a target's means and shares, as the user typed them, to its profile."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from metahunt.core.errors import InputError, listing, suggestion
from metahunt.participants.numerals import NO, YES, code_number, token
from metahunt.participants.reading import read_table
from metahunt.participants.site_names import site_name
from metahunt.participants.stacking import Codebook
from metahunt.participants.table import Participants
from metahunt.participants.targets import read_targets
from metahunt.sites.aggregates import SiteProfile
from metahunt.study.sections import Described, existing_files
from metahunt.study.settings import DataSettings

_ROUNDING = 0.005  # of each share, as when a census gives whole percentages
_MOST_ROUNDING = 0.03  # of their sum


@dataclass(frozen=True)
class Known:
    """What the data say a covariate can be. One that is not here can be anything."""

    levels: dict[str, dict[str, str]] = field(default_factory=dict)  # each level's label
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)  # of the numeric ones
    labels: Codebook = field(default_factory=dict)  # also of numbers

    @classmethod
    def of(cls, tables: list[Participants], covariates: list[str]) -> Known:
        """A trait of whole sites may lie beyond those seen: that is extrapolation, and flagged."""
        labels = {name: own for table in reversed(tables) for name, own in table.labels.items()}
        known = cls(labels=labels)
        for column in dict.fromkeys(c for table in tables for c in table.frame if c[:2] == "x:"):
            frames = [table.frame for table in tables if column in table.frame]
            name, values = column[2:], pd.concat([frame[column] for frame in frames]).dropna()
            if not pd.api.types.is_numeric_dtype(values):
                own = {k: v for table in tables for k, v in table.labels.get(name, {}).items()}
                known.levels[name] = {level: own.get(level, level) for level in values.unique()}
            elif name in covariates or _is_personal(frames[0], column):
                known.ranges[name] = values.min(), values.max()
            else:
                is_share = set(values.unique()) == {0, 1}
                known.ranges[name] = (0, 1) if is_share else (-float("inf"), float("inf"))
        return known


def _is_personal(frame: pd.DataFrame, column: str) -> bool:
    by_site = frame.groupby("site")[column]
    return bool((by_site.max() > by_site.min()).any())


def with_table_described[Kind: DataSettings](
    study: Kind, frame: pd.DataFrame | None = None
) -> tuple[Kind, pd.DataFrame | None]:
    """Targets with one row each and only site covariates are described, and have no rows.

    Returns the study, and what is left of the targets' `frame`.
    """
    personal = [name for name in study.covariates if name not in study.site_covariates]
    path = study.targets.path
    table = existing_files(path)[0] if frame is None and path else frame
    if table is None or not personal or not study.site_covariates:
        return study, frame
    columns, others = map(study.source_columns, (personal, study.site_covariates))
    present = read_table(table, [], columns + others, study.data).frame
    if any(name in present for name in columns if name not in others):
        return study, frame
    rows = read_targets(study.changed(covariates=[]), None, frame)
    if rows.frame["site"].duplicated().any():
        return study, frame
    described = dict(study.targets.described)
    for site, own in rows.by_site():
        values = own.covariates(study.site_covariates).iloc[0]
        if site in described or values.isna().any():
            raise InputError(f"The target {site!r} needs each site covariate, and only once.")
        described[site] = values.to_dict()
    targets = study.targets.changed(path=None, sites=[], described=described)
    return study.changed(targets=targets), None


def described_profiles(
    study: DataSettings, data: list[Participants], other_targets: list[str]
) -> list[SiteProfile]:
    """Checked against the levels and ranges in `data`."""
    described = {site_name(name): own for name, own in study.targets.described.items()}
    if twice := [name for name in described if name in other_targets]:
        raise InputError(
            f"targets.described: {listing(twice)} is also among the other targets. Give it once."
        )
    known = Known.of(data if described else [], study.covariates)
    return [
        described_profile(name, own, known, study.categorical, "targets")
        for name, own in described.items()
    ]


def described_profile(
    name: str, description: Described, known: Known, categorical: list[str], key: str
) -> SiteProfile:
    """Its size is 0, for unknown."""
    profile = SiteProfile(name, 0)
    for covariate, given in description.items():
        place = f"{key}.described.{name}.{covariate}"
        levels = known.levels.get(covariate)
        is_category = covariate in categorical or not _is_number(given)
        if levels is None and covariate not in known.ranges and is_category:
            typed = given if isinstance(given, dict) else [given]
            levels = {token(level): str(level) for level in typed}
        if levels is not None:
            profile.shares[covariate] = _category(given, levels, place)
            continue
        labels = known.labels.get(covariate, {})
        mean = profile.means[covariate] = _mean(given, labels, place)
        low, high = known.ranges.get(covariate, (mean, mean))
        if not low <= mean <= high:
            hint = " A share lies between 0 and 1." if (low, high) == (0, 1) else ""
            raise InputError(
                f"{place}: no population like the data's has a mean of {mean:g}, since they range "
                f"from {low:g} to {high:g}. Check the units.{hint}"
            )
    return profile


def checked_shares(
    given: Mapping[str, object], levels: Mapping[str, str], place: str, may_omit_one: bool = False
) -> dict[str, float]:
    """By level, summing to exactly 1. Levels that nobody has are left out."""
    shares: dict[str, float] = {}
    for typed, share in given.items():
        if (level := _level(typed, levels, place)) in shares:
            raise InputError(f"{place}: the level {typed!r} appears twice.")
        if (number := code_number(share)) is None or not 0 <= number <= 1:
            raise InputError(
                f"{place}: the share of {typed!r} is {share}, but a share lies between 0 and 1."
            )
        shares[level] = number
    omitted, total = [level for level in levels if level not in shares], sum(shares.values())
    if may_omit_one and len(omitted) == 1 and total < 1:
        shares[omitted[0]], total = 1 - total, 1.0
    if abs(total - 1) > min(_ROUNDING * len(shares), _MOST_ROUNDING) + 1e-9:
        rest = (
            f" Add {listing(levels[level] for level in omitted)}." if total < 1 and omitted else ""
        )
        raise InputError(f"{place}: the shares sum to {total:g}, and must sum to 1.{rest}")
    return {level: share / total for level, share in sorted(shares.items()) if share > 0}


def _category(given: object, levels: Mapping[str, str], place: str) -> dict[str, float]:
    if isinstance(given, dict):
        return checked_shares(given, levels, place)
    if (code_number(given) or 0) % 1 and token(given) not in levels:
        raise InputError(
            f"{place}: this is a category, so give one level, or {{LEVEL: SHARE}} for each of "
            f"{listing(levels.values())}."
        )
    return {_level(given, levels, place): 1.0}


def _level(typed: object, levels: Mapping[str, str], place: str) -> str:
    """A level is named by its code, or else by its label."""
    spellings = (YES if typed else NO) if isinstance(typed, bool) else {token(typed)}
    found = [level for level in levels if level in spellings]
    found = found or [level for level, label in levels.items() if token(label) in spellings]
    if not found:
        raise InputError(
            f"{place}: the data have no level {str(typed)!r}. "
            f"{suggestion(str(typed), levels.values())}"
        )
    return found[0]


def _is_number(given: object) -> bool:
    values = given if isinstance(given, dict) else [given]
    return all(code_number(value) is not None or token(value) in YES | NO for value in values)


def _mean(given: object, labels: Mapping[str, str], place: str) -> float:
    """A number, a yes or no, a value label, or shares of these."""
    if isinstance(given, dict):
        shares = checked_shares(given, {token(typed): typed for typed in given}, place)
        return sum(share * _mean(value, labels, place) for value, share in shares.items())
    codes = {token(label): code for code, label in labels.items()}
    number = code_number(given)
    number = code_number(codes.get(token(given))) if number is None else number
    if number is None and token(given) not in YES | NO:
        raise InputError(f"{place}: the data hold numbers here, so give a mean, not {given!r}.")
    return float(token(given) in YES) if number is None else number
