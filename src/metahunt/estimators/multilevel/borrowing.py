"""One pilot informs all of a target's hypotheses, since sites that deviate in one do in others.

A site's estimates miss what its covariates predict by e = d + ε. The true deviations d have the
correlation R between hypotheses. The sampling errors ε have the correlation C, since the same
people were measured. Only R says anything about the site, so the two must be told apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import UNBOUNDED, Summary
from metahunt.estimators.multilevel.model import Posterior
from metahunt.estimators.multilevel.noise import Noise
from metahunt.estimators.multilevel.predictive import OWN, Predictive

_DEPARTURES = np.array([0.05, 0.25, 0.6])  # prior standard deviations of a pair's R − C
_STEPS = 30
_UNLIKE = 0.02  # ÷ k: the chance that a target lies about k standard deviations from its prediction
_BORROWED_FREEDOM = 10.0  # the sources' weight in the variance of a pilot with clusters
_WILD = 3.0  # standard deviations; a larger surprise is one hypothesis's own affair
# No correlation is taken as perfect, or copies of an outcome would cancel each other's noise.
_OWN_SHARE = 0.02


@dataclass(frozen=True)
class Correlations:
    """Hypotheses × hypotheses."""

    deviations: Array  # R
    doubt: Array  # the variance of each entry of R
    errors: Array  # C

    @classmethod
    def of(
        cls, posteriors: Sequence[Posterior], sites: Sequence[Array], errors: Array | None
    ) -> Correlations:
        """`sites` numbers each posterior's sources. `errors` is C, if rows were there to tell.

        With a site's standardised residuals z, and a² = τ² / (τ² + v) = 1 − b²,

            E z_h z_k = R a_h a_k + C b_h b_k.

        R is shrunk towards C, where hypotheses of equal precision borrow nothing. An unknown C is
        taken to be the residuals' whole correlation, which errs on the same side.
        """
        z, a, b = np.zeros((3, len(posteriors), max(own.max() for own in sites) + 1))
        for row, (posterior, own) in enumerate(zip(posteriors, sites, strict=True)):
            z[row, own], shares = _standardised(posterior)
            a[row, own], b[row, own] = np.sqrt(shares), np.sqrt(1 - shares)
        present = (a + b > 0).astype(float)
        counts = present @ present.T
        if errors is None:
            squares = z**2 @ present.T
            observed = np.clip(z @ z.T / np.sqrt(squares * squares.T + 1e-12), -0.999, 0.999)
            errors = np.tanh(_shrunk(np.arctanh(observed), np.maximum(counts - 3, 0))[0])
        errors = _valid(errors)
        room, information = 1 - errors**2 + 1e-12, a**2 @ a.T**2
        excess = (a * z) @ (a * z).T - errors * (information + (a * b) @ (a * b).T)
        freedom = np.maximum(counts - 2, 0) / np.maximum(counts, 1)
        change, doubt = _shrunk(excess / (information + 1e-12) / room, information * freedom)
        return cls(_valid(errors + room * change), room**2 * doubt, errors)


def given_pilots(
    posteriors: Sequence[Posterior],
    predictives: Sequence[Predictive],
    pilots: Sequence[Summary | None],
    correlations: Correlations,
) -> list[Predictive]:
    """Each hypothesis after the pilot, which need not have measured all of them.

    In a normal approximation, all of the pilot's estimates amount to one sharper estimate for
    each hypothesis. That updates its own mixture, which keeps its heavy tails.
    """
    measured = np.array([pilot is not None for pilot in pilots])
    spreads, expected, surprises, noise = np.zeros((4, len(pilots)))
    for row, (predictive, pilot) in enumerate(zip(predictives, pilots, strict=True)):
        average = replace(predictive.average(), bounds=UNBOUNDED)
        spreads[row] = (average.quantile(ndtr(1)) - average.quantile(ndtr(-1))) / 2
        expected[row] = average.mean
        if pilot is None:
            continue
        noise[row] = pilot_variance(pilot, predictive.noise)
        if pilot.moments is not None and (shape := posteriors[row].shape):
            # Its people may be unlike the target's, and their covariates explain some noise.
            means = predictive.grid.completed(pilot.moments).means
            expected[row] += predictive.slopes(means - predictive.centre).mean
            noise[row] *= shape.unexplained() if pilot.freedom is None else 1
        surprises[row] = pilot.estimate - expected[row]
    values, variances = _sharpened(surprises / spreads, noise / spreads**2, measured, correlations)
    estimates, variances = expected + spreads * values, spreads**2 * variances
    predictives = [
        _open_to(own, spread, surprise)
        for own, spread, surprise in zip(predictives, spreads, surprises, strict=True)
    ]
    return [
        predictive.given(Summary(estimate, variance, moments=pilot.moments if pilot else None))
        if np.isfinite(variance)
        else predictive
        for predictive, pilot, estimate, variance in zip(
            predictives, pilots, estimates, variances, strict=True
        )
    ]


def pilot_variance(pilot: Summary, noise: Noise) -> float:
    """A variance from few people or clusters is unreliable, so the sources' is mixed in."""
    if pilot.freedom is None or not (pilot.size and noise.size):
        return noise.of_pilot(pilot.variance, pilot.size)
    steadied = (
        noise.of_pilot(pilot.variance, pilot.size) if np.isfinite(pilot.freedom) else pilot.variance
    )
    doubt = _BORROWED_FREEDOM / (pilot.freedom + _BORROWED_FREEDOM)
    return float((1 - doubt) * steadied + doubt * noise.variances(pilot.size).mean())


