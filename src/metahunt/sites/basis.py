"""The one small basis on which every site summarises how its scores follow the covariates.

Its columns come in order of priority: each covariate or level, then cosines of each continuous
covariate's rank, and products of pairs. It depends on no outcome.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import CURVE, LINEAR, PRODUCT, Grid, Terms
from metahunt.sites.features import filled
from metahunt.sites.grid import SharedGrid

MAX_COLUMNS = 120
_MAX_NUMBERS = 2e7  # in all sites' covariances of one hypothesis: 160 MB
_MAX_LEVELS = 24  # of one category; its rarer levels share what is left
_MAX_ORDER = 8
_BEFORE_PRODUCTS = 3  # curves up to this order come before the products
_KNOTS = 64
_MOSTLY_PURE = 0.5  # of the weight at exactly 0 or 1
_REFERENCE_POINTS = 2000
_FAR = 4.0  # standard deviations; beyond, a value counts by its logarithm


@dataclass(frozen=True)
class _Variable:
    """A numeric covariate, or one level of a category."""

    covariate: str
    level: str | None
    centre: float
    scale: float
    share: float  # of the reference population, for a level
    knots: Array | None = None  # values of a covariate that has more than two
    ranks: Array | None = None

    @property
    def name(self) -> str:
        return self.covariate if self.level is None else f"{self.covariate}={self.level}"

    def numbers(self, values: pd.Series) -> Array:
        """A missing value counts as the centre."""
        if self.level is None:
            return values.to_numpy(float, na_value=self.centre)
        cells = values.to_numpy(object, na_value=None)
        return np.where(pd.isna(cells), self.centre, cells == self.level)

    def line(self, numbers: Array) -> Array:
        z = (numbers - self.centre) / self.scale
        return np.clip(z, -_FAR, _FAR) * (1 + np.log(np.maximum(np.abs(z) / _FAR, 1)))

    def waves(self, numbers: Array, orders: Array) -> Array:
        assert self.knots is not None and self.ranks is not None
        ranks = np.interp(numbers, self.knots, self.ranks)
        return np.sqrt(2) * np.cos(np.pi * ranks[:, None] * orders)


class Basis:
    """Defined by weighted reference rows: the shared grid. With many `sites`, it is smaller."""

    def __init__(
        self,
        rows: pd.DataFrame,
        weights: Array | None = None,
        sites: int = 1,
    ) -> None:
        weights = np.ones(len(rows)) if weights is None else weights
        weights = weights / weights.sum()
        room = min(MAX_COLUMNS, int(np.sqrt(_MAX_NUMBERS / sites)))
        self._variables = [
            variable
            for name in list(rows)[:room]
            for variable in _variables(str(name), rows[name], weights)
        ][:room]
        kinds, first, second, orders = np.array(self._plan()[:room], int).reshape(-1, 4).T
        self.terms = Terms(kinds, np.column_stack([first, second]), orders)
        # A curve keeps only what its straight line lacks, so that the two do not compete.
        self._straight = np.zeros(len(kinds))
        raw = self._columns(rows, len(rows))
        line = raw[:, first] - weights @ raw[:, first]
        slopes = weights @ (raw * line) / np.maximum(weights @ line**2, 1e-12)
        self._straight = np.where(kinds == CURVE, slopes, 0)

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def names(self) -> list[str]:
        """Such as "age", "sex=f", "age~2" for a curve and "age*sex=f" for a product."""
        own = [variable.name for variable in self._variables]
        return [
            {LINEAR: own[a], CURVE: f"{own[a]}~{order}", PRODUCT: f"{own[a]}*{own[b]}"}[kind]
            for kind, (a, b), order in zip(
                self.terms.kinds, self.terms.parents, self.terms.orders, strict=True
            )
        ]

    def involving(self, covariate: str) -> Array:
        """A mask of the terms that are made from it."""
        own = np.array([variable.covariate == covariate for variable in self._variables], bool)
        return own[self.terms.parents[:, 0]] | own[self.terms.parents[:, 1]]

    def at_site(self, rows: pd.DataFrame) -> tuple[Array, Array]:
        """The columns whose covariates the site has at all, and their values, with gaps filled."""
        own = {variable.covariate: rows[variable.covariate] for variable in self._variables}
        if gappy := [name for name, values in own.items() if values.hasnans]:
            own |= dict(filled(rows[gappy]))
        has = np.array(
            [v.covariate not in gappy or not own[v.covariate].hasnans for v in self._variables],
            bool,
        )
        columns = np.flatnonzero(has[self.terms.parents].all(axis=1))
        matrix = self._columns(own, len(rows))
        return columns, matrix if has.all() else matrix[:, columns]

    def on_grid(self, points: pd.DataFrame, weights: Array) -> Grid:
        """A missing value counts as the reference mean."""
        return Grid(self._columns(points, len(points)), weights / weights.sum(), self.terms)

    def _columns(self, rows: pd.DataFrame | dict[str, pd.Series], count: int) -> Array:
        terms, matrix = self.terms, np.empty((count, len(self.terms)), order="F")
        first, second = terms.parents.T
        for index, variable in enumerate(self._variables):
            numbers = variable.numbers(rows[variable.covariate])
            matrix[:, index] = line = variable.line(numbers)
            if (curves := (terms.kinds == CURVE) & (first == index)).any():
                waves = variable.waves(numbers, terms.orders[curves])
                matrix[:, curves] = waves - line[:, None] * self._straight[curves]
        products = terms.kinds == PRODUCT
        matrix[:, products] = matrix[:, first[products]] * matrix[:, second[products]]
        return matrix

    def _plan(self) -> list[tuple[int, int, int, int]]:
        """Each term's kind, two parents and order, with the most useful first."""
        variables = self._variables
        curves = [
            (CURVE, a, a, order)
            for order in range(1, _MAX_ORDER + 1)
            for a, variable in enumerate(variables)
            if variable.knots is not None and order < len(variable.knots)
        ]
        pairs = [
            (a, b)
            for a, b in combinations_with_replacement(range(len(variables)), 2)
            if variables[a].covariate != variables[b].covariate or variables[a].knots is not None
        ]
        pairs.sort(key=lambda pair: (-variables[pair[0]].share * variables[pair[1]].share, pair[1]))
        return [
            *((LINEAR, a, a, 1) for a in range(len(variables))),
            *(curve for curve in curves if curve[3] <= _BEFORE_PRODUCTS),
            *((PRODUCT, a, b, 1) for a, b in pairs),
            *(curve for curve in curves if curve[3] > _BEFORE_PRODUCTS),
        ]


