"""Conformal intervals for a fitted MetaHunt.

Every method takes the residuals r_j of calibration sites that a fit never saw, and scores them
as |r_j| / s(n_j), where s(n)² is the relative variance of a site of size n. A target of size n
then gets its prediction ± s(n) × a quantile of the scores. The methods differ in which sites
calibrate, and in which fit predicts the target.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.estimators.conformal import band_scores, centred_interval, plus_interval
from metahunt.estimators.hunt.calibration import Calibration, Refit
from metahunt.estimators.precision import noise_share, relative_variances

METHODS = ("cross", "split", "jackknife+")


@dataclass(frozen=True)
class _Residuals:
    values: Array  # sites × outputs
    sizes: Array  # relative to the median source

    def standardised(self, share: float) -> Array:
        return self.values / np.sqrt(relative_variances(self.sizes, share))[:, None]


@dataclass(frozen=True)
class ConformalInterval:
    """One request for intervals. An *output* is a grid point, or an entry of the functional."""

    calibration: Calibration
    functional: Callable[[Array], Array]
    alpha: float
    simultaneous: bool

    def bounds(self, method: str, covariates: Array, sizes: Array) -> tuple[Array, Array]:
        """Lower and upper bounds for targets with these encoded covariates and relative sizes."""
        if self.calibration.views and method != "cross":
            raise InputError(
                f"calibrate_relative works only with method='cross', and this is {method!r}."
            )
        compute = {"cross": self._cross, "split": self._split, "jackknife+": self._jackknife}
        lower, upper = compute[method](covariates, sizes)
        shape = (len(covariates), *self.functional(self.calibration.functions[:1]).shape[1:])
        return lower.reshape(shape), upper.reshape(shape)

    def _cross(self, covariates: Array, sizes: Array) -> tuple[Array, Array]:
        """Every source calibrates, as predicted from the others. The whole fit is the centre."""
        residuals = self._residuals(*self.calibration.cross_predictions())
        centre = self._outputs(self.calibration.predict(self.calibration.whole, covariates))
        return centred_interval(centre, *self._scores(residuals, sizes), self.alpha)

    def _split(self, covariates: Array, sizes: Array) -> tuple[Array, Array]:
        """One fit is the centre, and sites outside it calibrate: new ones, or sources set aside."""
        calibration = self.calibration
        if calibration.new_sites is None:
            refit = calibration.split_refit(self.alpha)
            residuals = self._source_residuals(refit, refit.held_out)
        else:
            refit, (their_covariates, functions, their_sizes) = (
                calibration.whole,
                calibration.new_sites,
            )
            predicted = self._outputs(calibration.predict(refit, their_covariates))
            residuals = _Residuals(self._outputs(functions) - predicted, their_sizes)
        # The guarantee holds only if the calibration sites have no say in the scales.
        scores, scales = self._scores(
            residuals, sizes, training=self._source_residuals(refit, refit.training)
        )
        centre = self._outputs(calibration.predict(refit, covariates))
        return centred_interval(centre, scores, scales, self.alpha)

    def _jackknife(self, covariates: Array, sizes: Array) -> tuple[Array, Array]:
        """Each source calibrates around the target's prediction by the fit that left it out."""
        calibration, refits = self.calibration, self.calibration.jackknife_refits()
        scores, scales = self._scores(self._residuals(*calibration.held_out(refits)), sizes)
        sites_per_refit = [len(refit.held_out) for refit in refits]
        # Targets × refits × atoms. Grid values are formed for one target at a time, to save memory.
        mixtures = np.stack([refit.mixtures(covariates) for refit in refits], axis=1)
        bounds = []
        for own, scale in zip(mixtures, scales, strict=True):
            centres = self._outputs(calibration.on_grid(own)).repeat(sites_per_refit, axis=0)
            bounds.append(plus_interval(centres, scale * scores, self.alpha))
        lower, upper = np.stack(bounds, axis=1)
        return lower, upper

    def _scores(
        self, residuals: _Residuals, sizes: Array, training: _Residuals | None = None
    ) -> tuple[Array, Array]:
        """The scores (sites × outputs) and the targets' s(n). `training`, if given, sets s."""
        known = training or residuals
        share = noise_share(known.values, known.sizes)
        scores = np.abs(residuals.standardised(share))
        if self.simultaneous:
            scores = band_scores(scores, training.standardised(share) if training else None)
        return scores, np.sqrt(relative_variances(sizes, share))

    def _source_residuals(self, refit: Refit, sites: Array) -> _Residuals:
        covariates = self.calibration.design.matrix[sites]
        return self._residuals(sites, self.calibration.predict(refit, covariates))

    def _residuals(self, sites: Array, predicted: Array) -> _Residuals:
        observed = self._outputs(self.calibration.functions)[sites]
        return _Residuals(observed - self._outputs(predicted), self.calibration.sizes[sites])

    def _outputs(self, functions: Array) -> Array:
        return self.functional(functions).reshape(len(functions), -1)
