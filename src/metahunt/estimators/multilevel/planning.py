"""What further data would be worth, before they are collected."""

from dataclasses import replace

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import ndtr

from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import UNBOUNDED
from metahunt.estimators.multilevel.heterogeneity import normalised
from metahunt.estimators.multilevel.level import Level
from metahunt.estimators.multilevel.mixture import Mixture
from metahunt.estimators.multilevel.model import Posterior

_RESULTS = 5  # Gauss–Hermite nodes, over what the pilot may find


def study_variance(posterior: Posterior, size: float | None) -> float:
    """Of a new study that is analysed as the sources were. Without their sizes, of a median one."""
    sizes, variances = posterior.sources.sizes[posterior.used], posterior.evidence.variances
    if size is None or np.isnan(sizes).all():
        return float(np.median(variances))
    return float(np.nanmedian(variances * sizes) / size)


def expected_width(average: Mixture, noise: float, alpha: float) -> float:
    """Of the interval after a pilot whose estimate has the variance `noise`."""
    nodes, chances = hermegauss(_RESULTS)
    possible = replace(average, bounds=UNBOUNDED).with_noise(noise)
    totals, widths = average.variances + noise, []
    for level in ndtr(nodes):
        gaps = possible.quantile(level) - average.means
        logs = np.log(average.weights + 1e-300) - 0.5 * (gaps**2 / totals + np.log(totals))
        trust = average.variances / totals
        after = Mixture(
            normalised(logs)[0], average.means + trust * gaps, trust * noise, average.bounds
        )
        lower, upper = after.interval(alpha)
        widths.append(upper - lower)
    return float(chances @ widths / chances.sum())


def variance_removed(
    level: Level, covariates: Array, pilots: Array, candidates: Array, noise: Array
) -> Array:
    """Targets × candidates: the share of a target's variance that a study there would remove.

    `covariates` has a row for each site, with the targets first. `pilots` holds the variance of
    each target's pilot, or infinity. `candidates` numbers the rows that could be studied, with
    estimates of variance `noise`. A target may be among them.

    Given τ, with the covariance K of the sites' true averages, the share is
    K_tc² / (K_tt (K_cc + noise)). It is averaged over τ.
    """
    K = level.covariance(covariates) + level.between[:, None, None] * np.eye(len(covariates))
    if len(seen := np.flatnonzero(np.isfinite(pilots))):
        observed = K[:, seen][:, :, seen] + np.diag(pilots[seen])
        K -= K[:, :, seen] @ np.linalg.solve(observed, K[:, seen])
    variances, targets = K.diagonal(axis1=1, axis2=2), len(pilots)
    shares = K[:, :targets, candidates] ** 2 / variances[:, :targets, None]
    return np.tensordot(level.weights, shares / (variances[:, None, candidates] + noise), 1)
