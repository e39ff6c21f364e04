"""Dirichlet regression: linear, as published, or kernelised."""

from dataclasses import dataclass

import numpy as np

from metahunt.core.arrays import Array, non_negative, positive
from metahunt.estimators.hunt.hull import Hull
from metahunt.estimators.hunt.sources import Sources
from metahunt.estimators.hunt.weight_models.dirichlet_newton import maximise
from metahunt.estimators.kernels import FeatureMap, feature_map

_MAX_RANK = 40  # a Newton step costs (bases × rank)³


@dataclass(frozen=True)
class FittedDirichlet:
    coefficients: Array  # bases × (intercept and slopes), on the encoded covariates
    log_likelihood: float
    converged: bool
    features: FeatureMap | None = None

    def predict(self, covariates: Array) -> Array:
        X = covariates if self.features is None else self.features(covariates)
        # SciPy's softmax takes three times as long, in each of a study's 200,000 candidate fits.
        logs = X @ self.coefficients[:, 1:].T + self.coefficients[:, 0]
        alphas = np.exp(logs - logs.max(axis=1, keepdims=True))
        return alphas / alphas.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Dirichlet:
    """log α is linear in the covariates. `boundary` moves exact zeros into the simplex."""

    ridge: float = 0.0
    boundary: float = 1e-4  # as in the authors' package

    def __post_init__(self) -> None:
        non_negative(self.ridge, "ridge")
        positive(self.boundary, "boundary")

    def fit(self, sources: Sources, hull: Hull) -> FittedDirichlet:
        features = self._features(sources)
        X = sources.design.matrix if features is None else features(sources.design.matrix)
        count = len(hull.bases)
        columns = np.ones((X.shape[1] + 1, len(X)))
        columns[1:] = X.T
        if count == 1:
            return FittedDirichlet(np.zeros((1, len(columns))), 0.0, True, features)
        log_y = np.log(
            (hull.site_weights.T + self.boundary) / (1 + count * self.boundary), order="C"
        )
        penalty = np.full(len(columns), float(self.ridge))
        penalty[0] = 0  # the intercepts are free
        beta, log_likelihood, converged = maximise(columns, log_y, sources.precisions, penalty)
        return FittedDirichlet(beta.reshape(count, -1), log_likelihood, converged, features)

    def _features(self, sources: Sources) -> FeatureMap | None:
        return None


@dataclass(frozen=True)
class KernelDirichlet(Dirichlet):
    """log α lies in the space of a Gaussian kernel on the standardised covariates."""

    ridge: float = 0.5
    length: float = 1.5  # in standard deviations, so that the weights vary smoothly

    def __post_init__(self) -> None:
        super().__post_init__()
        positive(self.length, "length")

    def _features(self, sources: Sources) -> FeatureMap:
        everything = tuple(range(len(sources.design.groups)))
        return feature_map(sources.design, everything, self.length, _MAX_RANK)[0]
