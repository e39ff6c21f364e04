"""Propensities and cross-fitted outcome models at one site."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from metahunt.core.arrays import Array

_PENALTIES = np.logspace(-1, 4, 11)
POOR_OVERLAP_ODDS = 20  # times the site's own odds of treatment, or its inverse


class OutcomeModel:
    """Ridge regression. Each row's `held_out` value comes from a fit without that row."""

    def __init__(self, X: Array, y: Array) -> None:
        self._centre, self._mean = X.mean(axis=0), y.mean()
        left, singular, right = np.linalg.svd(X - self._centre, full_matrices=False)
        projections = left.T @ (y - self._mean)
        kept = singular**2 / (singular**2 + _PENALTIES[:, None])
        leverage = 1 / len(y) + kept @ left.T**2
        errors = (y - self._mean - (kept * projections) @ left.T) / np.maximum(1 - leverage, 1e-9)
        best = int((errors**2).sum(axis=1).argmin())
        self.held_out = y - errors[best]
        self._slopes = right.T @ (singular / (singular**2 + _PENALTIES[best]) * projections)

    def predict(self, X: Array) -> Array:
        return self._mean + (X - self._centre) @ self._slopes


def logistic_regression(X: Array, labels: Array) -> Any:
    """Lightly penalised, so that it answers even where the classes can be told apart."""
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(solver="newton-cholesky").fit(X, labels)


@dataclass
class Experiment:
    """One hypothesis at one site. `known` holds the probabilities of treatment, if known."""

    X: Array
    treated: Array
    y: Array
    known: Array | None

    @cached_property
    def terms(self) -> Array:
        """Standardised covariates, with their squares where there are rows enough."""
        X = _standardised(self.X)
        curved = [index for index, column in enumerate(X.T) if len(np.unique(column)) > 2]
        if len(X) >= 20 * (X.shape[1] + len(curved)):
            X = np.column_stack([X, _standardised(X[:, curved] ** 2)])
        return X

    @cached_property
    def _excess_log_odds(self) -> Array:
        if self.known is not None:
            return np.zeros(len(self.y))
        return (
            logistic_regression(self.terms, self.treated).decision_function(self.terms)
            - self._site_log_odds
        )

    @property
    def _site_log_odds(self) -> float:
        return np.log(self.treated.sum() / (~self.treated).sum())

    @property
    def propensity(self) -> Array:
        if self.known is not None:
            return self.known
        bound = np.log(2.5 * POOR_OVERLAP_ODDS)
        return 1 / (
            1 + np.exp(-self._site_log_odds - np.clip(self._excess_log_odds, -bound, bound))
        )

    @property
    def design_weights(self) -> Array | None:
        """For regressions on the arm's residual, which else count each person by p(1 − p)."""
        if self.known is None or np.ptp(self.known) == 0:
            return None
        weights = 1 / (self.known * (1 - self.known))
        return weights / weights.mean()

    def arms(self) -> list[tuple[int, Array, Array]]:
        """Each arm's sign in the effect, its members, and everyone's chance of being in it."""
        return [(1, self.treated, self.propensity), (-1, ~self.treated, 1 - self.propensity)]

    def without_overlap(self) -> Array:
        """The participants whose arm their covariates all but decide."""
        return np.abs(self._excess_log_odds) > np.log(POOR_OVERLAP_ODDS)

    def weighted_effect(self, plain: list[bool]) -> tuple[float, float]:
        """The difference of the arms' weighted means, and its standard error: no outcome model.

        An arm marked `plain` is weighted only by the design, never by its members' covariates.
        """
        effect, variance = 0.0, 0.0
        for (sign, arm, chance), is_plain in zip(self.arms(), plain, strict=True):
            y = self.y[arm]
            weights = np.ones(len(y)) if is_plain and self.known is None else 1 / chance[arm]
            mean = np.average(y, weights=weights)
            effect += sign * mean
            variance += np.sum((weights * (y - mean) / weights.sum()) ** 2) * len(y) / (len(y) - 1)
        return effect, np.sqrt(variance)

    def imbalance(self) -> tuple[float, int]:
        """A χ² statistic for covariates predicting the arm, and its degrees of freedom."""
        arm = self.treated - self.treated.mean()
        slopes, _, rank, _ = np.linalg.lstsq(self.terms, arm, rcond=1e-8)
        return float((len(arm) - 1) * (self.terms @ slopes) @ arm / (arm @ arm)), int(rank)

    @cached_property
    def effect_scores(self) -> Array:
        """Doubly robust scores, whose mean given the covariates is the effect."""
        scores = np.zeros(len(self.y))
        for sign, arm, chance in self.arms():
            model = OutcomeModel(self.terms[arm], self.y[arm])
            fitted = model.predict(self.terms)
            fitted[arm] = model.held_out
            scores += sign * (fitted + arm * (self.y - fitted) / chance)
        return scores


def _standardised(X: Array) -> Array:
    spread = X.std(axis=0)
    return (X - X.mean(axis=0)) / np.where(spread > 1e-12, spread, np.inf)
