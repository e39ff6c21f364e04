"""Each site's debiased estimate of w'b, and intervals for a mixture of them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from metahunt.core.arrays import Array, check_alpha
from metahunt.estimators.maximin.directions import site_directions
from metahunt.estimators.maximin.noise import Overlap, score_covariances
from metahunt.estimators.maximin.summaries import SiteSummary

# With under 0.9 rows per covariate, debiasing leaves some of the lasso's bias. As in the authors'
# package, standard errors are then raised by a tenth.
_WIDE, _WIDE_INFLATION = 0.9, 1.1


@dataclass(frozen=True, eq=False)
class SiteEffects:
    """`estimates` is loadings × sites, and `covariance` loadings × sites × sites.

    `identified` is False for a loading that some site's covariates cannot isolate.
    """

    estimates: Array
    covariance: Array
    identified: Array

    def interval(self, weights: Array, alpha: float) -> tuple[Array, Array]:
        """The hull of the normal intervals of the mixtures, one for each row of `weights`."""
        check_alpha(alpha)
        centres, errors = self._mixtures(weights)
        margins = -ndtri(alpha / 2) * errors
        return (centres - margins).min(axis=1), (centres + margins).max(axis=1)

    def p_values(self, weights: Array) -> Array:
        """The smallest alpha at which `interval` excludes zero."""
        centres, errors = self._mixtures(weights)
        agree = (centres > 0).all(axis=1) | (centres < 0).all(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(agree, 2 * ndtr(-(np.abs(centres) / errors).min(axis=1)), 1.0)

    def _mixtures(self, weights: Array) -> tuple[Array, Array]:
        """Loadings × rows of weights γ: the estimates γ'θ̂, and their standard errors √(γ'Kγ)."""
        variances = np.array([np.sum(weights @ K * weights, axis=1) for K in self.covariance])
        errors = np.where(self.identified[:, None], np.sqrt(np.maximum(variances, 0)), np.inf)
        return self.estimates @ weights.T, errors


def site_effects(sites: list[SiteSummary], overlaps: list[Overlap], loadings: Array) -> SiteEffects:
    directions = np.array([site_directions(site, loadings) for site in sites])
    return debias(sites, overlaps, loadings, directions)


def debias(
    sites: list[SiteSummary], overlaps: list[Overlap], loadings: Array, directions: Array
) -> SiteEffects:
    """θ̂ = w'b̂ + u'g, for `directions` u (sites × loadings × covariates) and the scores g.

    Sites a and b then have the covariance K_ab = u_a' Cov(g_a, g_b) u_b.
    """
    identified = np.isfinite(directions.sum(axis=(0, 2)))
    directions = np.nan_to_num(directions)
    estimates = [
        loadings @ site.coef + direction @ site.score
        for site, direction in zip(sites, directions, strict=True)
    ]
    covariance = np.zeros((len(loadings), len(sites), len(sites)))
    for a, b, block in score_covariances(sites, overlaps):
        covariance[:, a, b] = np.sum(directions[a] @ block * directions[b], axis=1)
    inflation = [_WIDE_INFLATION if site.rows < _WIDE * len(site.coef) else 1.0 for site in sites]
    return SiteEffects(
        np.transpose(estimates), covariance * np.outer(inflation, inflation), identified
    )
