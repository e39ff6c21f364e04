"""A ridge regression that never predicts a row from that row, or from its cluster."""

import numpy as np

from metahunt.core.arrays import Array

_PENALTIES = np.logspace(-1, 4, 11)


class OutcomeModel:
    """Each row's `held_out` value comes from a fit without that row or, if given, its fold."""

    def __init__(
        self, X: Array, y: Array, weights: Array | None = None, folds: Array | None = None
    ) -> None:
        weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        whole, self._without = _Ridges(X, y, weights), dict[int, _Ridges]()
        if folds is None or np.ptp(folds) == 0:
            errors = (y - whole.predict(X)) / np.maximum(1 - whole.leverages(X, weights), 1e-9)
        else:
            errors = np.empty((len(_PENALTIES), len(y)))
            for fold in np.unique(folds):
                seen = folds != fold
                self._without[fold] = ridges = _Ridges(X[seen], y[seen], weights[seen])
                errors[:, ~seen] = y[~seen] - ridges.predict(X[~seen])
        self._whole, self._best = whole, int((errors**2 @ weights).argmin())
        self.held_out = y - errors[self._best]

    def predict(self, X: Array, folds: Array | None = None) -> Array:
        """For other rows. Those with `folds` get the fit without their fold."""
        values = self._whole.predict(X)[self._best]
        for fold, ridges in self._without.items() if folds is not None else []:
            values[folds == fold] = ridges.predict(X[folds == fold])[self._best]
        return values


class _Ridges:
    """The weighted fit at every penalty. Results are penalties × rows."""

    def __init__(self, X: Array, y: Array, weights: Array) -> None:
        self._total = weights.sum()
        self._centre, self._mean = weights @ X / self._total, weights @ y / self._total
        centred = X - self._centre
        spectrum, self._axes = np.linalg.eigh(centred.T * weights @ centred)
        self._inverses = 1 / (np.maximum(spectrum, 0) + _PENALTIES[:, None])
        projections = (weights * (y - self._mean)) @ centred @ self._axes
        self._slopes = (self._inverses * projections) @ self._axes.T

    def predict(self, X: Array) -> Array:
        return self._mean + self._slopes @ (X - self._centre).T

    def leverages(self, X: Array, weights: Array) -> Array:
        rotated = (X - self._centre) @ self._axes
        return weights * (1 / self._total + self._inverses @ rotated.T**2)
