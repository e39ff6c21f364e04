"""Means and differences in means under weights, clusters and strata. See docs/designs.md."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array


def numbered(labels: Array) -> Array:
    """Groups from 0, in order of appearance, so that their names change nothing."""
    return pd.factorize(labels)[0]


def kish_size(weights: Array) -> float:
    """The number of equally weighted rows that are as precise."""
    return float(weights.sum() ** 2 / (weights @ weights)) if len(weights) else 0.0


@dataclass(frozen=True)
class Design:
    """How one site's rows were drawn and assigned. Clusters and strata are numbered from 0."""

    weights: Array  # with mean 1
    clusters: Array | None = None
    strata: Array | None = None

    @classmethod
    def of(
        cls,
        rows: int,
        weights: Array | None = None,
        clusters: Array | None = None,
        strata: Array | None = None,
    ) -> Self:
        """Equal weights, clusters of one and a single stratum are the same as none."""
        clusters, strata = (None if own is None else numbered(own) for own in (clusters, strata))
        return cls(
            weights / weights.mean()
            if weights is not None and rows and np.ptp(weights)
            else np.ones(rows),
            clusters if clusters is not None and clusters.max(initial=-1) < rows - 1 else None,
            strata if strata is not None and strata.any() else None,
        )

    @cached_property
    def is_weighted(self) -> bool:
        return bool((self.weights != self.weights[:1]).any())

    @property
    def is_plain(self) -> bool:
        return self.clusters is None and self.strata is None and not self.is_weighted

    @property
    def units(self) -> Array:
        """Each row's independent unit: its cluster, or itself."""
        return np.arange(len(self.weights)) if self.clusters is None else self.clusters

    @property
    def blocks(self) -> Array:
        return np.zeros(len(self.weights), int) if self.strata is None else self.strata

    def treated_shares(self, treated: Array) -> Array:
        """For each row, the weighted share of its stratum that is treated."""
        blocks = self.blocks
        totals = np.bincount(blocks, self.weights)
        return (np.bincount(blocks, self.weights * treated) / totals)[blocks]

    def mean(self) -> Contrast:
        rows = len(self.weights)
        return Contrast(self, np.zeros(rows, int), self.weights / rows)

    def difference(self, treated: Array, chances: Array | float = 1.0) -> Contrast:
        """Treated less control within each stratum, which must hold both, averaged by weight.

        `chances` are the rows' probabilities of their own arms, if those vary within strata.
        """
        arms, blocks, weights = (~treated).astype(int), self.blocks, self.weights / chances
        cells = 2 * blocks + arms
        sizes = np.bincount(blocks, self.weights) / len(weights)
        return Contrast(self, arms, sizes[blocks] * weights / np.bincount(cells, weights)[cells])


