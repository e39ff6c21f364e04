"""A regression that averages over which terms matter, and how much, down to none at all.

A coefficient is 0, or normal with a standard deviation on a grid. Terms of one kind share their
chance of mattering and their typical size, and at even odds none of them matters. The data enter
as a precision A and a score b, so that the log likelihood is b'β − β'Aβ / 2.

The posterior is found by expectation propagation. Each term in turn gets the normal prior that
shrinks it as much as its true prior would, given what the other terms leave it to explain.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import CURVE, LINEAR, Terms

_SIZES = 0.005 * 2.0 ** np.arange(13)  # in standard deviations of the noise
_TYPICAL = _SIZES[1:-2]
# A term's size is half, once, twice or four times its kind's typical size: typical × sizes.
_SLABS: Array = np.sum(
    [
        share * np.eye(len(_TYPICAL), len(_SIZES), step)
        for step, share in enumerate([0.25, 0.45, 0.22, 0.08])
    ],
    axis=0,
)
_SHARES = np.array([0.15, 0.5, 0.99])  # of a kind's terms that matter
_TYPICAL_PRIOR = 1 / (1 + _TYPICAL / 0.3)
_LOG_PRIOR = np.log(_TYPICAL_PRIOR / _TYPICAL_PRIOR.sum() / len(_SHARES))
_ORPHAN = 0.3  # what a term keeps of its chance, for each parent that does not matter
_ROUNDS = 5
_DAMPING = 0.5
_START = 0.03  # the prior variance in the first round


@dataclass(frozen=True)
class Coefficients:
    means: Array
    root: Array  # the covariance is root root'
    chances: Array  # that each is not 0


class Sparsity:
    """The prior of one list of terms. A covariate's curves matter together, and fade with order."""

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        count = len(terms)
        keys = np.where(terms.kinds == CURVE, count + terms.parents[:, 0], np.arange(count))
        _, self._leaders, self._groups = np.unique(keys, return_index=True, return_inverse=True)
        self._members = (self._groups == np.arange(len(self._leaders))[:, None]).astype(float)
        self._kinds = np.unique(terms.kinds[self._leaders], return_inverse=True)[1]
        self._variances = (_SIZES / terms.orders[:, None]) ** 2

    def fit(self, precision: Array, score: Array, least: Array) -> Coefficients:
        """`least` is added to each term's prior variance."""
        prior, chances = _START / self.terms.orders**2, np.ones(len(score))
        variances = self._variances
        for step in range(_ROUNDS):
            precisions, scores = _cavities(precision, score, prior)
            odds = inherited(chances[self.terms.parents]).prod(axis=1)
            odds = np.where(self.terms.kinds == LINEAR, 1, odds)[self._leaders]
            factors = self._members @ log_factors(precisions, scores, variances)
            sizes = size_posterior(factors, self._kinds, odds)[self._groups]
            matched, doubt = matching_prior(sizes, precisions, scores, variances)
            prior = _damped(prior, matched + least) if step else matched + least
            chances = sizes.sum(axis=1)
        means, root = normal_posterior(precision, score, prior)
        # Doubt about how much to shrink widens the posterior, without changing its correlations.
        return Coefficients(means, root * np.sqrt(1 + doubt)[:, None], chances)


def fit_chosen(
    precisions: Array, scores: Array, kinds: Array, odds: Array, chosen: Array, joint: Array
) -> tuple[Array, Array]:
    """The mean and root of some terms among many, given the precision `joint` of those chosen.

    The others count singly, towards how common and how large such terms are.
    """
    variances = np.broadcast_to(_SIZES**2, (len(scores), len(_SIZES)))
    alone = np.array([precisions, scores])
    prior: Array | None = None
    for _ in range(_ROUNDS):
        if prior is not None:
            alone[:, chosen] = _cavities(joint, scores[chosen], prior)
        sizes = size_posterior(log_factors(alone[0], alone[1], variances), kinds, odds)
        matched = matching_prior(
            sizes[chosen], alone[0, chosen], alone[1, chosen], variances[chosen]
        )[0]
        prior = matched if prior is None else _damped(prior, matched)
    assert prior is not None
    return normal_posterior(joint, scores[chosen], prior)


def inherited(chances: Array) -> Array:
    """The factor on a term's prior chance, from the chance that a parent of it matters."""
    return _ORPHAN + (1 - _ORPHAN) * chances


def _damped(old: Array, new: Array) -> Array:
    """Undamped, correlated terms would all give way to each other, and then all come back."""
    return (_DAMPING * np.sqrt(old) + (1 - _DAMPING) * np.sqrt(new)) ** 2


def _cavities(precision: Array, score: Array, prior: Array) -> tuple[Array, Array]:
    """Each term's own precision and score, once the others are integrated out."""
    means, root = normal_posterior(precision, score, prior)
    variances = (root**2).sum(axis=1)
    return np.maximum(1 / variances - 1 / prior, 0), means / variances


def normal_posterior(precision: Array, score: Array, prior: Array) -> tuple[Array, Array]:
    """The mean, and a root of the covariance, under independent normal priors."""
    scales = np.sqrt(prior)
    system = precision * scales * scales[:, None]
    system.flat[:: len(score) + 1] += 1
    root = scales[:, None] * dtrtri(dpotrf(system, clean=True)[0])[0]
    return root @ (score @ root), root


def log_factors(precisions: Array, scores: Array, variances: Array) -> Array:
    """Terms × sizes: the log Bayes factor of that size against 0."""
    widened = 1 + variances * precisions[:, None]
    return 0.5 * (scores[:, None] ** 2 * variances / widened - np.log(widened))


def size_posterior(factors: Array, kinds: Array, odds: Array) -> Array:
    """Groups × sizes. What a row lacks of 1 is the probability that the group is 0."""
    top = np.maximum(factors.max(axis=1, keepdims=True), 0)
    scaled = np.exp(np.maximum(factors - top, -600))
    chance = odds[:, None, None] * _SHARES[:, None]  # groups × shares × 1
    zero = np.exp(np.maximum(-top, -600))[:, :, None]
    mixed = (1 - chance) * zero + chance * (scaled @ _SLABS.T)[:, None]  # … × typical sizes
    members = kinds == np.arange(kinds.max() + 1)[:, None]
    logs = members @ (np.log(mixed) + top[:, :, None]).reshape(len(kinds), -1)
    logs += np.tile(_LOG_PRIOR, len(_SHARES))
    best = np.maximum(logs.max(axis=1, keepdims=True), 0)
    settings = np.exp(logs - best)
    settings /= settings.sum(axis=1, keepdims=True) + np.exp(-best)  # the last is "none matters"
    by_typical = (settings[kinds].reshape(mixed.shape) * chance / mixed).sum(axis=1)
    return by_typical @ _SLABS * scaled


def matching_prior(
    sizes: Array, precisions: Array, scores: Array, variances: Array
) -> tuple[Array, Array]:
    """The normal prior with the same posterior mean, and the share of variance that it misses."""
    kept = 1 / (1 + variances * precisions[:, None])
    shrunk = variances * kept  # the posterior variance at each size
    mean = (sizes * shrunk).sum(axis=1) + 1e-14
    remaining = (sizes * kept).sum(axis=1) + np.maximum(1 - sizes.sum(axis=1), 1e-14)
    spread = np.maximum((sizes * shrunk**2).sum(axis=1) - mean**2, 0)
    return mean / remaining, spread * scores**2 / mean
