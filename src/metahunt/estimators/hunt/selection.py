"""Cross-validation of the number of bases and of the denoising."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.estimators.hunt.hull import Hull
from metahunt.estimators.hunt.recipe import (
    Denoising,
    Fit,
    Recipe,
    basis_counts,
    denoising_choices,
    hunt,
)
from metahunt.estimators.hunt.sources import Sources
from metahunt.estimators.hunt.weight_models.base import WeightModel
from metahunt.estimators.hunt.weight_models.gaussian_process import GaussianProcess

DEFAULT_COUNTS = (2, 3, 4, 5, 6)  # the range that the published recipe cross-validates


def split_sites(sources: Sources, folds: int, seed: int) -> list[tuple[Array, Array]]:
    """Random (training, held-out) pairs that do not depend on the order in which sites come."""
    # Random numbers are dealt to the sites in order of their distance from the mean function.
    order = np.argsort(sources.space.gram.diagonal(), kind="stable")
    folds = min(folds, len(order))
    fold_of = np.empty(len(order), dtype=int)
    fold_of[order] = np.random.default_rng(seed).permutation(len(order)) % folds
    return [(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(folds)]


@dataclass(frozen=True)
class CrossValidation:
    denoisings: Sequence[Denoising]
    counts: Sequence[int | None]
    errors: Array  # denoisings × counts × folds; NaN where a fold could not supply the bases
    unconverged: Array  # the same shape

    def ranking(self) -> list[tuple[int, int]]:
        """(Denoising, count) positions from best to worst. Ties go to the earlier of each."""
        means = np.nan_to_num(self.errors.mean(axis=2), nan=np.inf)
        return [divmod(int(i), len(self.counts)) for i in np.argsort(means, None, kind="stable")]

    def to_frame(self) -> pd.DataFrame:
        folds = self.errors.shape[2]
        return pd.DataFrame(
            {
                "denoise": np.repeat([describe(d) for d in self.denoisings], len(self.counts)),
                "n_bases": list(self.counts) * len(self.denoisings),
                "cv_error": self.errors.mean(axis=2).ravel(),
                "cv_se": self.errors.std(axis=2, ddof=1).ravel() / np.sqrt(folds),
                "unconverged_folds": [
                    ", ".join(map(str, np.flatnonzero(flags) + 1))
                    for flags in self.unconverged.reshape(-1, folds)
                ],
            }
        )


def describe(denoising: Denoising) -> str:
    return "none" if denoising is None else str(denoising)


def choose_recipe(
    sources: Sources, n_bases: Any, denoise: Any, model: WeightModel, folds: int, seed: int
) -> tuple[Recipe, CrossValidation | None]:
    """The best candidate that the sites can supply, and the errors if there were several."""
    denoisings = denoising_choices(denoise)
    counts: Sequence[int | None] = [None]
    if n_bases is not None:
        counts = basis_counts(n_bases)
    elif denoisings != ["shrink"] or not isinstance(model, GaussianProcess):
        counts = DEFAULT_COUNTS
    validation, ranking = None, [(0, 0)]
    if len(denoisings) * len(counts) > 1:
        splits = split_sites(sources, folds, seed)
        validation = cross_validate(sources, splits, denoisings, counts, model)
        ranking = validation.ranking()
    for row, column in ranking:
        if counts[column] is None or hunt(sources, denoisings[row], [counts[column]]):
            return Recipe(denoisings[row], counts[column], model), validation
    if n_bases is None or denoise == "cv":  # the caller left room to give way, and is warned
        return Recipe(None, counts[0], model), validation
    raise InputError(
        f"The sites cannot supply {counts[0]} bases with denoising '{describe(denoisings[0])}': "
        "too few distinct functions remain. Lower n_bases, or use denoise='cv' or False."
    )


def cross_validate(
    sources: Sources,
    splits: list[tuple[Array, Array]],
    denoisings: Sequence[Denoising],
    counts: Sequence[int | None],
    model: WeightModel,
) -> CrossValidation:
    """The mean distance between held-out and predicted functions, for every combination."""
    errors = np.full((len(denoisings), len(counts), len(splits)), np.nan)
    unconverged = np.zeros(errors.shape, dtype=bool)
    for fold, (training, held_out) in enumerate(splits):
        train, covariates = sources.take(training), sources.design.matrix[held_out]
        scored: dict[bytes, tuple[float, bool]] = {}  # many denoisings find the same bases
        for row, denoising in enumerate(denoisings):
            for count, bases in hunt(train, denoising, counts).items():
                key = bases.mixtures.tobytes()
                if key not in scored:
                    fit = Fit.of(train, Hull.of(bases, train.space), model)
                    weights = fit.weights.predict(covariates)
                    mixtures = bases.among(training, len(sources))
                    error = sources.space.errors(weights, mixtures, held_out).mean()
                    scored[key] = error, not fit.converged
                place = row, counts.index(count), fold
                errors[place], unconverged[place] = scored[key]
    return CrossValidation(denoisings, counts, errors, unconverged)