@dataclass(frozen=True)
class Contrast:
    """The weighted mean of arm 0, less that of arm 1 if there is one.

    A cell is an arm within a stratum, and a part is a unit within a cell. With a part's share h
    of its cell's weight, and its weighted sum r of deviations from the cell's mean,

        variance = Σ_units (Σ_parts ± r / √(1 − h))².

    This is the CR2 estimator for a regression on the cells, and HC2 where each row is a unit.
    """

    design: Design
    arms: Array
    shares: Array  # summing to 1 in each arm

    def means(self, y: Array) -> Array:
        # Measured from the first row, a constant outcome is returned without rounding.
        return y[0] + np.bincount(self.arms, self.shares * (y - y[0]))

    def estimate(self, y: Array) -> float:
        means = self.means(y)
        return float(means[0] - means[1:].sum())

    @property
    def sizes(self) -> Array:
        """Each arm's effective size, as far as the weights decide it."""
        return 1 / np.bincount(self.arms, self.shares**2)

    @property
    def fewest_units(self) -> int:
        """In an arm. A variance needs two."""
        units = self.design.units
        return min(len(pd.unique(units[self.arms == arm])) for arm in range(self.arms.max() + 1))

    def variance(self, y: Array) -> float:
        parts = self._parts
        sums = np.bincount(parts.of_row, self.shares * (y - y[0]))
        residuals = sums - parts.leverages * np.bincount(parts.cells, sums)[parts.cells]
        return float((np.bincount(parts.units, parts.factors * residuals) ** 2).sum())

    def independent_variance(self, y: Array) -> float:
        """What the variance would be with the same weights, but no clusters or strata."""
        return Contrast(Design(self.design.weights), self.arms, self.shares).variance(y)

    def effective_size(self, y: Array) -> float:
        """The rows that a simple random sample would need for the same variance."""
        counts, deviations = np.bincount(self.arms), y - self.means(y)[self.arms]
        simple = (np.bincount(self.arms, self.shares * deviations**2) / (counts - 1)).sum()
        variance = self.variance(y)
        if simple > 0 and variance > 1e-12 * simple:
            return float(len(y) * simple / variance)
        return float(self.sizes.sum())

    @cached_property
    def freedom(self) -> float:
        """Bell and McCaffrey's: (tr Ω)² / tr Ω², if the rows are independent and equally noisy.

        Ω = D − AB' − BA' is the covariance of the units' terms in the variance. With a part's
        factor f and sum of squared shares q, and its cell's Q, the units × cells matrices are
        A = f h and B = f (q − h Q / 2), and the diagonal D sums f² q.
        """
        from scipy.sparse import csr_array

        parts = self._parts
        f, h, q = parts.factors, parts.leverages, np.bincount(parts.of_row, self.shares**2)
        a, b = f * h, f * (q - h * np.bincount(parts.cells, q)[parts.cells] / 2)
        diagonal, shared = np.bincount(parts.units, f**2 * q), np.bincount(parts.units, a * b)
        A, B = (csr_array((values, (parts.units, parts.cells))) for values in (a, b))
        cross = A.T @ B
        squares = diagonal @ (diagonal - 4 * shared)
        squares += 2 * ((A.T @ A) * (B.T @ B)).sum() + 2 * (cross * cross.T).sum()
        return float((diagonal - 2 * shared).sum() ** 2 / squares)

    @cached_property
    def _parts(self) -> _Parts:
        blocks, units = self._with_thin_strata_pooled()
        cells = 2 * blocks + self.arms
        count = cells.max() + 1
        of_row, keys = pd.factorize(units * count + cells)
        units, cells = np.divmod(keys, count)
        totals = np.bincount(of_row, self.shares)
        leverages = totals / np.bincount(cells, totals)[cells]
        factors = (1 - 2 * (cells % 2)) / np.sqrt(np.maximum(1 - leverages, 1e-12))
        return _Parts(of_row, units, cells, leverages, factors)

    def _with_thin_strata_pooled(self) -> tuple[Array, Array]:
        """A stratum with one unit in an arm, such as a matched pair, has no variance of its own.

        Such strata become the units of one new stratum. A lone one joins the smallest other.
        """
        blocks, units = self.design.blocks, self.design.units
        if not blocks.any():
            return blocks, units
        by_cell = pd.Series(units).groupby([blocks, self.arms]).nunique()
        thin = (by_cell.groupby(level=0).min() < 2).to_numpy(copy=True)
        is_nested = pd.Series(blocks).groupby(units).nunique().max() == 1
        if thin.sum() > 1 and is_nested:
            units = np.where(thin[blocks], units.max() + 1 + blocks, units)
        elif thin.any():
            thin[np.where(thin, np.inf, np.bincount(blocks, self.shares)).argmin()] = True
        pooled = np.where(thin[blocks], len(thin), blocks)
        if pd.Series(units).groupby([pooled, self.arms]).nunique().min() < 2:
            return 0 * blocks, self.design.units
        return pooled, units


@dataclass(frozen=True)
class _Parts:
    of_row: Array
    units: Array  # these four are by part
    cells: Array
    leverages: Array
    factors: Array
