"""The bias-corrected estimate of Γ = B'ΣB, and its covariance."""

import numpy as np

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.estimators.maximin.directions import site_directions
from metahunt.estimators.maximin.noise import Overlap, score_covariances
from metahunt.estimators.maximin.summaries import SiteSummary
from metahunt.estimators.maximin.target import NO_SHIFT, Target, pairs

# A direction for Γ need not tell one covariate from another, so it may have much more slack than
# one for an effect. That lets sites with very few rows take part.
_MOST_SLACK = 2.0


def gamma_directions(sites: list[SiteSummary], target: Target) -> Array:
    """Sites × sites × covariates: u_lk is site l's direction for the loading Σb̂_k.

    Without a shift, Σ is about the site's own covariance, so b̂_k itself serves after a lasso.
    """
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
    """Return Γ̂ (sites × sites), and the covariance of its entries as `pairs` stacks them.

    Γ̂_lk = b̂_l'Σb̂_k + u_lk'g_l + u_kl'g_k, for the directions u and the scores g = X'r/n. To
    first order its error is the last two terms with the noise in place of the residuals r, plus
    the error of Σ.
    """
    coefs = np.array([site.coef for site in sites])
    correction = np.einsum("lkp,lp->lk", directions, [site.score for site in sites])
    gamma = coefs @ target.covariance @ coefs.T + correction + correction.T

    count = len(sites)
    first, second = pairs(count)
    entry = np.zeros((count, count), int)  # where Γ_lk lies in the stack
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
    """E[(b̂_a − b_a)'Σ(b̂_b − b_b)] = tr(Σ S_a⁻¹ block S_b⁻¹) after least squares.

    Left in Γ̂, it would lower the weights of small sites.
    """
    return float(np.sum(site_directions(a, target.covariance) * site_directions(b, block).T))
