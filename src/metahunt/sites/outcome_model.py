"""A ridge regression that never predicts a row from that row, or from its cluster."""

import numpy as np
from scipy.sparse import csr_array

from metahunt.core.arrays import Array

_PENALTIES = np.logspace(-1, 4, 11)
_FOLDS = 10  # of clusters
_LEAST_WITH_CLUSTERS = 3.0  # added to the penalties: so many clusters say that a slope is 0


class OutcomeModel:
    """Each row's `held_out` value comes from a fit without that row or, if given, its cluster."""

    def __init__(
        self, X: Array, y: Array, weights: Array | None = None, clusters: Array | None = None
    ) -> None:
        weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        whole, self._without = _Ridges(X, y, weights, clusters), dict[int, _Ridges]()
        if clusters is None or np.ptp(folds := clusters % _FOLDS) == 0:
            errors = (y - whole.predict(X)) / np.maximum(1 - whole.leverages(X, weights), 1e-9)
        else:
            errors = np.empty((len(_PENALTIES), len(y)))
            for fold in np.unique(folds):
                seen = folds != fold
                self._without[fold] = ridges = _Ridges(
                    X[seen], y[seen], weights[seen], clusters[seen]
                )
                errors[:, ~seen] = y[~seen] - ridges.predict(X[~seen])
        self._whole, self._best = whole, int((errors**2 @ weights).argmin())
        self.held_out = y - errors[self._best]

    def predict(self, X: Array, clusters: Array | None = None) -> Array:
        """For other rows. Those with `clusters` get a fit without theirs."""
        values = self._whole.predict(X)[self._best]
        if clusters is not None:
            for fold, ridges in self._without.items():
                own = clusters % _FOLDS == fold
                values[own] = ridges.predict(X[own])[self._best]
        return values


class _Ridges:
    """The weighted fit at every penalty. Results are penalties × rows."""

    def __init__(self, X: Array, y: Array, weights: Array, clusters: Array | None) -> None:
        self._total = weights.sum()
        self._centre, self._mean = weights @ X / self._total, weights @ y / self._total
        table, penalties = np.column_stack([X - self._centre, y - self._mean]), _PENALTIES
        if clusters is not None:
            table, penalties = (
                _by_cluster(table, weights, clusters),
                penalties + _LEAST_WITH_CLUSTERS,
            )
        centred, outcome = table[:, :-1], table[:, -1]
        spectrum, self._axes = np.linalg.eigh(centred.T * weights @ centred)
        self._inverses = 1 / (np.maximum(spectrum, 0) + penalties[:, None])
        projections = (weights * outcome) @ centred @ self._axes
        self._slopes = (self._inverses * projections) @ self._axes.T

    def predict(self, X: Array) -> Array:
        return self._mean + self._slopes @ (X - self._centre).T

    def leverages(self, X: Array, weights: Array) -> Array:
        rotated = (X - self._centre) @ self._axes
        return weights * (1 / self._total + self._inverses @ rotated.T**2)


def _by_cluster(table: Array, weights: Array, clusters: Array) -> Array:
    """With each cluster's mean shrunk until it counts as one row in a regression.

    Else a few clusters would fit their own noise by whatever is constant within them.
    """
    members = csr_array((weights, (clusters, np.arange(len(clusters)))))
    means = (members @ table)[clusters] / np.bincount(clusters, weights)[clusters, None]
    return table - means * (1 - np.bincount(clusters)[clusters, None] ** -0.5)
