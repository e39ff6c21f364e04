"""Fit one site's model for one hypothesis, and evaluate it on the grid."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.core.seeds import derive_seed
from metahunt.estimators.multilevel.data import LINEAR, Moments
from metahunt.participants.table import Participants
from metahunt.sites.aggregates import SiteResult
from metahunt.sites.basis import SharedBasis
from metahunt.sites.bounds import bounded
from metahunt.sites.disclosure.gate import Gate
from metahunt.sites.estimates import adjust, describe
from metahunt.sites.features import Features
from metahunt.sites.known_learners import Protection, objections
from metahunt.sites.learners import Learner, Predictor
from metahunt.sites.moments import site_moments, slopes_design_effect, uneven_noise
from metahunt.sites.point_sums import OwnGrid
from metahunt.sites.sample import Sample, usable_positions
from metahunt.study.sections import LearnerChoice
from metahunt.study.settings import SiteSettings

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
        self._encoded: dict[tuple[str, ...], tuple[Array, Array]] = {}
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
        return Sample.of(X, self.rows, self.study, hypothesis, task, self.gate)

    def for_sums(self, sample: Sample) -> Array:
        """A mask of the sample's rows, over which sums of covariates may be shared."""
        kept = np.ones(len(sample.y), bool)
        differs = len(kept) < len(self.covariates) or "w" in sample.responses  # from the profile
        if differs and not self.gate.is_open:
            X = self._encode(self.study.covariates)[0][sample.positions]
            order = usable_positions(X, sample.responses)
            kept[order] = self.gate.thinned(X[order])
        return kept

    def _result(self, hypothesis: str, task: str, flat: bool) -> SiteResult:
        sample = self.sample(hypothesis, task)
        result = SiteResult(self.name, hypothesis, task, len(sample.X))
        describe(result, sample, self.limits)
        if result.excluded:
            return result
        result.flat = flat or sample.has_few_events
        own_outcomes = self.rows.responses(hypothesis)["y"][sample.positions]
        result.top_coded = not np.array_equal(sample.responses["y"], own_outcomes)
        working = adjust(result, sample, flat) if task == "causal" else sample
        if (self.basis or self.points is not None) and not result.excluded:
            result.yes_no = bool(np.isin(sample.y, (0, 1)).all())
            if not result.flat:
                result.moments = self._moments(hypothesis, working, working.scores)
            if result.moments and result.arms:
                scores = self.gate.scores(sample.experiment.arm_scores[1])
                result.control_moments = self._moments(hypothesis, sample, scores, result.moments)
        if self.points is not None and not result.excluded:
            self._add_function(result, working)
            if self.own_grid is not None:
                result.point_sums = self.own_grid.sums(
                    sample.positions, sample.scores, sample.design.weights
                )
        return result

    def _moments(
        self, hypothesis: str, sample: Sample, scores: Array, beside: Moments | None = None
    ) -> Moments | None:
        """On those columns of the basis that the site has, and the gate lets through.

        `beside` other moments, only their columns are used.
        """
        if self.basis is None:
            return None
        names = tuple(self.study.covariates_of(hypothesis, sample.task))
        basis = self.basis.of(names)
        if names not in self._on_basis:
            self._on_basis[names] = basis.at_site(self.covariates)
        (columns, values), kept = self._on_basis[names], self.for_sums(sample)
        values, scores = values[sample.positions[kept]], scores[kept]
        if beside is not None:
            columns, values = beside.columns, values[:, np.isin(columns, beside.columns)]
        parents = np.searchsorted(columns, basis.terms.parents[columns])
        shown = sample.shown(values, scores, kept, parents)
        if not shown.any():
            return None
        if not shown.all():  # a large site's values are too many to copy for nothing
            columns, values = columns[shown], values[:, shown]
        design = sample.design
        weights, inflation = self.gate.narrowed(design.weights)[kept], 1.0
        if design.clusters is not None:
            lines = values[:, basis.terms.kinds[columns] == LINEAR]
            inflation = slopes_design_effect(lines, scores, weights, design.clusters[kept])
        if sample.link and beside is None:
            inflation *= uneven_noise(values, scores, weights)
        moments = site_moments(columns, values, scores, weights, inflation)
        if design.is_weighted:  # the means describe the population that the estimate is for
            moments = replace(moments, means=np.average(values, 0, design.weights[kept]))
        return moments

    def _add_function(self, result: SiteResult, sample: Sample) -> None:
        hypothesis, task = result.hypothesis, result.task
        _, points = self._encode(self.study.covariates_of(hypothesis, task))
        learner = self._learner(hypothesis, task)
        try:
            result.flat |= not learner.fills_a_leaf(result.n)
            if result.flat:
                level = result.adjusted if task == "causal" else result.estimate
                result.values = np.full(len(points), 0.0 if result.arms else level)
                return
            predict = _at_full_weight(_fitted(learner, sample), sample)
            result.values = bounded(predict(points), lambda: predict(sample.X), sample.y, task)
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

    def _encode(self, names: list[str]) -> tuple[Array, Array]:
        """The site's rows, and the grid's points."""
        if (key := tuple(names)) not in self._encoded:
            covariates = self.covariates[names]
            features = Features(covariates)
            X = features(covariates)
            self._encoded[key] = X, X[:0] if self.points is None else features(self.points)
        return self._encoded[key]


def _at_full_weight(predict: Predictor, sample: Sample) -> Predictor:
    """A model that saw narrowed weights is moved to the level that the real ones give."""
    narrowed, weights = sample.model_weights, sample.design.weights
    if narrowed is None or np.allclose(narrowed, weights):
        return predict
    shift = np.mean((weights - narrowed) * (sample.scores - predict(sample.X)))
    return lambda points: predict(points) + shift


def _fitted(learner: Learner, sample: Sample) -> Predictor:
    """The gate supplies whatever protection the learner lacks."""

    def fit(X: Array) -> Predictor:
        if sample.task == "causal":
            return learner.fit_effect(sample.experiment, X, sample.scores, sample.model_weights)
        return learner.fit_regression(X, sample.y, sample.model_weights)

    gate, X = sample.gate, sample.X
    if gate.is_open:
        return fit(X)
    if learner.protection is Protection.LINEAR:
        shown = sample.shown(X, sample.scores, np.ones(len(X), bool))
        predict = fit(X * shown)
        return lambda points: predict(points * shown)
    predict = fit(X := gate.binned(X))
    if learner.protection is Protection.LEAVES:
        return predict
    return replace(learner, choice=_SMOOTHER).fit_regression(X, predict(X))
