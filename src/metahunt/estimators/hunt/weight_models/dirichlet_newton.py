"""Maximum likelihood for Dirichlet regression, by a compiled Newton method.

Site i has weights y_i ~ Dirichlet(α_i), with log α_ik = β_k'x_i and A_i = Σ_k α_ik. It adds
w_i [log Γ(A_i) − Σ_k log Γ(α_ik) + Σ_k (α_ik − 1) log y_ik] to the log-likelihood.
"""

import math

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.cholesky import solve_in_place
from metahunt.estimators.compiled import compiled

_FAST = ("reassoc", "contract", "arcp")
_MAX_STEPS = 60  # Newton's method needs far fewer wherever a maximum exists
_MAX_LOG_ALPHA = 18.0  # beyond this, the likelihood is lost in rounding
_HALF_LOG_2PI = 0.9189385332046727
_JITTER = 1e-8  # per site, on the diagonal: collinear covariates then share their coefficient
_LONGEST_STEP = 2.0  # in any coefficient, since α is exponential in them
_SUFFICIENT = 1e-4  # Armijo's rule: the share of its promised gain that a step must deliver
# Promised gains in log-likelihood. The fit has converged below the first, or below the second if
# no step helps any more.
_CONVERGED, _NEARLY_CONVERGED = 1e-6, 1e-4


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
    log_gamma = (x - 0.5) * log - x + _HALF_LOG_2PI - math.log(product)
    log_gamma += r * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s / 1188))))
    digamma = log - r / 2 - s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s / 132))))
    trigamma = r + s / 2 + r * s * (1 / 6 - s * (1 / 30 - s * (1 / 42 - s / 30)))
    return log_gamma, digamma - reciprocals, trigamma + reciprocals**2 - second / product


@compiled(*_FAST)
def _evaluate(
    beta: Array, X: Array, log_y: Array, weights: Array, penalty: Array, terms: Array
) -> float:
    """The penalised log-likelihood. `terms` (3 × bases × sites) receives its derivatives' parts.

    They are the slope in log α, g = wα (ψ(A) − ψ(α) + log y); h = wα² ψ'(α); and c = α √(wψ'(A)).
    """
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
    """Write the expected information (`observed` 0), the observed one (1) or a blend to `out`.

    Its block for bases k and l is Σ_i x_i x_i' [(h_ik − observed × g_ik) 1{k = l} − c_ik c_il].
    """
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
        out[row, row] += penalty[a] + _JITTER * sites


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
    for k in range(bases):  # start from E[log y] ≈ −1/α, which holds for small α, with α ≤ 10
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
        # The observed information converges fastest, but only the expected is always positive.
        for observed in (1.0, 0.7, 0.0):
            _information(X, penalty, terms, observed, scaled, information)
            if solve_in_place(information, step, size):
                break
        gain, largest = 0.0, 0.0
        for row in range(size):
            gain += gradient[row] * step[row]
            largest = max(largest, abs(step[row]))
        length = min(1.0, _LONGEST_STEP / largest)
        while True:
            for row in range(size):
                trial[row] = beta[row] + length * step[row]
            reached = _evaluate(trial, X, log_y, weights, penalty, terms)
            if reached >= value + _SUFFICIENT * length * gain:
                break
            length /= 2
            if length * gain < 1e-7 or length * largest < 1e-4:  # too short a step to matter
                return beta, value, gain < _NEARLY_CONVERGED
        beta, trial, value = trial, beta, reached
        if gain < _CONVERGED:
            return beta, value, True
    return beta, value, False
