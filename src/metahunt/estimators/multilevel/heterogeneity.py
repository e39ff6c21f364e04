"""How far sites differ beyond their noise: the prior of τ, where its posterior lies, wild sites.

Site s has variance k_s (τ² + v_s), where v_s is its sampling variance and k_s is near 1 unless the
site is wild. τ is handled as u = asinh(τ / typical standard error).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metahunt.core.arrays import Array

# A site's standard deviation is one of these multiples of the usual one, with these chances.
_WILD_FACTORS = np.array([1.0, 7.0, 50.0, 1000.0])
_WILD_CHANCES = np.array([0.9955, 0.003, 0.001, 0.0005])
_TARGET_WILD = 1.5, 18.0  # the beta prior of the target's chance of being wild, as 1.5 sites in 18
TARGET_WILD_FACTOR = 3.0

_NODES = 10
_SEARCH_NODES = 24
_NEGLIGIBLE = 6.0  # log posterior below the best: 3.5 standard deviations
_CEILING = 10.0  # × the estimates' spread: beyond it, the prior of τ falls faster


@dataclass(frozen=True)
class Wildness:
    inflation: Array  # k, by site
    chance: float  # that a new site is wild
    log_score: float  # of the residuals


class TauPrior:
    """p(τ) ∝ (s² + τ²)^-½ (S² + τ²)^-½: flat below s, flat in log τ up to S, and proper.

    s is the median standard error. S is large, and only matters with a handful of sites.
    """

    def __init__(self, estimates: Array, variances: Array, spread: float) -> None:
        self.variances, self.typical = variances, float(np.median(variances))
        self._ceiling = max(spread**2, _CEILING**2 * (estimates.var() + self.typical))
        self._top = np.arcsinh(20 * np.sqrt(self._ceiling / self.typical))

    def squares(self, u: Array) -> Array:
        return self.typical * np.sinh(u) ** 2

    def log_density(self, u: Array) -> Array:
        return -0.5 * np.log1p(self.squares(u) / self._ceiling)

    def wildness(self, residuals: Array) -> Wildness:
        """Weigh each site's being wild, at every τ, about the residuals' median."""
        count = len(residuals)
        squares = (residuals - np.median(residuals)) ** 2 * count / max(count - 1, 1)
        # The likely values of τ lie between 0 and a few times the residuals' own spread.
        top = np.arcsinh(8 * np.sqrt(np.quantile(squares, 0.7) / self.typical + 1))
        u = _midpoints(0, top, _SEARCH_NODES)
        totals = self.squares(u)[:, None] + self.variances  # nodes × sites
        factors = _WILD_FACTORS[:, None, None]
        densities = np.exp(np.maximum(squares / totals / (-2 * factors**2), -600))
        densities *= _WILD_CHANCES[:, None, None] / factors
        mixed = densities.sum(axis=0)
        logs = np.log(mixed / np.sqrt(totals)).sum(axis=1) * (count - 1) / count
        posterior, log_score = normalised(logs + self.log_density(u) + np.log(top))
        chances = posterior @ (densities / mixed)  # factors × sites
        precision = _WILD_FACTORS**-2 @ chances
        chance = ((1 - chances[0]).sum() + _TARGET_WILD[0]) / (count + _TARGET_WILD[1])
        # Relative to the tamest site, so that ordinary sites are not all widened a little.
        return Wildness(precision.max() / precision, chance, log_score)

    def plausible(self, residuals: Array, inflation: Array) -> tuple[float, float, float]:
        """The least plausible u, the greatest, and the most plausible τ², by REML."""

        def log_posterior(u: Array) -> Array:
            weights = 1 / (inflation * (self.squares(u)[:, None] + self.variances))
            total = weights.sum(axis=1)
            misfit = (weights * (residuals - (weights @ residuals / total)[:, None]) ** 2).sum(1)
            volume = np.log(total) - np.log(weights).sum(axis=1)
            return self.log_density(u) - 0.5 * (misfit + volume)

        lower, upper, best = _bracket(log_posterior, self._top)
        return lower, upper, float(self.squares(np.array(best)))

    def nodes(self, lower: float, upper: float) -> tuple[Array, Array]:
        """Values of τ² for the midpoint rule, and their log prior weights."""
        u = _midpoints(lower, upper, _NODES)
        return self.squares(u), self.log_density(u)


def normalised(logs: Array) -> tuple[Array, float]:
    """Probabilities from their logarithms, and the logarithm of the normaliser."""
    top = logs.max()
    weights = np.exp(logs - top)
    return weights / weights.sum(), float(top + np.log(weights.sum()))


def _midpoints(lower: float, upper: float, count: int) -> Array:
    return lower + (upper - lower) / count * (np.arange(count) + 0.5)


def _bracket(log_density: Callable[[Array], Array], top: float) -> tuple[float, float, float]:
    """Narrow [0, top] to where the density is not negligible. Also gives its mean."""
    lower, upper = 0.0, top
    while True:
        u = _midpoints(lower, upper, _SEARCH_NODES)
        logs, step = log_density(u), (upper - lower) / _SEARCH_NODES
        inside = u[logs >= logs.max() - _NEGLIGIBLE]
        lower, upper = max(inside[0] - step, 0), inside[-1] + step
        if len(inside) >= _SEARCH_NODES // 4:
            return lower, upper, float(normalised(logs)[0] @ u)
