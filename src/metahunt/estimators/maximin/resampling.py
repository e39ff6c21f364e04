"""Weights from Γ, draws of Γ, their instability, and the choice of the ridge penalty."""

from contextlib import suppress

import numpy as np
from scipy.linalg import cholesky
from scipy.special import ndtri

from metahunt.core.arrays import Array
from metahunt.estimators.maximin.target import pairs
from metahunt.estimators.simplex import minimise_on_simplex

# These four are the authors' choices.
_TRUNCATION = 0.01  # at most this share of the draws is rejected as extreme
_STABLE = 0.5  # weights with less instability need no ridge
_RIDGE_GRID = np.arange(1, 21) / 10  # in noise variances
_REWARD_KEPT = 0.95  # a ridge may cost the rest

_MOST_FOR_SYMMETRIC_ROOT = 1830  # the entries of Γ for 60 sites, which take about a second


def positive_part(gammas: Array, floor: float) -> Array:
    """Raise the eigenvalues of a symmetric matrix, or of a batch, to at least `floor`."""
    values, vectors = np.linalg.eigh(gammas)
    return (vectors * np.maximum(values, floor)[..., None, :]) @ np.swapaxes(vectors, -1, -2)


def maximin_weights(gammas: Array, delta: float) -> Array:
    """The γ on the simplex that minimises γ'(Γ + δI)γ, for one Γ or for a batch."""
    # The floor only breaks ties, in favour of equal weights.
    floor = 1e-9 * np.abs(gammas).max() or 1.0
    return minimise_on_simplex(positive_part(gammas, floor) + delta * np.eye(gammas.shape[-1]))


def reward(gamma: Array, weights: Array) -> float:
    """The variance that the weighted coefficients explain at the least favourable site."""
    return float(2 * (gamma @ weights).min() - weights @ gamma @ weights)


def inflate(covariance: Array, share: float, fewest_rows: int, noise_variance: float) -> Array:
    """V + max(share × the largest V_ii, σ⁴ / n) I: a margin for the second-order errors in Γ̂."""
    ridge = max(share * covariance.diagonal().max(), noise_variance**2 / fewest_rows)
    return covariance + ridge * np.eye(len(covariance))


def draw_gammas(gamma: Array, covariance: Array, count: int, seed: int | None) -> Array:
    """Normal draws around Γ̂, without those that are extreme in any entry."""
    first, second = pairs(len(gamma))
    # Tying random numbers to entries by their size makes the order of the sites irrelevant.
    order = np.lexsort((gamma[first, second], covariance.diagonal()))
    root = _root(covariance[np.ix_(order, order)])
    # Bonferroni's bound on each entry, in its own standard deviations.
    bound = -ndtri(_TRUNCATION / (2 * len(order))) * np.linalg.norm(root, axis=0)
    generator = np.random.default_rng(seed)
    noise = np.empty((0, len(order)))
    while len(noise) < count:
        proposed = generator.standard_normal((count - len(noise), len(order))) @ root
        noise = np.vstack([noise, proposed[(np.abs(proposed) <= bound).all(axis=1)]])
    draws = np.empty((count, *gamma.shape))
    draws[:, first[order], second[order]] = draws[:, second[order], first[order]] = noise
    return gamma + draws


def _root(covariance: Array) -> Array:
    """R with R'R = V. The symmetric root also suits a singular V, but takes 20 times as long."""
    if len(covariance) > _MOST_FOR_SYMMETRIC_ROOT:
        with suppress(np.linalg.LinAlgError):
            return cholesky(covariance, check_finite=False)
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T


def instability(gamma: Array, draws: Array, delta: float, noise_variance: float) -> float:
    """The mean over draws of ‖γ − γ̂‖² / ‖Γ − Γ̂‖², with the spectral norm in noise variances."""
    moved = np.sum((maximin_weights(draws, delta) - maximin_weights(gamma, delta)) ** 2, axis=1)
    shifts = np.abs(np.linalg.eigvalsh(draws - gamma)).max(axis=1)
    return float(np.mean(moved[shifts > 0] * (noise_variance / shifts[shifts > 0]) ** 2))


def choose_delta(gamma: Array, draws: Array, noise_variance: float) -> float:
    """Zero if the weights are stable; else the largest ridge that costs under 5% of the reward."""
    chosen = 0.0
    if instability(gamma, draws, 0.0, noise_variance) > _STABLE:
        positive = positive_part(gamma, 0.0)
        best = reward(positive, maximin_weights(gamma, 0.0))
        for delta in noise_variance * _RIDGE_GRID:
            if reward(positive, maximin_weights(gamma, delta)) <= _REWARD_KEPT * best:
                break
            chosen = float(delta)
    return chosen
