"""Pooled ML: a forest on all sources' rows and site covariates, calibrated over sites.

Refitting for each target and calibration site would cost more than all else together. Instead,
sites are dealt into blocks, and a small forest is grown without each pair of blocks. A target is
predicted by the forests that never saw it, and a calibration site by those that saw neither.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.seeds import derive_seed
from metahunt.estimators.conformal import centred_interval
from metahunt.estimators.covariates import CovariateEncoder
from metahunt.estimators.ratios import Arms, Link, working_ratios
from metahunt.methods.case import Case, Prediction, RowMethod, source_results
from metahunt.sites.aggregates import SiteResult
from metahunt.sites.learners import Learner
from metahunt.sites.sample import Sample
from metahunt.study.sections import LearnerChoice

_BLOCKS, _DEALS = 7, 2
_MIN_LEAF = 10


@dataclass(frozen=True)
class _Training:
    """One source's rows, as the forest takes them."""

    inputs: tuple[Array, ...]  # the covariates and, for an effect, the arm's residual
    y: Array
    weights: Array
    average: float
    arms: Arms | None

    @classmethod
    def of(cls, result: SiteResult, sample: Sample, with_site: Callable[[Array], Array]) -> Self:
        X, y, weights = with_site(sample.X), sample.y, sample.design.weights
        if sample.task == "prediction":
            return cls((X,), y, weights, float(np.average(y, weights=weights)), None)
        trial = sample.experiment
        inputs, average = (X, trial.treated - trial.propensity), trial.average(sample.scores)[0]
        y, balanced = y - np.average(y, weights=weights), trial.residual_weights(weights)
        return cls(
            inputs, y, weights if balanced is None else balanced, average, result.adjusted_arms
        )


def _with_ratios(seen: list[_Training], link: Link | None) -> list[_Training]:
    """Each site's log ratio becomes its effect, and the site weighs as much as that is precise."""
    if link is None:
        return seen
    ratios, variances = working_ratios([own.arms for own in seen if own.arms], link)
    return [
        replace(
            own,
            y=own.y + ratio * own.inputs[1],
            weights=own.weights / (own.weights @ own.inputs[1] ** 2 * variance),
        )
        for own, ratio, variance in zip(seen, ratios, variances, strict=True)
    ]


class PooledForest(RowMethod):
    label = "Pooled ML"

    def predict(self, cases: Sequence[Case]) -> list[Prediction]:
        task, hypothesis = cases[0].task, cases[0].hypothesis
        rows = self.rows(hypothesis, task)
        sites = sorted(rows.covariates)
        W = dict(
            zip(sites, CovariateEncoder(self.site_covariates.loc[sites]).design.matrix, strict=True)
        )

        def with_site(site: str, X: Array) -> Array:
            # Trees work in single precision, which halves the memory.
            return np.hstack([X, np.tile(W[site], (len(X), 1))], dtype=np.float32)

        training = {
            site: _Training.of(result, rows.sample(result, self.study), partial(with_site, site))
            for site, result in source_results(cases).items()
        }
        observed = {site: own.average for site, own in training.items()}
        everyone = np.vstack([with_site(site, rows.covariates[site]) for site in sites])
        owner = np.repeat(np.arange(len(sites)), [len(rows.covariates[site]) for site in sites])
        on_grid = rows.features(self.grid.points)
        grids = {case.target: on_grid[self.grid.indices[case.target]] for case in cases}
        weights = np.concatenate([rows.weights[site] for site in sites])

        # Forests × sites: each forest's average over each site that it never saw.
        averages = []
        functions = {site: np.zeros(len(points)) for site, points in grids.items()}  # their sums
        for number, unseen in enumerate(self._left_out(len(sites), task, hypothesis)):
            seen = [
                training[s]
                for s, out in zip(sites, unseen, strict=True)
                if s in training and not out
            ]
            if seen and unseen.any():
                asked, seen = unseen[owner], _with_ratios(seen, cases[0].link)
                targets = [s for s in itertools.compress(sites, unseen) if s in grids]
                parts = [everyone[asked], *(with_site(site, grids[site]) for site in targets)]
                values = self._grow(seen, np.vstack(parts), task, hypothesis, number)
                values, *on_grids = np.split(
                    values, np.cumsum([len(part) for part in parts[:-1]], dtype=int)
                )
                for site, function in zip(targets, on_grids, strict=True):
                    functions[site] += function
                totals = np.bincount(owner[asked], values * weights[asked], len(sites))
                averages.append(np.where(unseen, totals / np.bincount(owner), np.nan))
        table = pd.DataFrame(averages, columns=sites)
        forests = table.count()
        return [
            self._calibrated(
                case, table, pd.Series(observed), functions[case.target] / forests[case.target]
            )
            for case in cases
        ]

    def _calibrated(
        self, case: Case, averages: pd.DataFrame, observed: pd.Series, function: Array
    ) -> Prediction:
        blind = averages[averages[case.target].notna()].mean()
        own = [r.adjusted if r.arms else observed[r.site] for r in case.results]
        scores = (blind[case.sources] - own).abs().to_numpy()
        centre = np.array([[blind[case.target]]])
        interval = centred_interval(
            centre, scores[np.isfinite(scores), None], np.ones(1), self.alpha
        )
        return Prediction.of(centre, interval, function=function)

    def _left_out(self, sites: int, task: str, hypothesis: str) -> list[Array]:
        rng = np.random.default_rng(derive_seed(self.study.seed, "blocks", task, hypothesis))
        deals = [rng.permutation(sites) % _BLOCKS for _ in range(_DEALS)]
        return [
            np.isin(deal, pair)
            for deal in deals
            for pair in itertools.combinations(range(_BLOCKS), 2)
        ]

    def _grow(
        self, seen: list[_Training], X: Array, task: str, hypothesis: str, number: int
    ) -> Array:
        parts = ((*own.inputs, own.y, own.weights) for own in seen)
        *inputs, y, given = (np.concatenate(part) for part in zip(*parts, strict=True))
        # A target's forests together have as many trees as a site's random forest.
        trees = -(-self.study.trees.prediction // (_DEALS * (_BLOCKS - 1)))
        seed = derive_seed(self.study.seed, "pooled forest", task, hypothesis, number)
        preset = "causal_forest" if task == "causal" else "random_forest"
        learner = Learner(LearnerChoice(name=preset), trees, _MIN_LEAF, seed)
        weights = given / given.mean() if np.ptp(given) else None
        if task == "prediction":
            return learner.fit_regression(inputs[0], y, weights)(X)
        unit = y.std() or 1.0
        forest = learner.estimator(len(y))
        forest.fit(*inputs, (y - y.mean()) / unit, sample_weight=weights)
        return unit * np.ravel(forest.predict(X))
