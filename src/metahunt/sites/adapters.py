"""Estimators that are handed to scikit-learn and econml through their public attributes."""

from copy import copy
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from metahunt.core.arrays import Array


class GivenPropensity(ClassifierMixin, BaseEstimator):
    """A classifier that learns nothing: the last column is the probability of treatment."""

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X: Array) -> Array:
        return np.column_stack([1 - X[:, -1], X[:, -1]])

    def predict(self, X: Array) -> Array:
        return (X[:, -1] > 0.5).astype(int)


def with_quick_trees(model: Any) -> Any:
    """Forests inspect their tree class five times per tree, which is 40% of a small site's time.

    So a forest's template is swapped for a subclass that knows its parameters' names.
    """
    for attribute in ("estimator", "base_estimator"):  # in scikit-learn, and in econml
        template = vars(model).get(attribute)
        tree: Any = type(template)
        if hasattr(template, "min_samples_leaf"):
            setattr(model, attribute, _quick(tree)(**template.get_params()))
    return model


@cache
def _quick(tree: Any) -> Any:
    names = list(tree().get_params())

    class QuickTree(tree):
        def get_params(self, deep: bool = True) -> dict[str, Any]:
            return {name: getattr(self, name) for name in names}

        def __sklearn_clone__(self) -> Any:
            return copy(self)  # only the unfitted template is ever cloned

    return QuickTree
