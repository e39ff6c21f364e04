"""The distribution of one target's true function, and of any linear summary of it.

    f(x) = offset(x) + (1, φ(x))' (coefficients + mixing z) + rough(x)

Within each component of a mixture, the factors z are normal. `rough` is what the basis cannot
express; it is independent between points, and leaves the target's average alone.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtr, ndtri

from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import Grid, Summary
from metahunt.estimators.multilevel.heterogeneity import normalised
from metahunt.estimators.multilevel.noise import Noise

EXPECTED, OWN = 0, 1  # the factors for the level that covariates predict, and the site's deviation
UNBOUNDED = (-np.inf, np.inf)
_STEPS = 60


@dataclass(frozen=True)
class Mixture:
    """Mixtures of normals with shared weights. What lies beyond `bounds` counts as at the bound."""

    weights: Array  # components
    means: Array  # components, or components × quantities
    variances: Array
    bounds: tuple[float, float] = UNBOUNDED

    @property
    def mean(self) -> Array:
        return np.clip(self.weights @ self.means, *self.bounds)

    @property
    def variance(self) -> Array:
        return self.weights @ (self.variances + (self.means - self.weights @ self.means) ** 2)

    def above(self, threshold: float | Array) -> Array:
        """The probability of exceeding `threshold`."""
        chance = self.weights @ ndtr((self.means - threshold) / self._deviations)
        return np.where(threshold < self.bounds[0], 1, chance * (threshold < self.bounds[1]))

    def quantile(self, level: float) -> Array:
        """By Newton's method, with bisection wherever a step leaves the bracket."""
        deviations = self._deviations
        each = self.means + ndtri(level) * deviations
        lower, upper, point = each.min(axis=0), each.max(axis=0), self.weights @ each
        for _ in range(_STEPS):
            z = (point - self.means) / deviations
            excess = self.weights @ ndtr(z) - level
            if np.all((np.abs(excess) < 1e-11) | (upper - lower <= 1e-14 * np.abs(point))):
                break
            lower, upper = np.where(excess < 0, point, lower), np.where(excess > 0, point, upper)
            density = self.weights @ (np.exp(-0.5 * z**2) / deviations) / np.sqrt(2 * np.pi)
            step = point - excess / np.maximum(density, 1e-200)
            point = np.where((lower <= step) & (step <= upper), step, (lower + upper) / 2)
        return np.clip(point, *self.bounds)

    def interval(self, alpha: float = 0.05) -> tuple[Array, Array]:
        return self.quantile(alpha / 2), self.quantile(1 - alpha / 2)

    def with_noise(self, variances: float | Array) -> "Mixture":
        """With independent noise added, whose variance is any of `variances`, equally likely."""
        noise = np.atleast_1d(variances)
        return Mixture(
            np.tile(self.weights / len(noise), len(noise)),
            np.concatenate([self.means] * len(noise)),
            np.concatenate([self.variances + variance for variance in noise]),
            self.bounds,
        )

    @property
    def _deviations(self) -> Array:
        return np.sqrt(np.maximum(self.variances, 1e-200))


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
        rows = np.column_stack([np.ones(len(self.columns)), self.columns])
        return self._mixture(rows, self.offset, self.rough, self.bounds)

    def values(self) -> Array:
        """The mean of `function`, at less cost."""
        coefficients = self.coefficients + self.mixing @ (self.weights @ self.means)
        return np.clip(
            self.offset + coefficients[0] + self.columns @ coefficients[1:], *self.bounds
        )

    def linear(self, combinations: Array) -> Mixture:
        """Each row of `combinations` weighs the target's points: a subgroup, or a contrast.

        Bounds apply only if every row is an average.
        """
        totals = combinations.sum(axis=1)
        rows = np.column_stack([totals, combinations @ self.columns])
        rough = (combinations - totals[:, None] * self.point_weights) ** 2 @ self.rough
        averages = np.allclose(totals, 1) and combinations.min() >= 0
        bounds = self.bounds if averages else UNBOUNDED
        return self._mixture(rows, combinations @ self.offset, rough, bounds)

    def given(self, pilot: Summary) -> "Predictive":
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

    def observe(self, rows: Array, values: Array, noise: Array) -> "Predictive":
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
