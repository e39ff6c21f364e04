"""The distribution of one target's true function, and of any linear summary of it.

    f(x) = offset(x) + (1, φ(x))' (coefficients + mixing z) + rough(x)

Within each component of a mixture, the factors z are normal. `rough` is what the basis cannot
express; it is independent between points, and leaves the target's average alone.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import brentq
from scipy.special import ndtr

from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import UNBOUNDED, Grid, Summary
from metahunt.estimators.multilevel.heterogeneity import normalised
from metahunt.estimators.multilevel.mixture import Mixture
from metahunt.estimators.multilevel.noise import Noise

EXPECTED, OWN = 0, 1  # the factors for the level that covariates predict, and the site's deviation


@dataclass(frozen=True)
class Predictive:
    grid: Grid
    columns: Array  # the basis at the target's points
    point_weights: Array
    centre: Array  # the basis' means at the target
    coefficients: Array  # 1 + terms
    offset: Array  # by point
    rough: Array  # its variance, by point
    mixing: Array  # (1 + terms) × factors
    weights: Array  # components
    means: Array  # components × factors
    variances: Array  # before any observation, when the factors are independent
    learned: Array  # components × factors × k: observations took learned learned' off that
    noise: Noise
    bounds: tuple[float, float] = UNBOUNDED

    def average(self) -> Mixture:
        """The true function's average over the target's people."""
        row, offset = np.append(1, self.centre), self.point_weights @ self.offset
        return self._mixture(row, offset, 0, self.bounds)

    def study(self, size: float | None = None) -> Mixture:
        """What a study of `size` people there would estimate; by default, one of median size."""
        return self.average().with_noise(self.noise.variances(size))

    def function(self) -> Mixture:
        """The true function at each of the target's points."""
        return self._mixture(self._rows, self.offset + self._inwards, self.rough, self.bounds)

    def values(self) -> Array:
        """The mean of `function`, at less cost."""
        return np.clip(self._unbounded_values + self._inwards, *self.bounds)

    def linear(self, combinations: Array) -> Mixture:
        """Each row of `combinations` weighs the target's points: a subgroup, or a contrast.

        Bounds apply only if every row is an average.
        """
        totals = combinations.sum(axis=1)
        rows = np.column_stack([totals, combinations @ self.columns])
        rough = (combinations - totals[:, None] * self.point_weights) ** 2 @ self.rough
        averages = np.allclose(totals, 1) and combinations.min() >= 0
        bounds = self.bounds if averages else UNBOUNDED
        return self._mixture(rows, combinations @ (self.offset + self._inwards), rough, bounds)

    def slopes(self, rows: Array) -> Mixture:
        """Each row weighs the coefficients of the basis' terms."""
        return self._mixture(np.insert(rows, 0, 0, axis=-1), 0, 0, UNBOUNDED)

    def with_shape(self, values: Array) -> Predictive:
        """With the same average and uncertainty, about a function of another shape."""
        change = values - self._unbounded_values
        return replace(self, offset=self.offset + change - self.point_weights @ change)

    def given(self, pilot: Summary) -> Predictive:
        """After a pilot at the target. Its moments, if it has any, also update the shape."""
        rows = np.append(1, self.centre)[None]
        values = np.array([pilot.estimate - self.point_weights @ self.offset])
        noise = np.array([self.noise.of_pilot(pilot.variance, pilot.size)])
        if pilot.moments is not None and len(pilot.moments.columns) and self.noise.residual > 0:
            moments = self.grid.completed(pilot.moments)
            # Along each principal direction of its covariates, the pilot measures one slope.
            spectrum, directions = np.linalg.eigh(moments.covariance)
            spectrum, directions = spectrum[spectrum > 1e-8], directions[:, spectrum > 1e-8].T
            rows = block_diag(1.0, directions)
            rows[0, 1:] = moments.means
            values = np.append(values, directions @ moments.cross / spectrum)
            noise = np.append(noise, self.noise.residual / (moments.size * spectrum))
        return self.observe(rows @ self.mixing, values - rows @ self.coefficients, noise)

    def observe(self, rows: Array, values: Array, noise: Array) -> Predictive:
        """Condition on `rows` z + independent noise = `values`. `noise` may vary by component."""
        noise = np.broadcast_to(noise, (len(self.weights), len(rows)))
        towards = self.variances[:, :, None] * rows.T - self.learned @ (rows @ self.learned).mT
        root = np.linalg.cholesky(rows @ towards + noise[:, :, None] * np.eye(len(rows)))
        surprise = np.linalg.solve(root, (values - self.means @ rows.T)[:, :, None])
        gain = np.linalg.solve(root, towards.mT).mT
        logs = -0.5 * (surprise**2).sum(axis=(1, 2)) - np.log(root.diagonal(0, 1, 2)).sum(axis=1)
        return replace(
            self,
            weights=normalised(np.log(self.weights + 1e-300) + logs)[0],
            means=self.means + (gain @ surprise)[:, :, 0],
            learned=np.concatenate([self.learned, gain], axis=2),
        )

    @property
    def _rows(self) -> Array:
        return np.column_stack([np.ones(len(self.columns)), self.columns])

    @cached_property
    def _unbounded_values(self) -> Array:
        factors = self.weights @ self.means
        return self.offset + self._rows @ (self.coefficients + self.mixing @ factors)

    @cached_property
    def _inwards(self) -> Array:
        """What to add to each point, to bring it within the bounds and keep the average."""
        values = self._unbounded_values
        if np.isinf(self.bounds).any():
            return np.zeros(len(values))
        variances = self._mixture(self._rows, 0, self.rough, UNBOUNDED).variances
        # The harmonic mean, so that a heavy tail does not flatten the function.
        deviations = (self.weights @ (1 / (variances + 1e-30))) ** -0.5
        return _within(values, deviations, self.point_weights, *self.bounds) - values

    def _mixture(
        self, rows: Array, offset: Array | float, rough: Array | float, bounds: tuple[float, float]
    ) -> Mixture:
        """Of `rows` (1, φ) coefficients, where `rows` is one row or several."""
        offset, rows = offset + rows @ self.coefficients, rows @ self.mixing
        variances = self.variances @ rows.T**2
        if self.learned.size:
            variances -= np.array([((rows @ own) ** 2).sum(axis=-1) for own in self.learned])
        return Mixture(
            self.weights, self.means @ rows.T + offset, np.maximum(variances, 0) + rough, bounds
        )


def _within(values: Array, deviations: Array, weights: Array, lower: float, upper: float) -> Array:
    """The means of normals cut at the bounds, all moved alike so that their average is kept."""
    average = weights @ values
    if not lower < average < upper:
        return np.full(len(values), np.clip(average, lower, upper))

    def excess(distance: Array) -> Array:
        z = distance / deviations
        return distance * ndtr(z) + deviations * np.exp(-0.5 * z**2) / np.sqrt(2 * np.pi)

    def cut(shift: float) -> Array:
        return lower + excess(values + shift - lower) - excess(values + shift - upper)

    reach = upper - lower + np.ptp(values) + 40 * deviations.max()
    return cut(brentq(lambda shift: weights @ cut(shift) - average, -reach, reach, xtol=1e-14))
