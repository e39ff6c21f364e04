"""Fit one site's model for one hypothesis, and evaluate it on the grid."""

from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.core.seeds import derive_seed
from metahunt.participants.table import Participants
from metahunt.sites.aggregates import Exclusion, SiteResult
from metahunt.sites.bounds import bounded
from metahunt.sites.features import Features
from metahunt.sites.learners import Learner
from metahunt.sites.nuisance import Experiment
from metahunt.study.sections import Limits
from metahunt.study.settings import SiteSettings

_MOST_WITHOUT_OVERLAP = 0.5


class Site:
    """One site's rows. Without grid `points`, only its checks and plain estimates are made."""

    def __init__(
        self, name: str, rows: Participants, study: SiteSettings, points: pd.DataFrame | None = None
    ) -> None:
        self.name, self.rows, self.study, self.points = name, rows, study, points
        self._encoded: dict[tuple[str, ...], tuple[Array, Array, Array]] = {}

    def results(self, hypothesis: str) -> list[SiteResult]:
        return [self._result(hypothesis, task) for task in self.study.tasks_of(hypothesis)]

    def learner(self, hypothesis: str, task: str) -> Learner:
        study = self.study
        learner = study.learner_at(self.name, task)
        seed = derive_seed(study.seed, "site model", self.name, hypothesis, task)
        return Learner(learner, study.trees.of(task), study.limits.min_leaf_size, seed)

    def _result(self, hypothesis: str, task: str) -> SiteResult:
        X, distinct, inverse = self._encode(tuple(self.study.covariates_of(hypothesis, task)))
        X, responses = usable_rows(X, self.rows.responses(hypothesis))
        result = SiteResult(
            self.name, hypothesis, task, **_describe(responses, task, self.study.limits)
        )
        if result.excluded:
            return result
        if task == "causal":
            experiment = experiment_of(X, responses, self.study.is_randomised(hypothesis))
            result.poor_overlap = experiment.poor_overlap()
            if result.poor_overlap > _MOST_WITHOUT_OVERLAP:
                result.excluded = Exclusion(
                    "poor overlap", f"covariates decide the arm of {result.poor_overlap:.0%}"
                )
                return result
            result.imbalance, result.imbalance_freedom = experiment.imbalance()
            result.adjusted = experiment.effect_scores.mean()
            result.adjusted_se = experiment.effect_scores.std(ddof=1) / np.sqrt(result.n)
        if self.points is None:
            return result
        learner, y = self.learner(hypothesis, task), responses["y"]
        if not learner.fills_a_leaf(result.n):
            level = result.adjusted if task == "causal" else result.estimate
            result.flat, result.values = True, np.full(len(inverse), level)
            return result
        try:
            predict = (
                learner.fit_effect(experiment) if task == "causal" else learner.fit_regression(X, y)
            )
            result.values = bounded(predict(distinct), lambda: predict(X), y, task)[inverse]
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(
                f"The {task} learner {learner.choice.name!r} failed at site {self.name!r} for "
                f"{hypothesis}; check learners. {error}"
            ) from error
        return result

    def _encode(self, names: tuple[str, ...]) -> tuple[Array, Array, Array]:
        """The site's rows, the grid's distinct rows, and each grid point's place among those."""
        if names not in self._encoded:
            covariates = self.rows.covariates(list(names))
            features = Features(covariates)
            points = features(covariates[:0] if self.points is None else self.points)
            self._encoded[names] = (
                features(covariates),
                *np.unique(points, axis=0, return_inverse=True),
            )
        return self._encoded[names]


def usable_rows(X: Array, responses: dict[str, Array]) -> tuple[Array, dict[str, Array]]:
    """Those with an outcome and an arm, in an order that does not depend on the file's."""
    usable = np.flatnonzero(np.isfinite(list(responses.values())).all(axis=0))
    usable = usable[np.lexsort([values[usable] for values in (*responses.values(), *X.T)])]
    return X[usable], {role: values[usable] for role, values in responses.items()}


def experiment_of(X: Array, responses: dict[str, Array], randomised: bool | None) -> Experiment:
    treated = responses["t"] == 1
    known = responses.get("p", np.full(len(treated), treated.mean()) if randomised else None)
    return Experiment(X, treated, responses["y"], known)


def _describe(responses: dict[str, Array], task: str, limits: Limits) -> dict[str, Any]:
    """Counts, the plain estimate where there is one, and why the site cannot be a source."""
    y = responses["y"]
    result: dict[str, Any] = {"n": len(y)}
    arms = [y] if task == "prediction" else [y[responses["t"] == 1], y[responses["t"] == 0]]
    smallest, counts = min(map(len, arms)), f"{len(y)} usable rows"
    if task == "causal":
        result["n_treated"] = len(arms[0])
        counts = f"{len(arms[0])} treated, {len(arms[1])} control"
    if smallest >= 2:
        result["estimate"] = arms[0].mean() - (arms[1].mean() if task == "causal" else 0)
        result["se"] = np.sqrt(sum(arm.var(ddof=1) / len(arm) for arm in arms))
    if len(y) < limits.min_site_size:
        result["excluded"] = Exclusion(f"fewer than {limits.min_site_size} participants", counts)
    elif smallest == 0:
        result["excluded"] = Exclusion("only one arm", counts)
    elif smallest < limits.min_arm_size:
        result["excluded"] = Exclusion(f"an arm of fewer than {limits.min_arm_size}", counts)
    return result
