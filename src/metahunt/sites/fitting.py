"""Fit one site's model for one hypothesis, and evaluate it on the grid."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.core.seeds import derive_seed
from metahunt.estimators.multilevel.data import Moments
from metahunt.participants.table import Participants
from metahunt.sites.aggregates import Exclusion, SiteResult
from metahunt.sites.basis import SharedBasis
from metahunt.sites.bounds import bounded
from metahunt.sites.disclosure.gate import Gate
from metahunt.sites.features import Features
from metahunt.sites.known_learners import Protection, objections
from metahunt.sites.learners import Learner, Predictor
from metahunt.sites.moments import site_moments
from metahunt.sites.point_sums import OwnGrid
from metahunt.sites.sample import Sample, usable_positions
from metahunt.study.sections import LearnerChoice, Limits
from metahunt.study.settings import SiteSettings

_MOST_WITHOUT_OVERLAP = 0.5
_SMOOTHER = LearnerChoice(name="random_forest", params={"max_features": 1.0})


class Site:
    """One site's rows, for its checks and plain estimates.

    With grid `points` it also fits its model, and with a `basis` it gives its moments. With
    its `own_grid`, it gives the sums that it is scored against when held out.
    """

    def __init__(
        self,
        name: str,
        rows: Participants,
        study: SiteSettings,
        points: pd.DataFrame | None = None,
        basis: SharedBasis | None = None,
        own_grid: OwnGrid | None = None,
    ) -> None:
        self.name, self.rows, self.study, self.points = name, rows, study, points
        self.basis, self.own_grid, self.gate = basis, own_grid, Gate.of(study)
        self.limits = self.gate.limits(study.limits)
        self._encoded: dict[tuple[str, ...], tuple[Array, Array, Array]] = {}
        self._on_basis: dict[tuple[str, ...], tuple[Array, Array]] = {}

    @cached_property
    def covariates(self) -> pd.DataFrame:
        """As the gate lets them through."""
        return self.gate.covariates(self.rows.covariates(self.study.covariates))

    def results(self, hypothesis: str, *, flat: bool = False) -> list[SiteResult]:
        """With `flat`, nothing in them ties the outcome to covariates."""
        return [self._result(hypothesis, task, flat) for task in self.study.tasks_of(hypothesis)]

    def sample(self, hypothesis: str, task: str) -> Sample:
        X = self._encode(self.study.covariates_of(hypothesis, task))[0]
        responses = self.rows.responses(hypothesis)
        usable = usable_positions(X, responses)
        responses = self.gate.responses({role: own[usable] for role, own in responses.items()})
        randomised = self.study.is_randomised(hypothesis)
        return Sample(task, usable, X[usable], responses, randomised, self.gate)

    def for_sums(self, sample: Sample) -> Array:
        """A mask of the sample's rows, over which sums of covariates may be shared."""
        kept = np.ones(len(sample.y), bool)
        if not self.gate.is_open and len(kept) < len(self.covariates):
            X = self._encode(self.study.covariates)[0][sample.positions]
            order = usable_positions(X, sample.responses)
            kept[order] = self.gate.thinned(X[order])
        return kept

    def _result(self, hypothesis: str, task: str, flat: bool) -> SiteResult:
        sample = self.sample(hypothesis, task)
        result = SiteResult(self.name, hypothesis, task, **_describe(sample, self.limits))
        if result.excluded:
            return result
        result.flat = flat or sample.has_few_events
        own_outcomes = self.rows.responses(hypothesis)["y"][sample.positions]
        result.top_coded = not np.array_equal(sample.y, own_outcomes)
        if task == "causal":
            _adjust(result, sample, flat)
        if self.points is not None and not result.excluded:
            result.yes_no = bool(np.isin(sample.y, (0, 1)).all())
            result.moments = None if result.flat else self._moments(hypothesis, sample)
            self._add_function(result, sample)
            if self.own_grid is not None:
                result.point_sums = self.own_grid.sums(sample.positions, sample.scores)
        return result

    def _moments(self, hypothesis: str, sample: Sample) -> Moments | None:
        """On those columns of the basis that the site has, and the gate lets through."""
        if self.basis is None:
            return None
        names = tuple(self.study.covariates_of(hypothesis, sample.task))
        basis = self.basis.of(names)
        if names not in self._on_basis:
            self._on_basis[names] = basis.at_site(self.covariates)
        (columns, values), kept = self._on_basis[names], self.for_sums(sample)
        values, scores = values[sample.positions[kept]], sample.scores[kept]
        treated = None if sample.treated is None else sample.treated[kept]
        parents = np.searchsorted(columns, basis.terms.parents[columns])
        shown = self.gate.columns(values, scores, treated, parents)
        return site_moments(columns[shown], values[:, shown], scores) if shown.any() else None

    def _add_function(self, result: SiteResult, sample: Sample) -> None:
        hypothesis, task = result.hypothesis, result.task
        _, distinct, inverse = self._encode(self.study.covariates_of(hypothesis, task))
        learner = self._learner(hypothesis, task)
        try:
            result.flat |= not learner.fills_a_leaf(result.n)
            if result.flat:
                level = result.adjusted if task == "causal" else result.estimate
                result.values = np.full(len(inverse), level)
                return
            predict = _fitted(learner, sample)
            values = bounded(predict(distinct), lambda: predict(sample.X), sample.y, task)
            result.values = values[inverse]
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(
                f"The {task} learner {learner.choice.name!r} failed at site {self.name!r} for "
                f"{hypothesis}; check learners. {error}"
            ) from error

    def _learner(self, hypothesis: str, task: str) -> Learner:
        study = self.study
        choice = study.learner_at(self.name, task)
        if not self.gate.is_open and (found := objections(choice)):
            raise InputError(f"With grid.private, {'; '.join(found)}. Change learners.")
        seed = derive_seed(study.seed, "site model", self.name, hypothesis, task)
        return Learner(choice, study.trees.of(task), self.limits.min_leaf_size, seed)

    def _encode(self, names: list[str]) -> tuple[Array, Array, Array]:
        """The site's rows, the grid's distinct rows, and each grid point's place among those."""
        if (key := tuple(names)) not in self._encoded:
            covariates = self.covariates[names]
            features = Features(covariates)
            points = features(covariates[:0] if self.points is None else self.points)
            self._encoded[key] = (
                features(covariates),
                *np.unique(points, axis=0, return_inverse=True),
            )
        return self._encoded[key]


