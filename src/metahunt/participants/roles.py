"""Which role each column of a file plays, where its name and its values together can tell."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.participants import column_names as named
from metahunt.participants.column import Column
from metahunt.participants.site_names import MAX_SITES
from metahunt.participants.values import MAX_LEVELS, is_numeric, numbers_of

_MOST_ARMS = 6
_PREDICTED_LEVEL = 0.01  # a true covariate fails this once in 100, and is then listed, not lost
_TESTED_ROWS = 50_000  # more would only find differences too small to matter


@dataclass(frozen=True)
class Variable:
    codes: Array  # each row's position among the distinct values, or -1
    count: int  # of distinct values
    numbers: Array | None  # None unless it holds numbers

    @classmethod
    def of(cls, column: Column) -> Variable:
        try:
            numbers = numbers_of(column) if is_numeric(column) else None
        except InputError:  # `check` names the cell, if the column is used
            numbers = column.numbers
        if numbers is None:
            codes, values = column.distinct()
            return cls(codes, len(values), None)
        codes, distinct = pd.factorize(numbers)
        return cls(codes, len(distinct), numbers)

    @property
    def is_discrete(self) -> bool:
        return self.numbers is None or not np.nansum(self.numbers % 1)

    def is_constant_within(self, groups: Variable) -> bool:
        known = (self.codes >= 0) & (groups.codes >= 0)
        one_of_each = np.zeros(groups.count, int)
        one_of_each[groups.codes[known]] = self.codes[known]
        return bool(known.any() and (one_of_each[groups.codes[known]] == self.codes[known]).all())


@dataclass
class Roles:
    """An empty role is open, and `candidates` lists the columns that could fill it."""

    site: str | None = None
    hypotheses: dict[str, str | None] = field(default_factory=dict)  # each outcome's treatment
    treatment: str | None = None  # if there is one for all
    covariates: list[str] = field(default_factory=list)
    site_covariates: list[str] = field(default_factory=list)
    follow_the_arm: list[str] = field(default_factory=list)
    candidates: dict[str, list[str]] = field(default_factory=dict)


def guess_roles(
    variables: dict[str, Variable], site: str | None, treatment: str | None, outcomes: list[str]
) -> Roles:
    """`site`, `treatment` and `outcomes` are what the user has said."""
    free = {
        name: own
        for name, own in variables.items()
        if own.count > 1 and name not in (site, treatment, *outcomes)
    }
    roles = Roles(site)
    if site is None:
        roles.site, roles.candidates["site"] = _guess_site(free)
    sites = variables[roles.site] if roles.site else None
    free = {
        name: own
        for name, own in free.items()
        if name != roles.site and not _is_identifier(name, own)
        if own.numbers is not None or own.count <= MAX_LEVELS
    }
    few = [name for name, own in free.items() if own.count <= _MOST_ARMS]
    arms = [name for name in few if named.names_treatment(name)]
    constant = [name for name, own in free.items() if sites and own.is_constant_within(sites)]
    varying = [name for name in free if name not in constant and name not in arms]
    measured = [name for name in varying if free[name].numbers is not None]

    usable = [name for name in arms if name not in constant]
    roles.treatment = treatment or (usable[0] if len(usable) == 1 else None)
    paired = {
        outcome: arm
        for arm in usable
        for outcome in outcomes or measured
        if not treatment and named.topic(arm) and named.topic(arm) == named.topic(outcome)
    }
    outcomes = outcomes or [n for n in measured if n in paired or named.names_outcome(n)]
    roles.hypotheses = {name: paired.get(name, roles.treatment) for name in outcomes}

    rest = [name for name in varying if name not in outcomes]
    assigned = [variables[name] for name in ([treatment] if treatment else usable)]
    roles.follow_the_arm = [
        name for name in rest if any(_predicts(arm, free[name], sites) for arm in assigned)
    ]
    rest = [name for name in rest if name not in roles.follow_the_arm]
    roles.covariates = [name for name in rest if named.names_background(name)]
    roles.site_covariates = [
        name
        for name in constant
        if name not in arms and not named.names_outcome(name)
        # Another name for the site says nothing about a new one.
        if sites and (free[name].numbers is not None or free[name].count < sites.count)
    ]
    undecided = [name for name in varying if name not in (*outcomes, *roles.covariates)]
    roles.candidates |= {
        "covariates": [name for name in rest if name not in roles.covariates],
        "treatment": usable or [name for name in [*undecided, *arms] if name in few],
        "outcome": [n for n in undecided if n in measured and not named.names_background(n)],
    }
    return roles


def _is_identifier(name: str, variable: Variable) -> bool:
    rows = int((variable.codes >= 0).sum())
    is_serial = variable.count == rows > MAX_LEVELS and variable.is_discrete
    is_clear = named.names_outcome(name) or named.names_treatment(name)
    return not is_clear and (is_serial or named.names_identifier(name) or named.names_site(name))


def _guess_site(variables: dict[str, Variable]) -> tuple[str | None, list[str]]:
    """The site's column, if only one can be it, and the candidates."""
    possible = {
        name: own
        for name, own in variables.items()
        if 3 <= own.count <= min(len(own.codes) / 4, MAX_SITES) and own.is_discrete
    }

    def has_traits(name: str) -> bool:
        """Where a study ran, other columns are constant, or the rows stand together."""
        own = possible[name]
        others = (other for other in variables.values() if other is not own)
        return int(np.count_nonzero(np.diff(own.codes))) < own.count or any(
            other.is_constant_within(own) for other in others
        )

    best = [name for name in possible if named.names_site(name)]
    best = best or [name for name in possible if named.names_place(name) and has_traits(name)]
    # A site's number and its name are the same thing twice.
    if best and all(
        possible[name].count == possible[best[0]].count
        and possible[name].is_constant_within(possible[best[0]])
        for name in best
    ):
        return max(best, key=lambda name: possible[name].numbers is None), []
    return None, sorted(
        possible, key=lambda name: (name not in best, not named.mentions_place(name))
    )


def _predicts(arm: Variable, variable: Variable, sites: Variable | None) -> bool:
    """Whether the variable differs between arms within sites, by more than chance allows.

    With A and X orthonormal bases of the arms' and the variable's columns, centred by site,
    (rows − sites) ‖AᵀX‖² is about χ² with rank(A) rank(X) degrees of freedom.
    """
    site = np.zeros(len(arm.codes), int) if sites is None else sites.codes
    rows = np.flatnonzero((arm.codes >= 0) & (variable.codes >= 0) & (site >= 0))
    rows = rows[:: len(rows) // _TESTED_ROWS + 1]
    if not len(rows):
        return False
    if variable.numbers is None or variable.count <= _MOST_ARMS:
        values = pd.get_dummies(variable.codes[rows], dtype=float)
    else:
        values = pd.DataFrame(variable.numbers[rows]).rank(pct=True)  # so outliers cannot hide it
    arms = pd.get_dummies(arm.codes[rows], dtype=float)
    first, second = (_basis_within(table, site[rows]) for table in (arms, values))
    freedom = first.shape[1] * second.shape[1]
    statistic = (len(rows) - len(np.unique(site[rows]))) * np.sum((first.T @ second) ** 2)
    return freedom > 0 and bool(chdtrc(freedom, statistic) < _PREDICTED_LEVEL)


def _basis_within(table: pd.DataFrame, site: Array) -> Array:
    centred = (table - table.groupby(site).transform("mean")).to_numpy()
    vectors, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    return np.asarray(vectors[:, sizes > 1e-8])
