"""Conformal intervals for a fitted MetaHunt."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, suggestion
from metahunt.estimators.conformal import band_scores, centred_interval, plus_interval
from metahunt.estimators.functions import evaluate_mixtures
from metahunt.estimators.hunt import calibration
from metahunt.estimators.hunt.calibration import Refit
from metahunt.estimators.hunt.recipe import Fit, Recipe
from metahunt.estimators.hunt.selection import split_sites
from metahunt.estimators.hunt.sources import Sources
from metahunt.estimators.hunt.weight_models.gaussian_process import FittedProcess
from metahunt.estimators.precision import noise_share, relative_variances

METHODS = ("cross", "split", "jackknife+")


@dataclass
class Calibrator:
    sources: Sources
    recipe: Recipe
    fit: Fit
    functions: Array
    folds: int
    seed: int
    new_sites: tuple[Array, Array, Array] | None = field(default=None, init=False)
    relative: tuple[int, Array] | None = field(default=None, init=False)

    def interval(
        self,
        covariates: Array,
        sizes: Array,
        functional: Callable[[Array], Array],
        alpha: float,
        method: str | None,
        simultaneous: bool,
    ) -> tuple[Array, Array]:
        if method not in (None, *METHODS):
            raise InputError(f"Unknown method {method!r}. {suggestion(str(method), METHODS)}")
        observed = functional(self.functions)
        shape = (len(covariates), *observed.shape[1:])
        observed = observed.reshape(len(observed), -1)

        def values(mixtures: Array) -> Array:
            return functional(evaluate_mixtures(mixtures, self.functions)).reshape(
                len(mixtures), -1
            )

        everyone = np.arange(len(self.sources))
        centre, training = Refit(self.fit, everyone, everyone[:0]), everyone
        if self.new_sites is not None and method in (None, "split"):
            their_covariates, functions, their_sizes = self.new_sites
            residuals = functional(functions).reshape(len(functions), -1)
            residuals = residuals - values(centre.mixtures(their_covariates))
            exact = True
        else:
            if exact := method == "split":
                splits = calibration.single_split(self.sources, alpha, self.seed)
                (centre,) = calibration.refits(self.sources, self.recipe, splits)
                training = centre.training
                sites, predicted = calibration.held_out_mixtures(self.sources, [centre])
            elif method == "jackknife+":
                sites, predicted = calibration.held_out_mixtures(self.sources, self._jackknife)
            else:
                sites, predicted = self.cross_predictions()
            residuals, their_sizes = observed[sites] - values(predicted), self.sources.sizes[sites]

        # Split conformal keeps its guarantee only if calibration sites have no say in the scales.
        known, known_sizes = residuals, their_sizes
        if exact:
            known = observed[training] - values(
                centre.mixtures(self.sources.design.matrix[training])
            )
            known_sizes = self.sources.sizes[training]
        share = noise_share(known, known_sizes)
        scores = np.abs(residuals) / np.sqrt(relative_variances(their_sizes, share))[:, None]
        scales = np.sqrt(relative_variances(sizes, share))
        if simultaneous:
            reference = known / np.sqrt(relative_variances(known_sizes, share))[:, None]
            scores = band_scores(scores, reference if exact else None)

        if method == "jackknife+":
            counts = [len(refit.held_out) for refit in self._jackknife]
            mixtures = np.stack([refit.mixtures(covariates) for refit in self._jackknife], axis=1)
            bounds = [
                plus_interval(values(own).repeat(counts, axis=0), scale * scores, alpha)
                for own, scale in zip(mixtures, scales, strict=True)
            ]
            lower, upper = np.stack(bounds, axis=1)
        else:
            lower, upper = centred_interval(
                values(centre.mixtures(covariates)), scores, scales, alpha
            )
        return lower.reshape(shape), upper.reshape(shape)

    def cross_predictions(self) -> tuple[Array, Array]:
        """Every source, and its prediction from the others."""
        if self.relative is not None:
            return calibration.relative_mixtures(
                self.sources, self.recipe, self._splits, *self.relative
            )
        if isinstance(self.fit.weights, FittedProcess) and self.recipe.count is None:
            return np.arange(len(self.sources)), self.fit.weights.held_out_mixtures()
        return self._out_of_fold

    @property
    def _splits(self) -> list[tuple[Array, Array]]:
        return split_sites(self.sources, self.folds, self.seed)

    @cached_property
    def _out_of_fold(self) -> tuple[Array, Array]:
        fits = calibration.refits(self.sources, self.recipe, self._splits)
        return calibration.held_out_mixtures(self.sources, fits)

    @cached_property
    def _jackknife(self) -> list[Refit]:
        splits = calibration.jackknife_splits(self.sources, self.seed)
        return calibration.refits(self.sources, self.recipe, splits)
