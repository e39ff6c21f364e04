"""Projection directions: the u for which w'b̂ + u'X'r/n estimates w'b without the lasso's bias."""

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.maximin.lasso import descend
from metahunt.estimators.maximin.summaries import ROWS_PER_COVARIATE, SiteSummary

# Slacks lie on the authors' grid: the usual one, times or divided by powers of 1.5. It may be
# loosened ten times, where no direction exists, and is tightened at most three times.
_STEP, _LOOSER, _TIGHTER = 1.5, 10, 3
# At a slack of one half, a direction no longer tells a covariate from an exact copy of it.
_MOST_SLACK = 0.45
_MOST_VARIANCE = 1e4  # a standard error 100 times an uncorrelated covariate's says nothing
_MOST_VARIANCE_GROWTH = 9.0  # tightening may triple the standard error, and no more


def site_directions(site: SiteSummary, loadings: Array, most_slack: float = _MOST_SLACK) -> Array:
    """One direction per row of `loadings`; NaN where the site's covariates cannot isolate it."""
    size = len(site.coef)
    # Standardising makes the answer independent of the covariates' units.
    scale = np.sqrt(np.diag(site.covariance))
    correlation, loadings = site.covariance / np.outer(scale, scale), loadings / scale
    if site.method == "ols" or site.rows >= ROWS_PER_COVARIATE * size:
        return np.linalg.solve(correlation, loadings.T).T / scale
    # The largest of p chance correlations among n rows is about this size.
    usual_slack = np.sqrt(2.01 * np.log(max(size, 2)) / site.rows)
    # Most of the bias is the shrinkage of clearly non-zero coefficients. With no slack there,
    # the rest can have more, which shortens the interval.
    clear = np.abs(site.coef) * scale > usual_slack * np.sqrt(site.noise_variance) / 2
    dual = Dual(correlation, exact=np.concatenate([[True], clear]))
    slacks = usual_slack / _STEP ** np.arange(-_LOOSER, _TIGHTER + 1)
    slacks = slacks[slacks <= most_slack] if slacks[-1] <= most_slack else np.array([most_slack])
    start = max(len(slacks) - _TIGHTER - 1, 0)
    return (
        np.array([_tuned_direction(dual, loading, slacks, start) for loading in loadings]) / scale
    )


class Dual:
    """Minimises u'Su subject to |a'Su − 1| ≤ slack and each |Su − a| ≤ slack, for a = w/‖w‖₂.

    It solves the dual, a lasso in p + 1 variables: with H = [a, I] (p × (p + 1)), minimise
    ½ v'H'SHv − a'Hv + Σ slack |v|. Then u = ‖w‖₂ Hv, and the minimum is −½ u'Su for ‖w‖₂ = 1.
    `exact` marks those of the p + 1 constraints that get no slack.
    """

    def __init__(self, covariance: Array, exact: Array) -> None:
        self.covariance, self.exact = covariance, exact
        self.gram = np.pad(covariance, (1, 0))

    def aim_at(self, loading: Array) -> None:
        """Only the first row and column of H'SH depend on the loading, so the rest is reused."""
        self.length = np.linalg.norm(loading)
        self.unit = loading / self.length
        self.linear = np.concatenate([[1.0], self.unit])
        border = self.covariance @ self.unit
        self.gram[0] = self.gram[:, 0] = np.concatenate([[self.unit @ border], border])
        self.solution = np.zeros(len(self.linear))

    def solve(self, slack: float, most_variance: float, precision: float = 3e-3) -> float | None:
        """Return the least u'Su, or None (keeping the last solution) if it is out of reach."""
        trial, slacks = self.solution.copy(), np.where(self.exact, 0.0, slack)
        variance = -2 * descend(
            self.gram, self.linear, slacks, trial, precision * slack, -most_variance / 2
        )
        if variance == np.inf:
            return None
        self.solution = trial
        return variance

    def direction(self) -> Array:
        return self.length * (self.solution[0] * self.unit + self.solution[1:])


def _tuned_direction(dual: Dual, loading: Array, slacks: Array, start: int) -> Array:
    """Loosen the slack from `slacks[start]` until a direction exists, and then tighten it.

    Less slack means less bias, so it is tightened for as long as the variance allows.
    """
    if not loading.any():
        return np.zeros(len(loading))
    dual.aim_at(loading)
    while (variance := dual.solve(slacks[start], _MOST_VARIANCE)) is None:
        start -= 1
        if start < 0:
            return np.full(len(loading), np.nan)
    for slack in slacks[start + 1 :]:
        if dual.solve(slack, _MOST_VARIANCE_GROWTH * variance) is None:
            break
    return dual.direction()
