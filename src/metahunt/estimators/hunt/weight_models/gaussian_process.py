"""The default weight model: Gaussian processes on the functions, averaged by their evidence.

Each principal component of the sites' functions is regressed on the covariates. The predicted
function then goes to the nearest point of the hull, whose simplex weights are the answer.
"""

from dataclasses import dataclass, replace

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.hunt.hull import Hull
from metahunt.estimators.hunt.sources import Components, Sources
from metahunt.estimators.hunt.weight_models.evidence import KernelFit, Whitened
from metahunt.estimators.kernel_priors import (
    LENGTHS,
    STRENGTHS,
    Beliefs,
    Kernels,
    Prior,
    Subset,
    grow_subsets,
)
from metahunt.estimators.kernels import FeatureMap, feature_map

# Predictions leave out kernels past this rank or below this probability, which only cost time.
_MAX_KERNELS, _IMPLAUSIBLE = 60, 1e-4
_FULL_VOTE = 0.25  # of the largest component's variance; fainter ones are noisier witnesses
# The first component, normally the level, gives the average that most users want. It gets this
# much of the importance outright, and the rest goes by variance.
_FIRST_IMPORTANCE = 0.6


@dataclass(frozen=True)
class GaussianProcess:
    def fit(self, sources: Sources, hull: Hull) -> FittedProcess:
        return FittedProcess(sources, hull)


@dataclass(frozen=True)
class _Candidate:
    subset: tuple[int, ...]
    length: int
    features: FeatureMap
    fit: KernelFit


@dataclass(frozen=True)
class KernelTerm:
    """What one kernel adds to the predicted scores: (φ(x) − offset) × coefficients."""

    features: FeatureMap
    offset: Array  # rank
    coefficients: Array  # rank × components

    def for_saving(self) -> KernelTerm:
        """The same function, with the triangle T folded into the coefficients to save space."""
        triangle = self.features.triangle
        if triangle is None:
            return self
        coefficients = np.linalg.solve(triangle.T, self.coefficients)
        return KernelTerm(
            replace(self.features, triangle=None), triangle @ self.offset, coefficients
        )


@dataclass(frozen=True)
class ProcessPredictor:
    """The posterior mean of a `FittedProcess`, without the search that found it."""

    mean: Array  # the pooled scores
    terms: list[KernelTerm]
    components: Components
    hull: Hull
    relevance: Array
    prior: Prior

    def predict(self, covariates: Array) -> Array:
        scores = np.tile(self.mean, (len(covariates), 1))
        for term in self.terms:
            scores += (term.features(covariates) - term.offset) @ term.coefficients
        return self.hull.project(self.components.mixtures(scores))


