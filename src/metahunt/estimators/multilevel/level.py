"""A Bayesian meta-regression of one number per site, averaged over kernels, strengths and τ.

    y_s = μ + g(W_s) + e_s,    Var e_s = k_s (τ² + v_s),    g ~ GP(0, ρ (τ² + median v) K)

The kernel K and its strength ρ are drawn from the screen's posterior, by a systematic sample, and
corrected by importance weights. τ is integrated by the midpoint rule. All else is closed-form.
"""

from dataclasses import dataclass

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.kernel_priors import STRENGTHS, Prior
from metahunt.estimators.multilevel.heterogeneity import TauPrior, Wildness, normalised
from metahunt.estimators.multilevel.screening import PRIOR, Library, Screen, Spectrum

_DRAWS = 64
_TEMPER = 0.8  # a proposal must be wider than the posterior
_WILD = 2.0  # an inflation beyond this changes the screen enough to repeat it
_NEGLIGIBLE = 1e-5


@dataclass(frozen=True)
class Normals:
    """One normal distribution for each value of τ and each site: nodes × sites."""

    means: Array
    variances: Array


class LevelEvidence:
    """All that does not depend on the prior over kernels, which hypotheses may yet share."""

    def __init__(
        self, library: Library, used: Array, estimates: Array, variances: Array, spread: float = 0
    ) -> None:
        """`used` numbers the library's sites that have `estimates`. `spread` is one person's."""
        self.library, self.used = library, used
        self.centre = float(np.median(estimates))
        self.estimates, self.variances = estimates - self.centre, variances
        self.tau = TauPrior(self.estimates, variances, spread)
        self.wildness = alone = self.tau.wildness(self.estimates)
        self.screen: Screen | None = None
        self.bounds = self.tau.plausible(self.estimates, alone.inflation)[:2]
        if not library.design.groups:
            return
        # Sites that look wild may only differ in their covariates, so try it both ways.
        starts = [alone.inflation] + [np.ones(len(used))] * bool(alone.inflation.max() > _WILD)
        self.screen, residuals, wildness = max(
            (self._screened(inflation) for inflation in starts), key=lambda t: t[2].log_score
        )
        explained = self.screen.posterior(PRIOR)[:, 1:].sum()
        if wildness.log_score > alone.log_score:
            self.wildness = wildness
            self.bounds = self.tau.plausible(self.estimates, wildness.inflation)[:2]
        lower, upper, _ = self.tau.plausible(residuals, self.wildness.inflation)
        if explained < 1 - _NEGLIGIBLE:
            lower, upper = min(lower, self.bounds[0]), max(upper, self.bounds[1])
        self.bounds = lower, upper

    def _screened(self, inflation: Array) -> tuple[Screen, Array, Wildness]:
        """The screen, its best kernel's standardised residuals, and how wild those are."""
        between = self.tau.plausible(self.estimates, inflation)[2]
        weights, unit = 1 / (inflation * (between + self.variances)), between + self.tau.typical
        scores = (self.estimates - weights @ self.estimates / weights.sum()) * np.sqrt(weights)
        screen = Screen(self.library, self.used, scores, self.tau.typical / unit)
        posterior = screen.posterior(PRIOR)[:, 1:]
        kernel, strength = np.unravel_index(posterior.argmax(), posterior.shape)
        X = _with_constant(screen.spectra[kernel].features[:, self.used])
        penalty = np.diag(np.arange(len(X)) > 0) / (STRENGTHS[strength + 1] * unit)
        smoother = np.linalg.solve((X * weights) @ X.T + penalty, X * weights)
        free = np.maximum(1 - (X * smoother).sum(axis=0), 1e-9)
        residuals = (self.estimates - smoother @ self.estimates @ X) / np.sqrt(free)
        found = self.tau.wildness(residuals)
        # With this term, it is the score of each site's prediction from the others.
        log_score = found.log_score + 0.5 * np.log(free / (1 - weights / weights.sum())).sum()
        return screen, residuals, Wildness(found.inflation, found.chance, log_score)


