"""Estimators that are handed to scikit-learn and econml through their public attributes."""

from typing import Self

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
