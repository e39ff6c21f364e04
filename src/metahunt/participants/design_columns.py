"""The columns that say how a hypothesis was sampled, assigned and followed up."""

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, listing
from metahunt.participants.column import Column
from metahunt.participants.numerals import counted
from metahunt.participants.values import numbers_of
from metahunt.study.sections import Hypothesis

ROLES = {"w": "weights", "c": "cluster", "s": "strata", "e": "event"}
_WITHOUT = {
    "w": "everyone counts equally",
    "c": "people count as independent",
    "s": "everyone is in one stratum",
}


def weights_of(column: Column) -> Array:
    weights = numbers_of(column)
    _refuse(column, weights < 0, "a weight cannot be negative")
    return weights


def groups_of(column: Column) -> Array:
    """Numbered in the order of their names, so that the order of the rows changes nothing."""
    codes, names = column.distinct()
    ranks = np.append(np.unique(np.array(names, dtype=object), return_inverse=True)[1], np.nan)
    return np.where(column.gaps(), np.nan, ranks[codes])


def events_of(column: Column) -> Array:
    events = numbers_of(column)
    _refuse(column, _is_not_yes_no(events), "an event is 1, or 0 if the time is censored", True)
    return events


READERS = {"w": weights_of, "c": groups_of, "s": groups_of, "e": events_of}


def check_outcome(
    column: Column, y: Array, hypothesis: Hypothesis, key: str, is_whole: bool
) -> None:
    """That it suits the hypothesis's scale or horizon. One site alone may end early."""
    if hypothesis.event:
        _refuse(column, y < 0, "a time to an event cannot be negative")
        longest = np.nanmax(y, initial=0)
        if is_whole and 0 < longest < (hypothesis.horizon or 0):
            raise InputError(
                f"{key}.horizon is {hypothesis.horizon:g}, but the longest follow-up in "
                f"{column.name!r} is {longest:g}. Choose an earlier horizon, in the same unit."
            )
    elif hypothesis.scale == "odds_ratio":
        _refuse(column, _is_not_yes_no(y), f"{key}.scale odds_ratio needs 0 or 1", True)
    elif hypothesis.scale == "ratio":
        _refuse(column, y < 0, f"{key}.scale ratio needs a yes/no outcome or a count")
        if set(pd.unique(y[~np.isnan(y)])) == {1, 2}:  # a ratio of mean codes is not one of risks
            _refuse(column, y == 2, f"{key}.scale ratio needs yes and no as 1 and 0", True)


def complete(own: dict[str, Array], sites: Array, hypothesis: Hypothesis, name: str) -> list[str]:
    """Marks in `own` the rows that the design leaves out, and returns notes on them.

    A site that has no weights, clusters or strata at all was run without them.
    """
    notes: list[str] = []
    used = ~np.isnan(own["y"]) & ~np.isnan(own.get("t", own["y"]))
    for role in [role for role in ROLES if role in own]:
        column, known = getattr(hypothesis, ROLES[role]), ~np.isnan(own[role])
        lacking = ~pd.Series(known).groupby(sites).transform("any").to_numpy()
        if role in _WITHOUT and (lacking & used).any():
            if not known.any() and len(pd.unique(sites)) > 1:
                raise InputError(f"{ROLES[role]}: the column {column!r} has no values for {name}.")
            own[role] = np.where(
                lacking, -1 - np.arange(len(used)) if role == "c" else 1, own[role]
            )
            where = listing(pd.unique(sites[lacking & used]))
            notes.append(f"{column} is empty at {where}, so {_WITHOUT[role]} there.")
        if role == "w":
            own[role] = np.where(own[role] > 0, own[role], np.nan)
        if (lost := used & np.isnan(own[role])).any():
            gap = "is 0 or missing" if role == "w" else "is missing"
            notes.append(f"{name} leaves out {counted(lost.sum(), 'row')} in which {column} {gap}.")
            used &= ~lost
    if "s" in own:
        notes += _check_strata(own, used, sites, hypothesis, name)
    return notes


def _check_strata(
    own: dict[str, Array], used: Array, sites: Array, hypothesis: Hypothesis, name: str
) -> list[str]:
    rows = pd.DataFrame(own).assign(site=sites)[used]
    notes = []
    if "c" in own and (rows.groupby(["site", "c"])["s"].nunique() > 1).any():
        notes.append(
            f"Some values of {hypothesis.cluster} occur in several strata of a site, and each is "
            "taken as one cluster. If clusters are numbered within strata, give each its own name."
        )
    if "t" in own:
        arms = rows.groupby(["site", "s"])["t"].transform("nunique")
        # A site with a single arm is excluded, with that as its reason.
        alone = rows.index[(arms < 2) & (rows.groupby("site")["t"].transform("nunique") > 1)]
        if len(alone):
            own["s"] = np.where(np.isin(np.arange(len(used)), alone), np.nan, own["s"])
            notes.append(
                f"{name} leaves out {counted(len(alone), 'row')} in strata of {hypothesis.strata} "
                "that have only one arm, and so no comparison. To keep them, merge strata."
            )
    return notes


def _is_not_yes_no(values: Array) -> Array:
    return ~(np.isin(values, [0, 1]) | np.isnan(values))


def _refuse(column: Column, bad: Array, rule: str, recode: bool = False) -> None:
    if bad.any():
        remedy = f"Recode it under columns.{column.name}.groups" if recode else "Correct it"
        raise InputError(
            f"{column.place(bad)}: {rule}, but this is {column.first(bad)}. {remedy}, or declare "
            "it in data.missing."
        )
