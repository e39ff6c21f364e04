"""The held-out predictions behind each kind of conformal interval."""

from dataclasses import dataclass

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.conformal import MAX_REFITS, sites_needed
from metahunt.estimators.covariates import Design
from metahunt.estimators.hunt.recipe import Fit, Recipe
from metahunt.estimators.hunt.selection import split_sites
from metahunt.estimators.hunt.sources import Sources

_CV_PLUS_FOLDS = 20


@dataclass(frozen=True)
class Refit:
    """A fit that never saw the sites `held_out`."""

    fit: Fit
    training: Array
    held_out: Array

    def mixtures(self, covariates: Array) -> Array:
        return self.fit.mixtures(covariates, self.training, len(self.training) + len(self.held_out))


def refits(sources: Sources, recipe: Recipe, splits: list[tuple[Array, Array]]) -> list[Refit]:
    return [Refit(recipe.fit(sources.take(train)), train, held) for train, held in splits]


def jackknife_splits(sources: Sources, seed: int) -> list[tuple[Array, Array]]:
    return split_sites(
        sources, len(sources) if len(sources) <= MAX_REFITS else _CV_PLUS_FOLDS, seed
    )


def single_split(sources: Sources, alpha: float, seed: int) -> list[tuple[Array, Array]]:
    """30% of the sites calibrate, or as many as `alpha` needs if five remain to train."""
    count, needed = len(sources), sites_needed(alpha)
    size = max(round(0.3 * count), needed if needed <= count - 5 else 1)
    shuffled = np.concatenate([held for _, held in split_sites(sources, count, seed)])
    return [(np.sort(shuffled[size:]), np.sort(shuffled[:size]))]


def held_out_mixtures(sources: Sources, fits: list[Refit]) -> tuple[Array, Array]:
    """The held-out sites, and the prediction for each."""
    sites = np.concatenate([refit.held_out for refit in fits])
    return sites, np.vstack(
        [refit.mixtures(sources.design.matrix[refit.held_out]) for refit in fits]
    )


def relative_mixtures(
    sources: Sources, recipe: Recipe, splits: list[tuple[Array, Array]], column: int, views: Array
) -> tuple[Array, Array]:
    """As `held_out_mixtures`, where site j sees `views[j]` in one column of the design."""
    sites, mixtures = [], []
    for training, held_out in splits:
        train = sources.take(training)
        hull = recipe.hull(train)
        for site in held_out:
            matrix = sources.design.matrix.copy()
            matrix[:, column] = views[site]
            seen = Sources(Design(matrix[training], train.design.groups), train.space, train.sizes)
            fit = Fit.of(seen, hull, recipe.model)
            mixtures.append(fit.mixtures(matrix[[site]], training, len(sources)))
            sites.append(site)
    return np.array(sites), np.vstack(mixtures)
