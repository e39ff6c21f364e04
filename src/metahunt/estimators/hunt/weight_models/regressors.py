"""Weight models built on scikit-learn."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from metahunt.core.arrays import Array
from metahunt.estimators.hunt.hull import Hull
from metahunt.estimators.hunt.sources import Sources


@dataclass(frozen=True)
class _Fitted:
    weights_of: Callable[[Array], Array]

    def predict(self, covariates: Array) -> Array:
        return self.weights_of(_never_empty(covariates))


def _never_empty(covariates: Array) -> Array:
    return covariates if covariates.shape[1] else np.zeros((len(covariates), 1))


@dataclass(frozen=True)
class LogRatio:
    """Ridge regression of centred log-ratios, with the penalty chosen by leave-one-out error."""

    boundary: float = 0.02

    def fit(self, sources: Sources, hull: Hull) -> _Fitted:
        from sklearn.linear_model import RidgeCV

        logs = np.log(hull.site_weights + self.boundary)
        logs -= logs.mean(axis=1, keepdims=True)
        X = _never_empty(sources.design.matrix)
        ridge = RidgeCV(np.logspace(-2, 4, 13)).fit(X, logs, sample_weight=sources.precisions)
        return _Fitted(lambda X: softmax(ridge.predict(X).reshape(len(X), -1), axis=1))


@dataclass(frozen=True)
class SoftmaxNetwork:
    """One hidden layer and a softmax, fitted by cross-entropy, which allows zero weights."""

    hidden: int = 16
    penalty: float = 0.3
    random_state: int = 0

    def fit(self, sources: Sources, hull: Hull) -> _Fitted:
        from sklearn.neural_network import MLPClassifier

        count = len(hull.bases)
        if count == 1:
            return _Fitted(lambda X: np.ones((len(X), 1)))
        network = MLPClassifier(
            (self.hidden,),
            "tanh",
            solver="lbfgs",
            alpha=self.penalty,
            max_iter=300,
            random_state=self.random_state,
        )
        # Soft labels: each site appears once per basis, weighted by its weight on that basis.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(
                _never_empty(sources.design.matrix).repeat(count, axis=0),
                np.tile(np.arange(count), len(sources)),
                sample_weight=(hull.site_weights * sources.precisions[:, None]).ravel(),
            )
        return _Fitted(network.predict_proba)


@dataclass(frozen=True)
class Regressor:
    """Any regressor, fitted to each weight. Predictions go to the nearest function in the hull."""

    estimator: Any
    random_state: int = 0

    def fit(self, sources: Sources, hull: Hull) -> _Fitted:
        from sklearn.multioutput import MultiOutputRegressor
        from sklearn.utils import get_tags
        from sklearn.utils.validation import has_fit_parameter

        model = seeded(self.estimator, self.random_state)
        weighted = has_fit_parameter(model, "sample_weight")
        if not get_tags(model).target_tags.multi_output:
            model = MultiOutputRegressor(model)
        options = {"sample_weight": sources.precisions} if weighted else {}
        model.fit(_never_empty(sources.design.matrix), hull.site_weights, **options)

        def weights_of(X: Array) -> Array:
            raw = model.predict(X).reshape(len(X), -1)
            raw = raw + (1 - raw.sum(axis=1, keepdims=True)) / raw.shape[1]
            return hull.project(raw @ hull.bases.mixtures)

        return _Fitted(weights_of)


def seeded(estimator: Any, seed: int) -> Any:
    """A clone in which every unset `random_state`, nested ones too, is `seed`."""
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))
