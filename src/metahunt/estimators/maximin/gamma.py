"""The bias-corrected estimate of Γ = B'ΣB, and its covariance."""

import numpy as np

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.estimators.maximin.directions import site_directions
from metahunt.estimators.maximin.noise import Overlap, score_covariances
from metahunt.estimators.maximin.summaries import SiteSummary
from metahunt.estimators.maximin.target import NO_SHIFT, Target, pairs

# Γ need not tell one covariate from another, so sites with very few rows can still enter it.
_MOST_SLACK = 2.0


def gamma_directions(sites: list[SiteSummary], target: Target) -> Array:
    """Entry [l, k] is site l's direction for the loading Σb̂_k."""
    coefs = np.array([site.coef for site in sites])
    loadings = coefs @ target.covariance
    directions = np.array(
        [
            coefs
            if target.kind == NO_SHIFT and site.method == "lasso"
            else site_directions(site, loadings, _MOST_SLACK)
            for site in sites
        ]
    )
    if np.isnan(directions).any():
        position = np.argwhere(np.isnan(directions))[0, 0]
        raise InputError(
            f"The target's covariates vary in a direction in which those of site {position + 1} "
            "do not. Drop near-duplicate covariates, or leave that site out."
        )
    return directions


def estimate_gamma(
    sites: list[SiteSummary], overlaps: list[Overlap], target: Target, directions: Array
) -> tuple[Array, Array]:
    """Return Γ̂, and the covariance of its stacked entries."""
    coefs = np.array([site.coef for site in sites])
    correction = np.einsum("lkp,lp->lk", directions, [site.score for site in sites])
    gamma = coefs @ target.covariance @ coefs.T + correction + correction.T

    count = len(sites)
    first, second = pairs(count)
    entry = np.zeros((count, count), int)
    entry[first, second] = entry[second, first] = np.arange(len(first))
    # A site's noise enters its diagonal entry twice.
    influence = directions * (1 + np.eye(count))[:, :, None]
    covariance = np.zeros((len(first), len(first))) + target.sampling_covariance
    for a, b, block in score_covariances(sites, overlaps):
        covariance[np.ix_(entry[a], entry[b])] += influence[a] @ block @ influence[b].T
        if sites[a].method == sites[b].method == "ols":
            gamma[a, b] -= _noise_in_product(sites[a], sites[b], block, target)
    return (gamma + gamma.T) / 2, covariance


def _noise_in_product(a: SiteSummary, b: SiteSummary, block: Array, target: Target) -> float:
    """The mean of (b̂_a − b_a)'Σ(b̂_b − b_b), which would count against small sites."""
    return float(np.sum(site_directions(a, target.covariance) * site_directions(b, block).T))