class SharedBasis:
    """The basis for each list of covariates, which sites and the analysis both get from the grid.

    A large grid is stood for by a systematic sample, the `reference`.
    """

    def __init__(self, grid: SharedGrid, sites: int = 1) -> None:
        self.points, self._sites = grid.points, sites
        self._weights = grid.overall_weights()
        if len(self._weights) > _REFERENCE_POINTS:
            marks = (np.arange(_REFERENCE_POINTS) + 0.5) / _REFERENCE_POINTS
            drawn = self._weights.cumsum().searchsorted(marks)
            self._weights = np.bincount(drawn, minlength=len(self._weights)) / _REFERENCE_POINTS
        self.reference = np.flatnonzero(self._weights)
        self._bases: dict[tuple[str, ...], Basis] = {}

    def of(self, covariates: Sequence[str]) -> Basis:
        if (key := tuple(covariates)) not in self._bases:
            rows = self.points[list(key)].iloc[self.reference]
            self._bases[key] = Basis(rows, self._weights[self.reference], self._sites)
        return self._bases[key]

    def on_grid(self, covariates: Sequence[str], points: Array) -> Grid:
        """At some of the grid's points, which must include the reference."""
        return self.of(covariates).on_grid(self.points.iloc[points], self._weights[points])


def _variables(name: str, values: pd.Series, weights: Array) -> list[_Variable]:
    present = values.notna().to_numpy()
    if not present.any():
        return []
    shares = pd.Series(weights[present]).groupby(values[present].to_numpy()).sum()
    shares /= shares.sum()
    if not pd.api.types.is_numeric_dtype(values):
        shares = shares.round(12).sort_values(ascending=False, kind="stable")
        # One indicator says all there is about two levels. Levels keep the scale of an even split,
        # so that a rare one is expected to differ from the rest by as much as a common one.
        chosen = shares.iloc[1:] if len(shares) == 2 else shares.iloc[:_MAX_LEVELS]
        return [
            _Variable(name, str(level), share, 0.5, 1.0 if len(shares) == 2 else share)
            for level, share in chosen.items()
        ]
    points, mass = shares.index.to_numpy(float), shares.to_numpy()
    centre = float(mass @ points)
    # A private grid's points are cell means, among which a 0/1 covariate also takes values between.
    yes_no = (points[0], points[-1]) == (0, 1) and mass[0] + mass[-1] >= _MOSTLY_PURE
    if len(points) <= 2 or yes_no:
        # Where the reference has one value, only its size hints at the unit.
        scale = np.ptp(points) / 2 if len(points) > 1 else max(abs(centre), 1) / 2
        return [_Variable(name, None, centre, scale, 1.0)]
    ranks = mass.cumsum() - mass / 2
    kept = np.unique(np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], _KNOTS)))
    scale = float(np.sqrt(mass @ (points - centre) ** 2))
    return [_Variable(name, None, centre, scale, 1.0, points[kept], ranks[kept])]