class Level:
    """The posterior. `between` holds the values of τ², and `weights` their probabilities."""

    def __init__(self, evidence: LevelEvidence, prior: Prior) -> None:
        self.evidence = evidence
        self.between, log_nodes = evidence.tau.nodes(*evidence.bounds)
        self._spectra, kernels, strengths, log_draws = _draw(evidence.screen, prior)
        y, rank = evidence.estimates, evidence.library.rank if self._spectra else 0
        self._totals = evidence.wildness.inflation * (self.between[:, None] + evidence.variances)
        # Kernel 0 is "nothing matters". X is kernels × (constant, components, y) × sites.
        X = np.zeros((len(self._spectra) + 1, rank + 2, len(y)))
        X[:, 0], X[:, -1] = 1, y
        for rows, spectrum in zip(X[1:], self._spectra, strict=True):
            rows[1:-1] = spectrum.features[:, evidence.used]
        self._features = X[:, :-1]
        gram = np.stack([(X / total) @ X.mT for total in self._totals], axis=1)[kernels]
        signal = strengths[:, None] * (self.between + evidence.tau.typical)  # draws × nodes
        diagonal = np.arange(1, rank + 1)
        gram[:, :, diagonal, diagonal] += 1 / signal[:, :, None]
        gram[:, :, -1, -1] += 1 + 1e-10 * gram[:, :, -1, -1]  # positive even if the fit is exact
        # The factor's last pivot is the root of the misfit; the others give the determinant.
        pivots = np.linalg.cholesky(gram).diagonal(axis1=2, axis2=3)
        logs = -0.5 * (pivots[..., -1] ** 2 + rank * np.log(signal) + np.log(self._totals).sum(1))
        logs += log_draws[:, None] + log_nodes - np.log(pivots[..., :-1]).sum(axis=2)
        joint = normalised(logs)[0]
        draw, node = np.nonzero(joint > _NEGLIGIBLE)
        self._kernels, self._signal = kernels[draw], signal[draw, node]
        self._precisions, self._scores = gram[draw, node, :-1, :-1], gram[draw, node, :-1, -1]
        nodes, node = np.unique(node, return_inverse=True)
        shares = joint[joint > _NEGLIGIBLE] * (node == np.arange(len(nodes))[:, None])
        self.between, self._totals = self.between[nodes], self._totals[nodes]
        self.weights = shares.sum(axis=1) / shares.sum()
        self._given_node = shares / shares.sum(axis=1, keepdims=True)  # nodes × components

    def expected(self, covariates: Array) -> Normals:
        """μ + g(W) at new sites."""
        features = np.zeros((*self._features.shape[:2], len(covariates)))
        features[:, 0], outside = 1, np.zeros((len(features), len(covariates)))
        for number in np.unique(self._kernels[self._kernels > 0]):
            own, outside[number] = self._spectra[number - 1].at(covariates)
            features[number, 1:] = own.T
        return self._collapse(features, self._signal[:, None] * outside[self._kernels])

    def covariance(self, covariates: Array) -> Array:
        """Of μ + g(W) between new sites: nodes × sites × sites."""
        count = len(covariates)
        total = np.zeros((len(self.weights), count, count))
        means = np.empty((len(self._kernels), count))
        for number in np.unique(self._kernels):
            own, features = self._kernels == number, np.zeros((self._features.shape[1], count))
            chances, features[0] = self._given_node[:, own], 1
            if number:
                spectrum = self._spectra[number - 1]
                features[1:] = spectrum.at(covariates)[0].T
                outside = spectrum.outside_covariance(covariates)
                total += (chances @ self._signal[own])[:, None, None] * outside
            inverses = np.linalg.inv(self._precisions[own])
            means[own] = (self._scores[own, None] @ inverses)[:, 0] @ features
            total += features.T @ np.tensordot(chances, inverses, 1) @ features
        gaps = means - (self._given_node @ means)[:, None]
        return total + (gaps.mT * self._given_node[:, None]) @ gaps

    def fitted(self) -> Normals:
        """μ + g(W) at the sources."""
        return self._collapse(self._features, 0)

    def sources(self) -> Normals:
        """Each source's true value. What inflates a wild site's variance is taken to be real."""
        evidence, fitted = self.evidence, self.fitted()
        pooling = evidence.variances / self._totals
        return Normals(
            pooling * fitted.means + (1 - pooling) * (evidence.estimates + evidence.centre),
            (1 - pooling) * evidence.variances + pooling**2 * fitted.variances,
        )

    def relevance(self) -> Array:
        """Each site covariate's posterior probability of mattering."""
        uses = np.zeros((len(self._features), len(self.evidence.library.design.groups)))
        for row, spectrum in zip(uses[1:], self._spectra, strict=True):
            row[list(spectrum.subset)] = 1
        return self.weights @ self._given_node @ uses[self._kernels]

    def _collapse(self, features: Array, outside: Array | float) -> Normals:
        """Given τ, the mixture over kernels is replaced by the normal with its two moments."""
        means, variances = np.empty((2, len(self._kernels), features.shape[2]))
        step = max(1, 2_000_000 // features[0].size)  # bounds the memory
        for start in range(0, len(means), step):
            part = slice(start, start + step)
            own = features[self._kernels[part]]
            solved = np.linalg.solve(self._precisions[part], own)
            means[part] = (self._scores[part, None] @ solved)[:, 0]
            variances[part] = (own * solved).sum(axis=1)
        mean = self._given_node @ means
        second = self._given_node @ (variances + outside + means**2)
        return Normals(mean + self.evidence.centre, np.maximum(second - mean**2, 0))


def _with_constant(features: Array) -> Array:
    return np.vstack([np.ones(features.shape[1]), features])


def _draw(screen: Screen | None, prior: Prior) -> tuple[list[Spectrum], Array, Array, Array]:
    """The distinct kernels; and each draw's kernel (0 for none), strength and log prior weight."""
    if screen is None:
        return [], np.zeros(1, int), np.ones(1), np.zeros(1)
    log_prior = screen.log_prior(prior)
    nothing = np.log(1 - prior.any_effect + np.exp(log_prior[:, 0]).sum())
    # In order of strength, so that the sample is stratified by it.
    log_prior, evidence = log_prior[:, 1:].T.ravel(), screen.evidence[:, 1:].T.ravel()
    chances = normalised(log_prior + _TEMPER * evidence)[0]
    if len(chances) <= _DRAWS:
        drawn, log_weights = np.arange(len(chances)), log_prior
    else:
        marks = (np.arange(_DRAWS) + 0.5) / _DRAWS
        drawn, counts = np.unique(np.searchsorted(chances.cumsum(), marks), return_counts=True)
        log_weights = log_prior[drawn] + np.log(counts / (_DRAWS * chances[drawn]))
    strengths, kernels = np.divmod(drawn, len(screen.spectra))
    distinct, kernels = np.unique(kernels, return_inverse=True)
    return (
        [screen.spectra[index] for index in distinct],
        np.append(0, kernels + 1),
        np.append(1.0, STRENGTHS[strengths + 1]),
        np.append(nothing, log_weights),
    )