def _open_to(predictive: Predictive, spread: float, surprise: float) -> Predictive:
    """With a small chance that the target is unlike any source, as far off as its pilot says.

    This stands for a Cauchy tail. Without it, sources that agree would overrule any pilot.
    """
    if abs(surprise) <= _WILD * spread:
        return predictive
    rows = np.append(np.arange(len(predictive.weights)), predictive.weights.argmax())
    variances, chance = predictive.variances[rows], _UNLIKE * spread / abs(surprise)
    variances[-1, OWN] = surprise**2
    return replace(
        predictive,
        weights=np.append((1 - chance) * predictive.weights, chance),
        means=predictive.means[rows],
        variances=variances,
        learned=predictive.learned[rows],
    )


def _sharpened(
    surprises: Array, noise: Array, measured: Array, correlations: Correlations
) -> tuple[Array, Array]:
    """The one observation of each d, and its variance, that is worth all of them. d has variance 1.

    With the posterior mean m and variance P of d, and its prior variance T, these are
    m T / (T − P) and P T / (T − P). Doubt about R adds to the variance.
    """
    prior = correlations.deviations + np.diag(np.maximum(surprises**2 / _WILD**2 - 1 - noise, 0))
    roots = np.sqrt(noise)
    total = (prior + correlations.errors * roots * roots[:, None])[np.ix_(measured, measured)]
    inverse = np.zeros_like(prior)
    inverse[np.ix_(measured, measured)] = np.linalg.inv(total)
    gain, pulls = prior @ inverse, inverse @ surprises
    learned = (gain * prior).sum(axis=1)  # T − P
    doubt = (np.eye(len(gain)) - gain) ** 2 @ correlations.doubt @ pulls**2
    useful = measured | (learned > 1e-6)
    stretch = prior.diagonal() / np.where(useful, learned, 1)
    variances = (prior.diagonal() - learned) * stretch + doubt * stretch**2
    return prior @ pulls * stretch, np.where(useful, np.maximum(variances, 1e-12), np.inf)


def residuals(posterior: Posterior) -> Array:
    """Each source's estimate, less what its site covariates and its people predict."""
    level, evidence = posterior.level, posterior.evidence
    return evidence.estimates + evidence.centre - level.weights @ level.fitted().means


def _standardised(posterior: Posterior) -> tuple[Array, Array]:
    """The sources' standardised residuals, and the share of each one's variance that is real."""
    level, evidence = posterior.level, posterior.evidence
    between = (level.weights @ np.sqrt(level.between)) ** 2
    totals = between + evidence.variances
    z = np.clip(residuals(posterior) / np.sqrt(totals), -_WILD, _WILD)
    return z / np.sqrt(np.mean(z**2) + 1e-12), between / totals


def _shrunk(estimates: Array, precisions: Array) -> tuple[Array, Array]:
    """Each pair's posterior mean and variance. All pairs learn how common large values are."""
    pairs, squares = np.triu_indices(len(estimates), 1), _DEPARTURES[:, None] ** 2
    value, precision = estimates[pairs], precisions[pairs]
    kept = 1 / (1 + squares * precision)
    logs = 0.5 * (np.log(kept) - precision * kept * value**2)
    likelihoods, shares = np.exp(logs - logs.max(axis=0)), np.ones_like(squares)
    for _ in range(_STEPS):
        chances = shares * likelihoods / (shares * likelihoods).sum(axis=0)
        shares = 1 + chances.sum(axis=1, keepdims=True)
    means = (1 - kept) * value
    mean = (chances * means).sum(axis=0)
    found = np.zeros((2, *estimates.shape))
    found[0][pairs] = mean
    found[1][pairs] = (chances * (squares * kept + (means - mean) ** 2)).sum(axis=0)
    return found[0] + found[0].T, found[1] + found[1].T


def _valid(correlations: Array) -> Array:
    """Entries that were estimated one by one need not make a correlation matrix."""
    correlations = np.where(np.eye(len(correlations)), 1, np.clip(correlations, -1, 1))
    spectrum, directions = np.linalg.eigh(correlations)
    matrix = directions * np.maximum(spectrum, _OWN_SHARE) @ directions.T
    return matrix / np.sqrt(matrix.diagonal() * matrix.diagonal()[:, None])
