"""How the function varies between people, learned from the variation within sites.

    ψ_si − mean ψ_s = (φ_si − mean φ_s)' (β + B w_s + u_s) + noise,    u_s ~ N(0, δ² Λ)

β is common to all sites, B lets it follow the site covariates w, and u_s is the site's own. Only
the leading terms vary between sites. The u_s integrate out site by site, so the cost is linear in
sites. Inside a fit, the unit is the typical σ.
"""

from collections.abc import Sequence

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import LINEAR, PRODUCT, Grid, Moments
from metahunt.estimators.multilevel.heterogeneity import normalised
from metahunt.estimators.multilevel.noise import moderated, untied
from metahunt.estimators.multilevel.sparsity import Sparsity

DEVIATIONS = 0.012 * 1.45 ** np.arange(17)  # the values of δ, up to 4.6
_MOST_VARYING = 24  # terms that vary between sites
_VARYING_ORDERS = 3
_CURVE_SCALE = 0.5  # ÷ order: how much a curve varies between sites, beside a slope
_SURELY = 0.25  # the quantile of δ that a common slope's prior must at least allow
_VAGUE = 0.1  # the common coefficients' prior precision, while δ is judged
_TOTAL_ROWS = 10.0  # a residual variance on fewer degrees of freedom borrows from the total
_LEAST_NOISE = 1e-4  # of a site's variance: the basis is never exact


class Within:
    """The sites' moments, and all that can be done with one site's alone.

    With G = n Cov φ and Λ^½ G Λ^½ = U diag(λ) U' on the varying terms, a site's precision for β is
    (G − C diag(δ² / (σ² + δ² λ)) C') / σ², where C = G Λ^½ U.
    """

    def __init__(self, moments: Sequence[Moments], grid: Grid) -> None:
        terms, whole = grid.terms, [grid.completed(own) for own in moments]
        self.sparsity = Sparsity(terms)
        varying = np.flatnonzero((terms.kinds != PRODUCT) & (terms.orders <= _VARYING_ORDERS))
        self.varying = varying = varying[:_MOST_VARYING]
        scales = np.where(terms.kinds == LINEAR, 1, _CURVE_SCALE / terms.orders)[varying]
        # Λ^½, such that δ is about the standard deviation of a site's whole deviation.
        self.scales = scales / np.sqrt(scales**2 @ grid.covariance.diagonal()[varying] + 0.1)
        self.sizes = np.array([own.size for own in whole])
        self.means = np.array([own.means for own in whole])
        self.totals = np.array([own.variance for own in whole])
        self.grams = np.array([own.size * own.covariance for own in whole])
        self.scores = np.array([own.size * own.cross for own in whole])
        links = self.grams[:, varying] * self.scales[:, None]
        spectra, self.rotations = np.linalg.eigh(links[:, :, varying] * self.scales)
        real = spectra > 1e-9 * self.sizes[:, None]
        self.spectra = spectra * real
        self.links = self.rotations.mT @ links * real[:, :, None]  # C'
        self.rotated = ((self.scores[:, varying] * self.scales)[:, None] @ self.rotations)[:, 0]
        self.rotated *= real
        explained = (self.rotated**2 / np.where(real, spectra, 1)).sum(axis=1)
        residual = np.maximum(self.sizes * self.totals - explained, 0)
        freedom = np.maximum(self.sizes - 1 - real.sum(axis=1), 0)
        self.totals = self.totals * self.sizes / np.maximum(self.sizes - 1, 0.5)
        borrowed = np.maximum(_TOTAL_ROWS - freedom, 0)
        self.noise = (residual + borrowed * self.totals) / (freedom + borrowed)
        self.noise = np.maximum(self.noise, _LEAST_NOISE * self.totals)


class Shape:
    """The posterior of β and δ, from the sites `used`."""

    def __init__(self, within: Within, used: Array, risks: Array | None = None) -> None:
        """`risks` are their estimates, if the function is a risk or a difference of risks."""
        self.within, self.used = within, used
        noise = moderated(within.noise[used], within.sizes[used])
        if risks is not None:
            # Higher risks have steeper and noisier slopes, which must not weigh less for it.
            noise = untied(noise, risks)
        self.unit = float(np.sqrt(np.median(noise)))
        self._weights = self.unit**2 / noise
        self.spectra, self.rotations = within.spectra[used], within.rotations[used]
        links, rotated = within.links[used], within.rotated[used] / self.unit
        chances = self.deviations(rotated)
        self.square = float(chances @ DEVIATIONS**2)
        # Slopes that surely differ between sites will not happen to average exactly 0.
        least = np.zeros(within.scores.shape[1])
        surely = np.interp(_SURELY, chances.cumsum(), DEVIATIONS) - DEVIATIONS[0]
        least[within.varying] = (surely * within.scales) ** 2
        self.common = within.sparsity.fit(*self._pooled(links, rotated), least)
        self.residuals = rotated - links @ self.common.means
        self.person_variance, self._fitted_unit = self.unit**2, self.unit

    def dilute(self, factor: float) -> None:
        """For sites where events are `factor` times as common as at those used."""
        self.unit *= factor
        self.person_variance *= factor

    def kept(self, square: float | Array) -> Array:
        """1 / (σ² + δ² λ), by site and direction."""
        return 1 / (1 / self._weights[:, None] + square * self.spectra)

    def unexplained(self) -> float:
        """The share of the variance within a typical site that the common function leaves."""
        within, slopes = self.within, self.common.means * self._fitted_unit
        scores, grams = within.scores[self.used], (within.grams @ slopes)[self.used]
        total = self._weights @ (within.sizes * within.totals)[self.used]
        return float(np.clip(1 - self._weights @ (2 * scores - grams) @ slopes / total, 0.01, 1))

    def deviations(self, rotated: Array) -> Array:
        """The posterior of δ, with the varying terms' common coefficients integrated out."""
        squares, count = DEVIATIONS[:, None, None] ** 2, rotated.shape[1]
        kept = self.kept(squares)  # δ × sites × directions
        fit = squares * kept * self._weights[:, None] * rotated**2
        logs = 0.5 * (fit + np.log(kept)).sum(axis=(1, 2))
        directions = self.rotations.mT.reshape(-1, count)
        score = (kept * rotated).reshape(len(logs), -1) @ directions
        roots = np.sqrt(kept * self.spectra).reshape(len(logs), -1, 1)
        precision = np.array([(rooted := root * directions).T @ rooted for root in roots])
        precision += _VAGUE * np.eye(count)
        logs += 0.5 * (score * np.linalg.solve(precision, score[..., None])[..., 0]).sum(axis=1)
        logs -= 0.5 * np.linalg.slogdet(precision)[1]
        # As for τ: flat in δ below the noise of a typical site, and flat in log δ above it.
        noise = count / max(np.median(self.spectra.sum(axis=1)), 1e-9)
        prior = DEVIATIONS / np.sqrt((noise + DEVIATIONS**2) * (1 + DEVIATIONS**2))
        return normalised(logs + np.log(prior))[0]

    def _pooled(self, links: Array, rotated: Array) -> tuple[Array, Array]:
        """The precision and the score of β, summed over the sites."""
        within, weights = self.within, np.zeros(len(self.within.sizes))
        weights[self.used] = self._weights
        absorbed = self._weights[:, None] * self.kept(self.square) * self.square
        links = links.reshape(absorbed.size, -1)
        rooted = links * np.sqrt(absorbed).reshape(-1, 1)
        return (
            np.tensordot(weights, within.grams, 1) - rooted.T @ rooted,
            weights @ within.scores / self.unit - (absorbed * rotated).ravel() @ links,
        )