class FittedProcess:
    """The evidence for each kernel that was tried. `prior` may be changed after the fit.

    For component c, kernel k has the log weight log prior(k) + Σ_d votes[d, c] × E[k, d], where
    E[k, d] is its log evidence on component d, averaged over strengths. The pooled model, in
    which no covariate matters, has E = 0.
    """

    def __init__(self, sources: Sources, hull: Hull) -> None:
        self.sources, self.hull, self.prior = sources, hull, Prior()
        components = sources.components
        self._data = Whitened(components.scores, sources.variances)
        variance = components.centre[:-1] @ components.scores**2
        is_first = np.arange(len(variance)) == 0
        # Weights on the components, wherever one number must stand for all of them.
        self._importance = (
            _FIRST_IMPORTANCE * is_first + (1 - _FIRST_IMPORTANCE) * variance / variance.sum()
        )
        # Shapes tend to depend on the same covariates as the other components, so they use those
        # components' evidence too. The level uses only its own, because fitted shapes also reflect
        # each site's size and spread, which need not bear on its average.
        vote = np.minimum(variance / (_FULL_VOTE * variance.max(initial=0)), 1)
        self._votes = np.maximum(vote[:, None] * ~is_first, np.eye(len(vote)))
        self._candidates = self._search() if len(vote) else []
        self._kernels, self._evidence = self._tabulate(self._candidates)

    def predict(self, covariates: Array) -> Array:
        return self.predictor().predict(covariates)

    def predictor(self) -> ProcessPredictor:
        posterior, terms = self._posterior(), []
        for index in self._plausible(posterior):
            features, fit = self._candidates[index].features, self._candidates[index].fit
            terms.append(KernelTerm(features, fit.offset, fit.coefficients(posterior[index])))
        components = self.sources.components
        return ProcessPredictor(
            self._data.mean, terms, components, self.hull, self.relevance, self.prior
        )

    for_saving = predictor

    def held_out_mixtures(self) -> Array:
        """Each site's prediction from the others, in closed form, with kernels weighed afresh."""
        scores, shares = self.sources.components.scores, self._data.shares[:, None]
        pooled = (scores - self._data.mean) / (1 - shares)
        # One sites × components entry per model in both lists, starting with the pooled model.
        residuals, log_weights = [pooled], [np.full(scores.shape, np.log1p(-self.prior.any_effect))]
        log_prior = self.prior.log_kernels(self._kernels)
        for index in self._plausible(self._posterior()):
            candidate = self._candidates[index]
            _, features = feature_map(
                self.sources.design, candidate.subset, LENGTHS[candidate.length]
            )
            by_strength, evidence = candidate.fit.leave_one_out(features)
            chances, total = _normalised(evidence + np.log(self.prior.strengths)[:, None, None], 0)
            residuals.append((chances * by_strength).sum(axis=0))
            log_weights.append(total @ self._votes + log_prior[index])
        residual = (_normalised(np.array(log_weights), 0)[0] * residuals).sum(axis=0)
        return self.sources.components.mixtures(scores - residual)

    def beliefs(self, prior: Prior) -> Beliefs:
        """Adopts the prior."""
        self.prior = prior
        return Beliefs.of(self._posterior() @ self._importance, self._kernels)

    @property
    def relevance(self) -> Array:
        """Each covariate's posterior probability of having an effect."""
        return (self._posterior() @ self._importance)[:, 1:].sum(axis=1) @ self._kernels.uses

    def _posterior(self) -> Array:
        """Kernels × strengths × components. What is missing from 1 is the pooled model's."""
        chances, log_weights = self._weigh(self._kernels, self._evidence)
        pooled = np.full((1, chances.shape[2]), np.log1p(-self.prior.any_effect))
        return chances * _normalised(np.vstack([log_weights, pooled]), 0)[0][:-1, None]

    def _weigh(self, kernels: Kernels, evidence: Array) -> tuple[Array, Array]:
        """Each strength's chance given the kernel, and the log weights (kernels × components)."""
        chances, total = _normalised(evidence + np.log(self.prior.strengths)[:, None], 1)
        return chances, total @ self._votes + self.prior.log_kernels(kernels)[:, None]

    def _plausible(self, posterior: Array) -> Array:
        weights = posterior.sum(axis=1) @ self._importance
        best = np.argsort(-weights)[:_MAX_KERNELS]
        return best[weights[best] > _IMPLAUSIBLE]

    def _search(self) -> list[_Candidate]:
        found: list[_Candidate] = []

        def merits(subsets: list[Subset]) -> Array:
            grown = [self._candidate(s, length) for s in subsets for length in range(len(LENGTHS))]
            found.extend(grown)
            merit = self._weigh(*self._tabulate(grown))[1] @ self._importance
            return merit.reshape(len(subsets), -1).max(axis=1)

        grow_subsets(len(self.sources.design.groups), merits, np.log1p(-self.prior.any_effect))
        return found

    def _candidate(self, subset: tuple[int, ...], length: int) -> _Candidate:
        mapping, features = feature_map(self.sources.design, subset, LENGTHS[length])
        return _Candidate(subset, length, mapping, KernelFit(features, self._data))

    def _tabulate(self, candidates: list[_Candidate]) -> tuple[Kernels, Array]:
        uses = np.zeros((len(candidates), len(self.sources.design.groups)), dtype=bool)
        evidence = np.zeros((len(candidates), len(STRENGTHS), len(self._importance)))
        for index, candidate in enumerate(candidates):
            uses[index, candidate.subset] = True
            evidence[index] = candidate.fit.log_evidence
        return Kernels(uses, np.array([c.length for c in candidates], dtype=int)), evidence


def _normalised(logs: Array, axis: int) -> tuple[Array, Array]:
    """Probabilities along `axis`, and the log of their normaliser."""
    top = logs.max(axis=axis, keepdims=True)
    weights = np.exp(logs - top)
    total = weights.sum(axis=axis, keepdims=True)
    return weights / total, (np.log(total) + top).squeeze(axis)
