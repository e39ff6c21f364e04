"""DR: a cross-fitted doubly robust estimate, carried over by a classifier's density ratio."""

from functools import cached_property

import numpy as np
from scipy.special import softmax

from metahunt.core.arrays import Array, thinned
from metahunt.methods.pooled_rows import PooledRows
from metahunt.methods.transport import Transported, TransportMethod, weighted_means
from metahunt.sites.nuisance import Experiment, logistic_regression

_MOST_ROWS = 50_000  # of one site in a classifier, whose slopes are then known to 0.005


class DoublyRobust(TransportMethod):
    label = "DR"

    def transport(
        self, rows: PooledRows, source: str, experiment: Experiment, targets: list[str]
    ) -> list[Transported]:
        slopes = np.array([self._log_ratio_slopes(rows, source, target) for target in targets])
        log_ratios = slopes @ experiment.X.T
        # The outcome model is linear, so it is not trusted beyond the source's own range.
        bounds = experiment.X.min(axis=0), experiment.X.max(axis=0)
        means = np.array(
            [rows.average(target, rows.covariates[target].clip(*bounds)) for target in targets]
        )
        estimates, variances, sizes = np.zeros((3, len(targets)))
        for sign, arm, chance in experiment.arms():
            model = experiment.outcome_model(experiment.X, arm)
            weights = softmax(
                log_ratios[:, arm] + np.log(experiment.design.weights / chance)[arm], axis=1
            )
            correction, variance, size = weighted_means(weights, experiment.y[arm] - model.held_out)
            estimates += sign * (model.predict(means) + correction)
            variances += variance
            sizes += size
        return [
            (e, v, {"effective_size": n})
            for e, v, n in zip(estimates, variances, sizes, strict=True)
        ]

    @cached_property
    def _classifiers(self) -> dict[tuple[int, str, str], Array]:
        return {}

    def _log_ratio_slopes(self, rows: PooledRows, source: str, target: str) -> Array:
        """One classifier serves a pair of sites in both directions, and every hypothesis."""
        first, second = sorted((source, target))
        key = id(rows), first, second
        if key not in self._classifiers:
            (X, own), (other_X, other) = _thinned(rows, first), _thinned(rows, second)
            labels = np.repeat([False, True], [len(X), len(other_X)])
            X, weights = np.vstack([X, other_X]), np.append(own, other)
            self._classifiers[key] = logistic_regression(X, labels, weights).coef_[0]
        return self._classifiers[key] * (1 if target == second else -1)


def _thinned(rows: PooledRows, site: str) -> tuple[Array, Array]:
    """A site's covariates and weights. Those kept of a huge site stand for all of it."""
    X, weights = rows.covariates[site], rows.weights[site]
    kept = thinned(len(X), _MOST_ROWS)
    return X[kept], weights[kept] * max(len(X) / _MOST_ROWS, 1)
