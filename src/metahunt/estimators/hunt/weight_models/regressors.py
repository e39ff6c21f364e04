"""Weight models that scikit-learn fits."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from metahunt.core.arrays import Array, check_count, non_negative, positive
from metahunt.estimators.hunt.hull import Hull
from metahunt.estimators.hunt.sources import Sources

# On standardised covariates, these run from hardly any shrinkage to nearly constant weights.
_RIDGE_PENALTIES = np.logspace(-2, 4, 13)
_NETWORK_STEPS = 300  # bounds the time of each of the many refits


def _never_empty(covariates: Array) -> Array:
    """scikit-learn needs a column, so a model without covariates gets one of zeros."""
    return covariates if covariates.shape[1] else np.zeros((len(covariates), 1))


@dataclass(frozen=True)
class SoftmaxLayers:
    """Affine layers (inputs × outputs, and offsets), with tanh between them and a softmax last."""

    layers: list[tuple[Array, Array]]

    def predict(self, covariates: Array) -> Array:
        values = _never_empty(covariates)
        for slopes, offsets in self.layers[:-1]:
            values = np.tanh(values @ slopes + offsets)
        slopes, offsets = self.layers[-1]
        return softmax(values @ slopes + offsets, axis=1)


@dataclass(frozen=True)
class LogRatio:
    """Ridge regression of centred log-ratios, with the penalty chosen by leave-one-out error.

    `boundary` is added to every weight, so that exact zeros do not dominate the logarithms.
    """

    boundary: float = 0.02

    def __post_init__(self) -> None:
        positive(self.boundary, "boundary")

    def fit(self, sources: Sources, hull: Hull) -> SoftmaxLayers:
        from sklearn.linear_model import RidgeCV

        logs = np.log(hull.site_weights + self.boundary)
        logs -= logs.mean(axis=1, keepdims=True)
        X = _never_empty(sources.design.matrix)
        ridge = RidgeCV(_RIDGE_PENALTIES).fit(X, logs, sample_weight=sources.precisions)
        return SoftmaxLayers([(np.atleast_2d(ridge.coef_).T, ridge.intercept_)])


@dataclass(frozen=True)
class SoftmaxNetwork:
    """One hidden layer and a softmax, fitted by cross-entropy, which allows zero weights."""

    hidden: int = 16
    penalty: float = 0.3
    random_state: int = 0

    def __post_init__(self) -> None:
        check_count(self.hidden, "hidden", 1)
        non_negative(self.penalty, "penalty")

    def fit(self, sources: Sources, hull: Hull) -> SoftmaxLayers:
        from sklearn.neural_network import MLPClassifier

        count, X = len(hull.bases), _never_empty(sources.design.matrix)
        if count == 1:
            return SoftmaxLayers([(np.zeros((X.shape[1], 1)), np.zeros(1))])
        network = MLPClassifier(
            (self.hidden,),
            "tanh",
            solver="lbfgs",
            alpha=self.penalty,
            max_iter=_NETWORK_STEPS,
            random_state=self.random_state,
        )
        # Soft labels: each site appears once per basis, weighted by its weight on that basis.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(
                X.repeat(count, axis=0),
                np.tile(np.arange(count), len(sources)),
                sample_weight=(hull.site_weights * sources.precisions[:, None]).ravel(),
            )
        hidden, (slopes, offsets) = zip(network.coefs_, network.intercepts_, strict=True)
        if count == 2:  # scikit-learn then has one output: the log odds of the second basis
            slopes, offsets = np.pad(slopes, ((0, 0), (1, 0))), np.pad(offsets, (1, 0))
        return SoftmaxLayers([hidden, (slopes, offsets)])


@dataclass(frozen=True)
class FittedRegressor:
    estimator: Any
    hull: Hull

    def predict(self, covariates: Array) -> Array:
        """Shift the predicted weights to sum to 1, and take the nearest function in the hull."""
        raw = self.estimator.predict(_never_empty(covariates)).reshape(len(covariates), -1)
        raw = raw + (1 - raw.sum(axis=1, keepdims=True)) / raw.shape[1]
        return self.hull.project(raw @ self.hull.bases.mixtures)


@dataclass(frozen=True)
class Regressor:
    """Any regressor, fitted to each weight."""

    estimator: Any
    random_state: int = 0

    def fit(self, sources: Sources, hull: Hull) -> FittedRegressor:
        from sklearn.multioutput import MultiOutputRegressor

        model, argument = _seeded(self.estimator, self.random_state), self.weight_argument
        if not get_tags(model).target_tags.multi_output:
            model = MultiOutputRegressor(model)
        options = {argument: sources.precisions} if argument else {}
        model.fit(_never_empty(sources.design.matrix), hull.site_weights, **options)
        return FittedRegressor(model, hull)

    @property
    def weight_argument(self) -> str | None:
        """The argument of `fit` that weighs the sites, in a pipeline's last step if it is one."""
        name, last = getattr(self.estimator, "steps", [("", self.estimator)])[-1]
        if not has_fit_parameter(last, "sample_weight"):
            return None
        return f"{name}__sample_weight" if name else "sample_weight"


def _seeded(estimator: Any, seed: int) -> Any:
    """A clone in which every unset `random_state`, nested ones too, is `seed`."""
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))
