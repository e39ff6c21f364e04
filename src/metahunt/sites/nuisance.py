"""Propensities and doubly robust scores at one site."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, logit

from metahunt.core.arrays import Array
from metahunt.estimators.design import Contrast, Design
from metahunt.sites.outcome_model import OutcomeModel

POOR_OVERLAP_ODDS = 20  # times the odds of treatment in the site or stratum, or its inverse


def logistic_regression(X: Array, labels: Array, weights: Array | None = None) -> Any:
    """Lightly penalised, so that it answers even where the classes can be told apart."""
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(solver="newton-cholesky").fit(X, labels, weights)


@dataclass
class Experiment:
    """One hypothesis at one site. `known` holds the probabilities of treatment, if known."""

    X: Array
    treated: Array
    y: Array
    known: Array | None
    design: Design

    @cached_property
    def terms(self) -> Array:
        """Standardised covariates, with their squares where there are rows enough."""
        X = _standardised(self.X)
        curved = [index for index, column in enumerate(X.T) if _has_three_values(column)]
        if len(X) >= 20 * (X.shape[1] + len(curved)):
            X = np.column_stack([X, _standardised(X[:, curved] ** 2)])
        return X

    @cached_property
    def assigned(self) -> Array:
        """The probabilities of treatment, as far as the design gives them."""
        return self.design.treated_shares(self.treated) if self.known is None else self.known

    @cached_property
    def _excess_log_odds(self) -> Array:
        """Beyond the stratum's. Rows are weighted so that all strata have the site's odds."""
        if self.known is not None or not self.terms.any():
            return np.zeros(len(self.y))
        share = np.average(self.treated, weights=self.design.weights)
        weights = self.design.weights * self._own(share) / self._own(self.assigned)
        # The evidence on who is treated grows with the assignments, not with the people in them.
        weights *= len(np.unique(2 * self.design.units + self.treated)) / len(weights)
        model = logistic_regression(self.terms, self.treated, weights)
        return model.decision_function(self.terms) - logit(share)

    @property
    def propensity(self) -> Array:
        if self.known is not None:
            return self.known
        bound = np.log(2.5 * POOR_OVERLAP_ODDS)
        return expit(logit(self.assigned) + np.clip(self._excess_log_odds, -bound, bound))

    def residual_weights(self, weights: Array | None) -> Array | None:
        """For regressions on the arm's residual, which else count each person by p(1 − p)."""
        if np.ptp(self.assigned) == 0:
            return weights
        weights = (1 if weights is None else weights) / (self.assigned * (1 - self.assigned))
        return weights / weights.mean()

    def arms(self) -> list[tuple[int, Array, Array]]:
        """Each arm's sign in the effect, its members, and everyone's chance of being in it."""
        return [(1, self.treated, self.propensity), (-1, ~self.treated, 1 - self.propensity)]

    def without_overlap(self) -> Array:
        """The participants whose arm their covariates all but decide."""
        return np.abs(self._excess_log_odds) > np.log(POOR_OVERLAP_ODDS)

    def weighted(self, plain: tuple[bool, bool] = (False, False)) -> Contrast:
        """The difference of the arms' means, weighted by their propensities: no outcome model.

        An arm marked `plain` is weighted only by the design, never by its members' covariates.
        """
        chances = np.where(np.where(self.treated, *plain), self.assigned, self.propensity)
        return self.design.difference(self.treated, self._own(chances))

    def imbalance(self) -> tuple[float, int]:
        """A χ² statistic for covariates predicting the arm, and its degrees of freedom."""
        design = self.design
        arm = self.treated - design.treated_shares(self.treated)
        if design.is_plain:
            sums = arm @ self.terms
            slopes, _, rank, _ = np.linalg.lstsq(self.terms.T @ self.terms, sums, rcond=1e-12)
            return float((len(arm) - 1) * slopes @ sums / (arm @ arm)), int(rank)
        # With each unit's sum u of weight × arm × covariates, it is (Σu)' (Σuu')⁻¹ Σu.
        centred = self.terms - design.weights @ self.terms / len(arm)
        sums = np.transpose(
            [np.bincount(design.units, design.weights * arm * x) for x in centred.T]
        )
        slopes, _, rank, _ = np.linalg.lstsq(sums, np.ones(len(sums)), rcond=1e-8)
        return float((sums @ slopes).sum()), int(rank)

    def outcome_model(self, X: Array, members: Array) -> OutcomeModel:
        clusters = None if self.design.clusters is None else self.design.clusters[members]
        return OutcomeModel(X[members], self.y[members], self.design.weights[members], clusters)

    @cached_property
    def arm_scores(self) -> Array:
        """Arms × rows, the treated first. Their mean given the covariates is the arm's outcome."""
        scores = []
        for _, arm, chance in self.arms():
            model = self.outcome_model(self.terms, arm)
            fitted = model.predict(self.terms, self.design.clusters)
            fitted[arm] = model.held_out
            scores.append(fitted + arm * (self.y - fitted) / chance)
        return np.array(scores)

    @property
    def effect_scores(self) -> Array:
        """Doubly robust scores, whose mean given the covariates is the effect."""
        return self.arm_scores[0] - self.arm_scores[1]

    def average(self, scores: Array) -> tuple[float, float]:
        """The mean of effect scores, and its variance.

        A score times ± the chance of its own arm is an outcome less its prediction. Under a
        design these are contrasted like outcomes, so that strata's own levels cancel.
        """
        if self.design.is_plain:
            return scores.mean(), scores.var(ddof=1) / len(scores)
        mean, contrast = np.average(scores, weights=self.design.weights), self.weighted()
        residuals = np.where(self.treated, 1, -1) * self._own(self.propensity) * (scores - mean)
        return mean + contrast.estimate(residuals), contrast.variance(residuals)

    def _own(self, chances: Array | float) -> Array:
        """From the probabilities of treatment to those of each person's own arm."""
        return np.where(self.treated, chances, 1 - chances)


def _has_three_values(column: Array) -> bool:
    return bool(((column > column.min()) & (column < column.max())).any())


def _standardised(X: Array) -> Array:
    spread = X.std(axis=0)
    return (X - X.mean(axis=0)) / np.where(spread > 1e-12, spread, np.inf)