def _fitted(learner: Learner, sample: Sample) -> Predictor:
    """The gate supplies whatever protection the learner lacks."""

    def fit(X: Array) -> Predictor:
        if sample.task == "causal":
            return learner.fit_effect(sample.experiment, X, sample.scores)
        return learner.fit_regression(X, sample.y)

    gate, X = sample.gate, sample.X
    if gate.is_open:
        return fit(X)
    if learner.protection is Protection.LINEAR:
        shown = gate.columns(X, sample.scores, sample.treated)
        predict = fit(X * shown)
        return lambda points: predict(points * shown)
    predict = fit(X := gate.binned(X))
    if learner.protection is Protection.LEAVES:
        return predict
    return replace(learner, choice=_SMOOTHER).fit_regression(X, predict(X))


def _adjust(result: SiteResult, sample: Sample, flat: bool) -> None:
    """Adds the checks of the design, and the effect that allows for it."""
    experiment = sample.experiment
    decided = experiment.without_overlap()
    result.poor_overlap = 0.0 if sample.gate.few(decided) else float(decided.mean())
    if result.poor_overlap > _MOST_WITHOUT_OVERLAP:
        detail = f"covariates decide the arm of {result.poor_overlap:.0%}"
        result.excluded = Exclusion("poor overlap", detail)
        return
    result.imbalance, result.imbalance_freedom = experiment.imbalance()
    if result.flat:
        traceable = [flat or sample.gate.has_few_events(arm) for arm in sample.arms]
        result.adjusted, result.adjusted_se = experiment.weighted_effect(traceable)
    else:
        result.adjusted = sample.scores.mean()
        result.adjusted_se = sample.scores.std(ddof=1) / np.sqrt(result.n)


def _describe(sample: Sample, limits: Limits) -> dict[str, Any]:
    """Counts, the plain estimate where there is one, and why the site cannot be a source."""
    size, arms = len(sample.y), sample.arms
    result: dict[str, Any] = {"n": size}
    smallest, counts = min(map(len, arms)), f"{size} usable rows"
    if sample.task == "causal":
        result["n_treated"] = len(arms[0])
        counts = f"{len(arms[0])} treated, {len(arms[1])} control"
    if smallest >= 2:
        result["estimate"] = arms[0].mean() - (arms[1].mean() if sample.task == "causal" else 0)
        result["se"] = np.sqrt(sum(arm.var(ddof=1) / len(arm) for arm in arms))
    if size < limits.min_site_size:
        result["excluded"] = Exclusion(f"fewer than {limits.min_site_size} participants", counts)
    elif smallest == 0:
        result["excluded"] = Exclusion("only one arm", counts)
    elif smallest < limits.min_arm_size:
        result["excluded"] = Exclusion(f"an arm of fewer than {limits.min_arm_size}", counts)
    if "excluded" in result and smallest >= 2 and limits.use_small_sites and sample.gate.is_open:
        result |= {"excluded": None, "small": True}
    return result
