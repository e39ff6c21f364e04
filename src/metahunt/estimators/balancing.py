"""Entropy balancing: the weights nearest to given ones under which covariates have given means."""

import numpy as np

from metahunt.core.arrays import Array

TOLERANCE = 0.01  # in roughly standard deviations
_EXACT, _RELAXED = 1e-4, 0.1  # ridge penalties on the dual
_AT_ONCE = 250_000  # numbers in targets × covariates × rows; more would leave the cache


def balance(X: Array, means: Array, log_base: Array) -> tuple[Array, Array]:
    """Weights (targets × rows), and which of each target's means no weights can match."""
    relaxed, multipliers = _solve_dual(X, means, log_base, _RELAXED, np.zeros(means.shape))
    exact, _ = _solve_dual(X, means, log_base, _EXACT, multipliers)
    missed = np.abs(exact @ X - means) > TOLERANCE
    return np.where(missed.any(axis=1, keepdims=True), relaxed, exact), missed


def _solve_dual(
    X: Array, means: Array, log_base: Array, ridge: float, start: Array
) -> tuple[Array, Array]:
    """Damped Newton steps for all targets at once.

    With weights ∝ exp(log_base + Xλ), λ minimises log Σ exp(log_base + Xλ) − λ'means + ridge‖λ‖²/2.
    """

    def evaluate(multipliers: Array, goals: Array) -> tuple[Array, Array]:
        logs = multipliers @ X.T + log_base
        top = logs.max(axis=1, keepdims=True)
        weights = np.exp(logs - top)
        total = weights.sum(axis=1, keepdims=True)
        value = (np.log(total) + top)[:, 0] + (multipliers * (ridge / 2 * multipliers - goals)).sum(
            axis=1
        )
        return value, weights / total

    multipliers, lengths = start.copy(), np.ones(len(means))
    values, weights = evaluate(multipliers, means)
    for _ in range(100):
        achieved = weights @ X
        gradient = achieved - means + ridge * multipliers
        todo = np.flatnonzero(np.abs(gradient).max(axis=1) > 1e-6)
        if not len(todo):
            break
        hessian = _second_moments(X, weights[todo]) - achieved[todo, None] * achieved[todo, :, None]
        step = np.linalg.solve(hessian + ridge * np.eye(X.shape[1]), gradient[todo, :, None])[
            ..., 0
        ]
        trial = multipliers[todo] - lengths[todo, None] * step
        trial_values, trial_weights = evaluate(trial, means[todo])
        better = trial_values <= values[todo]
        moved = todo[better]
        multipliers[moved], values[moved], weights[moved] = (
            trial[better],
            trial_values[better],
            trial_weights[better],
        )
        lengths[todo] = np.where(better, np.minimum(2 * lengths[todo], 1), lengths[todo] / 4)
    return weights, multipliers


def _second_moments(X: Array, weights: Array) -> Array:
    """Σ w x x' for each row of `weights`, in memory that does not grow with the rows."""
    sums = np.zeros((len(weights), X.shape[1], X.shape[1]))
    step = max(_AT_ONCE // (len(weights) * X.shape[1]), 100)
    for start in range(0, len(X), step):
        part = X[start : start + step]
        weighted = weights[:, None, start : start + step] * part.T.copy()
        sums += (weighted.reshape(-1, len(part)) @ part).reshape(sums.shape)
    return sums
