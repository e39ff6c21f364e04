"""The interface of a weight model."""

from typing import Protocol

from metahunt.core.arrays import Array
from metahunt.estimators.hunt.hull import Hull
from metahunt.estimators.hunt.sources import Sources


class FittedWeights(Protocol):
    def predict(self, covariates: Array) -> Array:
        """Simplex weights (targets × bases) for encoded site covariates."""


class WeightModel(Protocol):
    """Settings only: `fit` returns a new object, so one model serves every fold."""

    def fit(self, sources: Sources, hull: Hull) -> FittedWeights: ...
