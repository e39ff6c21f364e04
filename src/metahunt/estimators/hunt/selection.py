"""Cross-validation of the number of bases and of the denoising."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.estimators.hunt.hull import Hull
from metahunt.estimators.hunt.recipe import Denoising, Fit, hunt
from metahunt.estimators.hunt.sources import Sources
from metahunt.estimators.hunt.weight_models.base import WeightModel


def split_sites(sources: Sources, folds: int, seed: int) -> list[tuple[Array, Array]]:
    """Random (training, held-out) pairs that do not depend on the order in which sites come."""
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
        """Positions from best to worst. Ties go to less denoising, and then to fewer bases."""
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
                    fit = Fit.of(train, Hull(bases, train.space), model)
                    weights = fit.weights.predict(covariates)
                    mixtures = bases.among(training, len(sources))
                    error = sources.space.errors(weights, mixtures, held_out).mean()
                    scored[key] = error, not fit.converged
                place = row, counts.index(count), fold
                errors[place], unconverged[place] = scored[key]
    return CrossValidation(denoisings, counts, errors, unconverged)
