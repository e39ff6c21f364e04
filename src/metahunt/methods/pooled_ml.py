"""Pooled ML: a forest on all sources' rows and site covariates, calibrated over sites.

Refitting for each target and calibration site would cost more than all else together. Instead,
sites are dealt into blocks, and a small forest is grown without each pair of blocks. A target is
predicted by the forests that never saw it, and a calibration site by those that saw neither.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.seeds import derive_seed
from metahunt.estimators.conformal import centred_interval
from metahunt.estimators.covariates import CovariateEncoder
from metahunt.methods.case import Case, Prediction, RowMethod
from metahunt.sites.learners import build_learner
from metahunt.study.sections import LearnerChoice

_BLOCKS, _DEALS = 7, 2
_MIN_LEAF = 10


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
            return np.column_stack([X, np.tile(W[site], (len(X), 1))])

        training: dict[str, tuple[Array, ...]] = {}
        observed = {}
        for site in sorted({source for case in cases for source in case.sources}):
            if task == "causal":
                trial = rows.experiment(site, hypothesis, self.study.is_randomised(hypothesis))
                residuals = trial.treated - trial.propensity, trial.y - trial.y.mean()
                training[site] = with_site(site, trial.X), *residuals
                observed[site] = trial.effect_scores.mean()
            else:
                X, responses = rows.usable(site, hypothesis)
                training[site] = with_site(site, X), responses["y"]
                observed[site] = responses["y"].mean()
        everyone = np.vstack([with_site(site, rows.covariates[site]) for site in sites])
        owner = np.repeat(np.arange(len(sites)), [len(rows.covariates[site]) for site in sites])
        on_grid = rows.features(self.grid.points)
        grids = {case.target: on_grid[self.grid.indices[case.target]] for case in cases}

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
                asked = unseen[owner]
                targets = [s for s in itertools.compress(sites, unseen) if s in grids]
                parts = [everyone[asked], *(with_site(site, grids[site]) for site in targets)]
                values = self._grow(seen, np.vstack(parts), task, hypothesis, number)
                values, *on_grids = np.split(
                    values, np.cumsum([len(part) for part in parts[:-1]], dtype=int)
                )
                for site, function in zip(targets, on_grids, strict=True):
                    functions[site] += function
                totals = np.bincount(owner[asked], values, len(sites))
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
        scores = (blind - observed)[case.sources].abs().to_numpy()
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
        self, seen: list[tuple[Array, ...]], X: Array, task: str, hypothesis: str, number: int
    ) -> Array:
        *inputs, y = (np.concatenate(part) for part in zip(*seen, strict=True))
        # A target's forests together have as many trees as a site's random forest.
        trees = -(-self.study.trees.prediction // (_DEALS * (_BLOCKS - 1)))
        seed = derive_seed(self.study.seed, "pooled forest", task, hypothesis, number)
        preset = "causal_forest" if task == "causal" else "random_forest"
        centre, unit = y.mean(), y.std() or 1.0
        forest = build_learner(LearnerChoice(name=preset), trees, _MIN_LEAF, seed).fit(
            *inputs, (y - centre) / unit
        )
        return unit * np.ravel(forest.predict(X)) + (centre if task == "prediction" else 0)
