"""Posterior intervals for a fitted MetaHunt.

An output's error is a·L + R. L is the error of the function's average, from the multilevel model,
and a is how much the output moves with that average. R is what the held-out residuals show beyond
that: normal, with a variance whose prior is flat in its logarithm. Without standard errors there
is no L, and R is everything.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import chdtri, stdtrit

from metahunt.core.arrays import Array
from metahunt.estimators.covariates import Design
from metahunt.estimators.hunt.calibration import Calibration
from metahunt.estimators.kernel_priors import Prior
from metahunt.estimators.multilevel.data import Summary, Target
from metahunt.estimators.multilevel.mixture import Mixture
from metahunt.estimators.multilevel.model import Posterior, Sources
from metahunt.estimators.multilevel.screening import PRIOR, Library
from metahunt.estimators.precision import noise_share, relative_variances

_BANDS = np.array([0, 0.01, 0.04, 0.12, 0.3, 0.6, 1])  # of R's variance, finest in its upper tail
_PRIOR_SITES = 3.0  # that say an output is no steadier than the average


@dataclass
class AverageModel:
    """The multilevel model of the functions' averages, given their standard errors."""

    design: Design
    averages: Array
    variances: Array
    prior: Prior = field(default_factory=lambda: PRIOR)

    @cached_property
    def posterior(self) -> Posterior:
        summaries = list(map(Summary, self.averages, self.variances, strict=True))
        posterior = Sources(Library(self.design), summaries).fit()
        posterior.prior = self.prior
        return posterior

    def predict(self, covariates: Array) -> Array:
        level = self.posterior.level
        return level.weights @ level.expected(covariates).means


@dataclass(frozen=True)
class PosteriorInterval:
    """One request for intervals. An *output* is a grid point, or an entry of the functional."""

    calibration: Calibration
    average: AverageModel | None
    functional: Callable[[Array], Array]
    alpha: float
    simultaneous: bool

    def bounds(
        self, covariates: Array, functions: Array, sizes: Array | None
    ) -> tuple[Array, Array]:
        """About the predicted `functions`. With relative `sizes`, for such a site's estimate."""
        calibration, centres = self.calibration, self.functional(functions)
        sites, predicted = calibration.cross_predictions()
        observed, their_sizes = calibration.functions[sites], calibration.sizes[sites]
        residuals = self._outputs(observed) - self._outputs(predicted)
        share = noise_share(residuals, their_sizes)
        weights = 1 / relative_variances(their_sizes, share) / len(sites)
        squares = weights @ residuals**2
        scales = np.ones(len(functions)) if sizes is None else relative_variances(sizes, share)
        alpha = self.alpha / (len(squares) if self.simultaneous else 1)
        if self.average is None:
            reach = stdtrit(len(sites) - 1, 1 - alpha / 2) * np.sqrt(scales[:, None] * squares)
            return centres - reach.reshape(centres.shape), centres + reach.reshape(centres.shape)
        of_average = weights @ ((observed - predicted) @ calibration.grid_weights) ** 2
        bounds = []
        for index, function in enumerate(functions):
            error = self._average_error(covariates[index], None if sizes is None else sizes[index])
            slopes = self._slopes(function, np.sqrt(error.variance))
            explained = slopes**2 * of_average
            # Where an output varies less than its share of the average, that share is scaled down.
            steadiness = np.minimum(squares, explained) / np.maximum(explained, 1e-300)
            slopes *= np.sqrt(
                (len(sites) * steadiness + _PRIOR_SITES) / (len(sites) + _PRIOR_SITES)
            )
            rest = scales[index] * np.maximum(squares - explained, 0)
            bounds.append(_combined(error, slopes, rest, len(sites) - 1).interval(alpha))
        lower, upper = np.stack(bounds, axis=1).reshape(2, *centres.shape)
        return centres + lower, centres + upper

    def _average_error(self, covariates: Array, size: float | None) -> Mixture:
        assert self.average is not None
        found = self.average.posterior.predict(Target(covariates)).average()
        error = Mixture(found.weights, found.means - found.mean, found.variances)
        if size is None:
            return error
        return error.with_noise(np.median(self.average.variances * self.calibration.sizes) / size)

    def _slopes(self, function: Array, step: Array) -> Array:
        """How much each output changes when the whole function rises by 1."""
        lower, upper = self._outputs(np.array([function - step, function + step]))
        return (upper - lower) / (2 * step)

    def _outputs(self, functions: Array) -> Array:
        return self.functional(functions).reshape(len(functions), -1)


def _combined(error: Mixture, slopes: Array, rest: Array, freedom: int) -> Mixture:
    """slopes × error, plus Student's t with the squared scale `rest`, as a scale mixture."""
    factors = freedom / chdtri(freedom, 1 - (_BANDS[1:] + _BANDS[:-1]) / 2)
    own, band = np.indices((len(error.weights), len(factors))).reshape(2, -1)
    return Mixture(
        error.weights[own] * np.diff(_BANDS)[band],
        error.means[own, None] * slopes,
        error.variances[own, None] * slopes**2 + factors[band, None] * rest,
    )
