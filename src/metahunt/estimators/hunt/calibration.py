"""The held-out predictions and refits behind each kind of conformal interval."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.conformal import MAX_REFITS, sites_needed
from metahunt.estimators.covariates import Design
from metahunt.estimators.functions import FunctionSpace, evaluate_mixtures
from metahunt.estimators.hunt.recipe import Fit, Recipe
from metahunt.estimators.hunt.selection import split_sites
from metahunt.estimators.hunt.sources import Sources
from metahunt.estimators.hunt.weight_models.gaussian_process import FittedProcess, ProcessPredictor

_JACKKNIFE_FOLDS = 20  # beyond MAX_REFITS sites; each refit still sees 95% of them
_SPLIT_SHARE = 0.3  # of the sites calibrate, which leaves most for the harder job of fitting
_FEWEST_TO_TRAIN = 5  # with fewer, a finite interval would surround a worthless fit
_USUAL_ALPHAS = (0.01, 0.05, 0.1, 0.2, 0.5)  # a saved model holds the split for each of these


@dataclass(frozen=True)
class Refit:
    """A fit to the sites `training`, which never saw the sites `held_out`."""

    fit: Fit
    training: Array
    held_out: Array

    def mixtures(self, covariates: Array) -> Array:
        return self.fit.mixtures(covariates, self.training, len(self.training) + len(self.held_out))


@dataclass
class Calibration:
    """A fit, what it was made from, and the refits that intervals have needed so far."""

    design: Design
    functions: Array  # sources × grid points
    grid_weights: Array
    sizes: Array  # relative to the median source
    recipe: Recipe
    fit: Fit
    folds: int
    seed: int
    new_sites: tuple[Array, Array, Array] | None = None  # their covariates, functions and sizes
    views: dict[int, Array] = field(default_factory=dict)  # by column: row j is as site j sees it
    cross: tuple[Array, Array] | None = None
    jackknife: list[Refit] | None = None
    splits: dict[int, Refit] = field(default_factory=dict)  # by the number of calibration sites

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.design, FunctionSpace.of(self.functions, self.grid_weights), self.sizes)

    @property
    def whole(self) -> Refit:
        return Refit(self.fit, np.arange(len(self.sizes)), np.arange(0))

    def on_grid(self, mixtures: Array) -> Array:
        return evaluate_mixtures(mixtures, self.functions)

    def predict(self, refit: Refit, covariates: Array) -> Array:
        return self.on_grid(refit.mixtures(covariates))

    def held_out(self, refits: list[Refit]) -> tuple[Array, Array]:
        """The sites that these refits left out, and the function predicted for each."""
        mixtures = [refit.mixtures(self.design.matrix[refit.held_out]) for refit in refits]
        return np.concatenate([r.held_out for r in refits]), self.on_grid(np.vstack(mixtures))

    def cross_predictions(self) -> tuple[Array, Array]:
        """Every source, and its function as predicted from the others."""
        if self.cross is None:
            if self.views:
                self.cross = self._each_as_target()
            elif isinstance(self.fit.weights, FittedProcess) and self.recipe.count is None:
                # The hull then has bases to spare, so the regression alone decides the error.
                predicted = self.on_grid(self.fit.weights.held_out_mixtures())
                self.cross = np.arange(len(self.sizes)), predicted
            else:
                self.cross = self.held_out(self._refits(self.folds))
        return self.cross

    def jackknife_refits(self) -> list[Refit]:
        if self.jackknife is None:
            count = len(self.sizes)
            self.jackknife = self._refits(count if count <= MAX_REFITS else _JACKKNIFE_FOLDS)
        return self.jackknife

    def split_refit(self, alpha: float) -> Refit:
        """A fit without a random share of the sites, or without as many as `alpha` needs."""
        count, needed = len(self.sizes), sites_needed(alpha)
        size = max(round(_SPLIT_SHARE * count), needed if needed <= count - _FEWEST_TO_TRAIN else 1)
        if size not in self.splits:
            shuffled = np.concatenate(
                [held for _, held in split_sites(self.sources, count, self.seed)]
            )
            self.splits[size] = self._refit(np.sort(shuffled[size:]), np.sort(shuffled[:size]))
        return self.splits[size]

    def reopened(self) -> FittedProcess:
        """The default weight model, ready for a new prior. A loaded one must search again."""
        process = self.fit.weights
        if isinstance(process, ProcessPredictor):
            prior, process = process.prior, FittedProcess(self.sources, self.fit.hull)
            process.prior = prior
        assert isinstance(process, FittedProcess)
        self.fit, self.cross = Fit(self.fit.hull, process), None
        return process

    def for_saving(self) -> Calibration:
        """Make every refit now, so that a later release has none to make differently."""
        self.cross_predictions()
        if not self.views:  # with views, the other methods are refused
            self.jackknife_refits()
            for alpha in _USUAL_ALPHAS if self.new_sites is None else ():
                self.split_refit(alpha)
        return self

    def _refit(self, training: Array, held_out: Array) -> Refit:
        fit = self.recipe.fit(self.sources.take(training))
        if isinstance(fit.weights, FittedProcess):  # a hundred whole searches would fill memory
            fit = Fit(fit.hull, fit.weights.predictor())
        return Refit(fit, training, held_out)

    def _refits(self, folds: int) -> list[Refit]:
        return [self._refit(*split) for split in split_sites(self.sources, folds, self.seed)]

    def _each_as_target(self) -> tuple[Array, Array]:
        """As `held_out`, but the weight model is refitted to each held-out site's own views."""
        sites, mixtures = [], []
        for training, held_out in split_sites(self.sources, self.folds, self.seed):
            train = self.sources.take(training)
            hull = self.recipe.hull(train)
            for site in held_out:
                matrix = self.design.matrix.copy()
                for column, views in self.views.items():
                    matrix[:, column] = views[site]
                seen = Sources(
                    Design(matrix[training], self.design.groups), train.space, train.sizes
                )
                fit = Fit.of(seen, hull, self.recipe.model)
                mixtures.append(fit.mixtures(matrix[[site]], training, len(self.sizes)))
                sites.append(site)
        return np.array(sites), self.on_grid(np.vstack(mixtures))
