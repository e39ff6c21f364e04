"""Sampling variances that can be trusted as weights.

For small sites and skewed or rare outcomes, a site's estimated variance rises and falls with its
estimate, so weighting by it biases the pooled mean. Variances are therefore drawn together,
unless they differ by more than such noise can explain.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from metahunt.core.arrays import Array
from metahunt.estimators.precision import filled_sizes, filled_variances

# A log variance from n rows has variance (kurtosis − 1) / n. This is the value for a 3% event
# rate. Assuming too much costs a little efficiency, whereas too little costs a bias.
_KURTOSIS = 30.0
_QUANTILES = (np.arange(5) + 0.5) / 5
_FEWEST_FOR_TREND = 4
CHANCE_F = 4.0  # a trend of two standard errors
CHANCE_F_OF_RISKS = 1.0  # their variances are known to follow them, so one is enough
_BORROWED_ROWS = 5.0  # so that a site without events has a variance


def moderated(per_row: Array, sizes: Array, freedom: Array | float = np.inf) -> Array:
    """Each site's variance per row, given all the sites'. Few clusters leave little `freedom`."""
    if not (per_row > 0).any():
        return per_row
    typical = np.exp(np.log(per_row[per_row > 0]).mean())
    logs = np.log((sizes * per_row + _BORROWED_ROWS * typical) / (sizes + _BORROWED_ROWS) / typical)
    noise = _KURTOSIS / sizes + 2 / freedom
    precision = 1 / (noise + logs.var())
    logs -= precision @ logs / precision.sum()
    real = max(precision @ (logs**2 * len(logs) / max(len(logs) - 1, 1) - noise), 0)
    real /= precision.sum()
    relative = np.exp(logs * real / (real + noise))
    return relative * np.average(per_row / relative, weights=precision)


def untied(per_row: Array, estimates: Array, chance_f: float = CHANCE_F) -> Array:
    """Without their trend in the estimates, as far as it is more than chance.

    Where risks really differ, so do their variances, and weights would favour the low risks.
    """
    count = len(per_row)
    if count < _FEWEST_FOR_TREND or per_row.min() <= 0 or not np.ptp(estimates):
        return per_row
    # By ranks, so that one imprecise and distant site keeps its large variance.
    ordered = np.sort(estimates)
    ranks = ordered.searchsorted(estimates) + ordered.searchsorted(estimates, "right")
    scores, logs = (own - own.mean() for own in (ndtri(ranks / (2 * count)), np.log(per_row)))
    trend = scores * (scores @ logs) / (scores @ scores)
    chance = chance_f * ((logs - trend) ** 2).sum() / (count - 2)
    relative = np.exp(logs - trend * max(1 - chance / (trend @ trend + 1e-300), 0))
    return relative * np.mean(per_row / relative)


def usable_variances(
    variances: Array,
    sizes: Array,
    estimates: Array,
    freedom: Array,
    *,
    chance_f: float | None = None,
) -> Array:
    """Never missing or 0, and moderated where they come from a known number of rows.

    With a `chance_f` they are also untied, for use as weights.
    """
    variances = filled_variances(variances, filled_sizes(sizes), estimates)
    estimated = np.isfinite(sizes) & ~np.isinf(freedom)
    rows = sizes[estimated]
    freedom = np.nan_to_num(freedom[estimated], nan=np.inf)
    per_row = moderated(variances[estimated] * rows, rows, freedom)
    if chance_f is not None:
        per_row = untied(per_row, estimates[estimated], chance_f)
    variances[estimated] = per_row / rows
    least = 1e-12 * (estimates.var() + variances.mean()) or 1e-24 * (estimates[0] ** 2 or 1)
    return np.maximum(variances, least)


@dataclass(frozen=True)
class Noise:
    """How precise a study at a new site would be, if it were like the sources'."""

    per_row: Array  # equally likely values of size × the variance of its estimate
    size: float | None  # the median source's; None if no source gave one
    residual: float  # the variance of one person's score about the function; 0 if unknown

    @classmethod
    def of(cls, variances: Array, sizes: Array, residual: float) -> Noise:
        size = float(np.median(filled_sizes(sizes))) if np.isfinite(sizes).any() else None
        return cls(np.quantile(variances * filled_sizes(sizes), _QUANTILES), size, residual)

    def variances(self, size: float | None) -> Array:
        """Without the sources' sizes, only a study like theirs can be described."""
        return self.per_row / (size or self.size) if self.size else self.per_row

    def of_pilot(self, variance: float, size: float | None) -> float:
        """A small pilot's own variance is unreliable, so the sources' is mixed in."""
        if not (size and self.size):
            return variance
        typical = self.per_row.mean() / size
        return float((size * variance + _KURTOSIS * typical) / (size + _KURTOSIS))
