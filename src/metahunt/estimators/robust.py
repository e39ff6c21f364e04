"""Mixtures of the sites' functions that guard against the worst site. They use no covariates."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from metahunt.core.arrays import Array, check_flag
from metahunt.estimators.conformal import MAX_REFITS, centred_interval
from metahunt.estimators.functions import (
    Functional,
    FunctionSpace,
    apply_functional,
    checked_functions,
)
from metahunt.estimators.simplex import minimise_on_simplex

_FOLDS = 10  # beyond MAX_REFITS sites; each refit still sees 90% of them


class _RobustMixture(BaseEstimator):
    def fit(self, F: Any, grid_weights: Any = None) -> Self:
        """F is sites × grid points."""
        self.functions_, self.grid_weights_ = checked_functions(F, grid_weights)
        self._space = FunctionSpace.of(self.functions_, self.grid_weights_)
        self.weights_ = self._weights(self._space)
        return self

    def predict(self, functional: Functional = None) -> Array:
        """The function for any new site, or a functional of it."""
        check_is_fitted(self)
        return self._values(self.weights_[None], functional)[0]

    def predict_interval(
        self, alpha: float = 0.05, *, functional: Functional = None
    ) -> tuple[Array, Array]:
        """Cross conformal, leaving out one site at a time; beyond 100 sites, a tenth of them."""
        centre = self.predict(functional)
        count = len(self.weights_)
        held_out = np.tile(self.weights_, (count, 1))
        # Folds follow the sites' distance from their mean, and not the order in which they came.
        ranks = self._space.gram.diagonal().argsort(kind="stable").argsort()
        folds = ranks if count <= MAX_REFITS else ranks % _FOLDS
        # Leaving out sites that have no weight does not change the solution.
        for fold in np.unique(folds[self.weights_ > 0]):
            others, weights = np.flatnonzero(folds != fold), np.zeros(count)
            weights[others] = self._weights(self._space.take(others))
            held_out[folds == fold] = weights
        scores = np.abs(
            self._values(np.eye(count), functional) - self._values(held_out, functional)
        )
        lower, upper = centred_interval(
            centre.reshape(1, -1), scores.reshape(count, -1), np.ones(1), alpha
        )
        return lower.reshape(centre.shape), upper.reshape(centre.shape)

    def _values(self, weights: Array, functional: Functional) -> Array:
        return apply_functional(weights @ self.functions_, functional, self.grid_weights_)

    def _weights(self, space: FunctionSpace) -> Array:
        raise NotImplementedError


class MinimaxRegret(_RobustMixture):
    """The function whose largest distance to any site's is least (Zhang, Huang and Imai)."""

    def _weights(self, space: FunctionSpace) -> Array:
        # The dual of the smallest enclosing ball: minimise q'Gq − Σ q_j G_jj.
        return minimise_on_simplex(space.gram, space.gram.diagonal() / 2)


class FunctionalMaximin(_RobustMixture):
    """The mixture that explains the most variance at the worst site (Meinshausen and Bühlmann).

    With `centre`, the functions' own means are set aside when choosing the weights, as an
    intercept is in `Maximin`, so that they do not depend on the outcome's origin.
    """

    def __init__(self, centre: bool = True) -> None:
        self.centre = centre

    def _weights(self, space: FunctionSpace) -> Array:
        check_flag(self.centre, "centre")
        if not self.centre:
            return minimise_on_simplex(space.uncentred_gram)
        # Minimise ‖f‖² − ⟨f, 1⟩² for f = o + Σ q_j d_j, in the terms of `FunctionSpace`.
        shapes = space.gram - np.outer(space.levels, space.levels)
        return minimise_on_simplex(shapes, space.levels * space.origin_level - space.towards_origin)
