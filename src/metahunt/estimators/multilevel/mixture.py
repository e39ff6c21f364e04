"""Mixtures of normal distributions: their means, quantiles and tail probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import UNBOUNDED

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

    def with_noise(self, variances: float | Array) -> Mixture:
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
