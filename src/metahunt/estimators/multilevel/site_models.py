"""What the sites' own models add: structure beyond the basis, and sites that sent no moments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import Grid

_RIDGE = 1e-4
_DOUBT = 1.5  # × the noise, taken off the pooled remainder's square before it counts


@dataclass(frozen=True)
class Curve:
    """A function at some points: coefficients on the basis, and what lies beyond it."""

    coefficients: Array
    offset: Array
    rough: Array  # the variance of what is still missing, by point


class SiteModels:
    """Each site's function, less its mean, as coefficients on the basis and a remainder."""

    def __init__(self, values: Sequence[Array], sizes: Array, grid: Grid) -> None:
        self.grid, self.sizes = grid, sizes
        self._remainders = np.array(values, dtype=float)
        reference = np.flatnonzero(grid.weights)
        weights, centred = grid.weights[reference], grid.columns - grid.means
        self.averages = self._remainders[:, reference] @ weights
        self._remainders -= self.averages[:, None]
        self._coefficients = np.linalg.solve(
            grid.covariance + _RIDGE * np.eye(len(grid.terms)),
            centred[reference].T @ (self._remainders[:, reference] * weights).T,
        ).T
        self._remainders -= self._coefficients @ centred.T
        self._rooted = self._remainders[:, reference] * np.sqrt(weights)

    def with_remainder(self, curve: Curve, used: Array, points: Array) -> Curve:
        """Add the sites' mean remainder, shrunk by how far they disagree about it."""
        if len(used) < 2:
            return curve
        # Between equal weights and weights by size, since sites also differ for real.
        shares = np.sqrt(self.sizes[used]) / np.sqrt(self.sizes[used]).sum()
        pooled = shares @ self._rooted[used]
        scatter = ((self._rooted[used] - pooled) ** 2).sum(axis=1)
        signal = pooled @ pooled - _DOUBT * shares**2 @ scatter / (1 - shares @ shares)
        if signal <= 0:
            return curve
        offset = signal / (pooled @ pooled) * shares @ self._remainders[np.ix_(used, points)]
        # Forests shrink, so as much again may be missing.
        return Curve(curve.coefficients, offset, curve.rough + signal + offset**2)

    def blended(self, curve: Curve, error: float, rows: float, used: Array, points: Array) -> Curve:
        """Move towards the mean shape of the sites `used`, which sent nothing unshrunk.

        `curve` rests on `rows` people, and would have the mean squared `error` if not shrunk. The
        sites' bias is taken to be their shape's own size, or its distance from the curve.
        """
        grid, their_rows = self.grid, self.sizes[used].sum()
        shares = self.sizes[used] / their_rows
        coefficients = shares @ self._coefficients[used]
        gaps = np.array([coefficients, coefficients - curve.coefficients])
        bias = ((gaps @ grid.covariance) * gaps).sum(axis=1).max()
        weight = min(error / (error + bias), their_rows / (their_rows + rows)) if rows else 1.0
        remainders = self._remainders[np.ix_(used, points)]
        shapes = remainders + self._coefficients[used] @ (grid.columns[points] - grid.means).T
        return Curve(
            curve.coefficients + weight * gaps[1],
            curve.offset + weight * (shares @ remainders - curve.offset),
            curve.rough + weight * shares @ shapes**2,
        )
