"""Maximum likelihood for Dirichlet regression, by a compiled Newton method."""

import math

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.cholesky import solve_in_place
from metahunt.estimators.compiled import compiled

_FAST = ("reassoc", "contract", "arcp")
_MAX_STEPS = 60
_MAX_LOG_ALPHA = 18.0  # beyond this, the likelihood is lost in rounding


@compiled(*_FAST)
def _gamma_terms(x: float) -> tuple[float, float, float]:
    """log Γ, digamma and trigamma, by recurrence to x + 6 and then the asymptotic series."""
    # The product of x … x+5, with its first and second derivatives, gives all three corrections.
    product, first, second = x, 1.0, 0.0
    for step in range(1, 6):
        second = second * (x + step) + 2 * first
        first = first * (x + step) + product
        product *= x + step
    x += 6
    log, r, reciprocals = math.log(x), 1 / x, first / product
    s = r * r
    log_gamma = (x - 0.5) * log - x + 0.9189385332046727 - math.log(product)
    log_gamma += r * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s / 1188))))
    digamma = log - r / 2 - s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s / 132))))
    trigamma = r + s / 2 + r * s * (1 / 6 - s * (1 / 30 - s * (1 / 42 - s / 30)))
    return log_gamma, digamma - reciprocals, trigamma + reciprocals**2 - second / product


@compiled(*_FAST)
def _evaluate(
    beta: Array, X: Array, log_y: Array, weights: Array, penalty: Array, terms: Array
) -> float:
    """The penalised log-likelihood. `terms` receives what its derivatives are made of."""
    (columns, sites), bases = X.shape, len(log_y)
    value = 0.0
    for i in range(sites):
        total = 0.0
        for k in range(bases):
            eta = 0.0
            for a in range(columns):
                eta += beta[k * columns + a] * X[a, i]
            if abs(eta) > _MAX_LOG_ALPHA:
                return -1e300
            terms[0, k, i] = math.exp(eta)
            total += terms[0, k, i]
        log_gamma, digamma_total, trigamma_total = _gamma_terms(total)
        value += weights[i] * log_gamma
        coupling = math.sqrt(weights[i] * trigamma_total)
        for k in range(bases):
            alpha = terms[0, k, i]
            log_gamma, digamma, trigamma = _gamma_terms(alpha)
            value += weights[i] * ((alpha - 1) * log_y[k, i] - log_gamma)
            terms[0, k, i] = weights[i] * alpha * (digamma_total - digamma + log_y[k, i])
            terms[1, k, i] = weights[i] * alpha * alpha * trigamma
            terms[2, k, i] = coupling * alpha
    for index in range(len(beta)):
        value -= penalty[index % columns] * beta[index] ** 2 / 2
    return value


@compiled(*_FAST)
def _information(
    X: Array, penalty: Array, terms: Array, observed: float, scaled: Array, out: Array
) -> None:
    """The expected information (`observed` 0), the observed one (1), or a blend."""
    columns, sites = X.shape
    for row in range(len(out)):
        k, a = divmod(row, columns)
        for i in range(sites):
            scaled[row, i] = terms[2, k, i] * X[a, i]
        for column in range(row + 1):
            total = 0.0
            for i in range(sites):
                total -= scaled[row, i] * scaled[column, i]
            out[row, column] = total
        for b in range(a + 1):
            total = 0.0
            for i in range(sites):
                total += (terms[1, k, i] - observed * terms[0, k, i]) * X[a, i] * X[b, i]
            out[row, k * columns + b] += total
        out[row, row] += penalty[a] + 1e-8 * sites  # keeps aliased covariates at least norm


@compiled()
def maximise(X: Array, log_y: Array, weights: Array, penalty: Array) -> tuple[Array, float, bool]:
    """X is columns × sites, with the intercept first; `log_y` is bases × sites.

    Returns the coefficients (flat, by basis), the log-likelihood, and whether they converged.
    """
    (columns, sites), bases = X.shape, len(log_y)
    size = bases * columns
    beta, trial, gradient, step = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    terms = np.zeros((3, bases, sites))
    scaled, information = np.zeros((size, sites)), np.zeros((size, size))
    for k in range(bases):  # for small α, E[log y] is near −1/α
        mean_log = 0.0
        for i in range(sites):
            mean_log += log_y[k, i] / sites
        beta[k * columns] = -math.log(0.1 - mean_log)
    value = _evaluate(beta, X, log_y, weights, penalty, terms)
    for _ in range(_MAX_STEPS):
        for row in range(size):
            k, a = divmod(row, columns)
            total = -penalty[a] * beta[row]
            for i in range(sites):
                total += terms[0, k, i] * X[a, i]
            gradient[row] = step[row] = total
        for observed in (1.0, 0.7, 0.0):
            _information(X, penalty, terms, observed, scaled, information)
            if solve_in_place(information, step, size):
                break
        gain, largest = 0.0, 0.0
        for row in range(size):
            gain += gradient[row] * step[row]
            largest = max(largest, abs(step[row]))
        length = min(1.0, 2.0 / largest)
        while True:
            for row in range(size):
                trial[row] = beta[row] + length * step[row]
            reached = _evaluate(trial, X, log_y, weights, penalty, terms)
            if reached >= value + 1e-4 * length * gain:
                break
            length /= 2
            if length * gain < 1e-7 or length * largest < 1e-4:
                return beta, value, gain < 1e-4
        beta, trial, value = trial, beta, reached
        if gain < 1e-6:
            return beta, value, True
    return beta, value, False
