"""The model that a site fits: a preset, or a class of scikit-learn or econml."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from inspect import signature
from math import ceil
from typing import Any

import numpy as np

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.sites.known_learners import KNOWN, PRESETS, Protection
from metahunt.sites.nuisance import Experiment
from metahunt.sites.outcome_model import OutcomeModel
from metahunt.study.sections import LearnerChoice

type Predictor = Callable[[Array], Array]

# What econml's estimators call their model of the treatment.
_PROPENSITY_PARAMS = ("model_propensity", "model_t")
# Rows that one tree of a preset forest draws. More would add only depth, whose leaves are noise.
MOST_DRAWN = 40_000
_PROBING_TREES = 10  # enough for a mean over all rows


@dataclass(frozen=True)
class Learner:
    """Seeded, single-threaded, and with no leaf below `min_leaf`."""

    choice: LearnerChoice
    trees: int
    min_leaf: int
    seed: int

    @property
    def path(self) -> str:
        preset = PRESETS.get(self.choice.name)
        return preset.path if preset else self.choice.name

    @property
    def protection(self) -> Protection:
        return KNOWN[self.path].protection if self.path in KNOWN else Protection.NONE

    def estimator(self, rows: int = 0, **extra: Any) -> Any:
        """Unfitted, for so many `rows`. A leaf size that is given as a share is a share of them."""
        from metahunt.sites.forests import quickened

        name, kind = self.choice.name, self._kind()
        accepted = signature(kind).parameters
        ours = {"random_state": self.seed, "n_jobs": 1, "discrete_treatment": True}
        ours |= {"n_estimators": self.trees} if name in PRESETS else {}
        params: dict[str, Any] = {key: value for key, value in ours.items() if key in accepted}
        params |= (PRESETS[name].params if name in PRESETS else {}) | self.choice.params | extra
        if "min_samples_leaf" in accepted:
            params["min_samples_leaf"] = self._leaf_size(rows)
        try:
            model = quickened(kind(**params))
        except TypeError as error:
            raise InputError(f"The learner {name!r} does not take these params: {error}") from None
        is_free = name in PRESETS and "max_samples" in accepted and "max_samples" not in params
        if is_free and (model.max_samples or 1) * rows > MOST_DRAWN:
            model.set_params(max_samples=MOST_DRAWN)
        return model

    def fills_a_leaf(self, rows: int) -> bool:
        """Whether the subsample behind one tree's values holds as many people as a leaf must."""
        model = self.estimator(rows)
        if not hasattr(model, "min_samples_leaf"):
            return True
        drawn = getattr(model, "max_samples", None) or getattr(model, "subsample", 1.0)
        people = drawn if isinstance(drawn, int) and drawn > 1 else round(drawn * rows)
        # An honest tree spends half on its splits, and a bootstrap repeats up to half.
        halved = getattr(model, "honest", False) or getattr(model, "bootstrap", False)
        return bool((people // 2 if halved else people) >= self.min_leaf)

    def fit_regression(self, X: Array, y: Array, weights: Array | None = None) -> Predictor:
        model, centre, unit = self.estimator(len(y)), y.mean(), y.std()
        if np.ptp(y) == 0:
            return lambda X: np.full(len(X), y[0])
        model.fit(X, (y - centre) / unit, **self._weighted(model, weights))
        if weights is not None and getattr(model, "bootstrap", False):
            centre += unit * self._unseen_error(X, (y - centre) / unit, weights)
        return lambda X: centre + unit * np.ravel(model.predict(X))

    def fit_effect(
        self,
        experiment: Experiment,
        X: Array | None = None,
        scores: Array | None = None,
        weights: Array | None = None,
    ) -> Predictor:
        """The effect as a function of `X`, which may hold less than the experiment adjusts for.

        A plain regressor is fitted to `scores`, which are the experiment's own unless given.
        """
        from sklearn.base import RegressorMixin

        X, unit, kind = experiment.X if X is None else X, experiment.y.std(), self._kind()
        if issubclass(kind, RegressorMixin):
            scores = experiment.effect_scores if scores is None else scores
            return self.fit_regression(X, scores * (np.ptp(experiment.y) > 0), weights)
        if np.ptp(experiment.y) == 0:
            return lambda X: np.zeros(len(X))
        y = (experiment.y - experiment.y.mean()) / unit
        if hasattr(kind, "effect"):
            model = self._fit_effect_estimator(experiment, X, y, weights)
            return lambda X: unit * np.ravel(model.effect(X))
        # A generalised random forest works on what the covariates leave unexplained.
        forest = self.estimator(len(y)).fit(
            X,
            experiment.treated - experiment.propensity,
            y - OutcomeModel(experiment.terms, y, weights, experiment.design.clusters).held_out,
            sample_weight=experiment.residual_weights(weights),
        )
        return lambda X: unit * np.ravel(forest.predict(X))

    def _fit_effect_estimator(
        self, experiment: Experiment, X: Array, y: Array, weights: Array | None
    ) -> Any:
        """econml estimates propensities, so it gets a model that only reads ours from a column."""
        from metahunt.sites.adapters import GivenPropensity

        own, arm = self.choice.params, experiment.treated.astype(int)
        accepted = signature(self._kind()).parameters
        folds = _halves_by_cluster(experiment) if "cv" in accepted else {}
        key = next((key for key in _PROPENSITY_PARAMS if key in accepted), None)
        if key and key not in own and own.get("discrete_treatment", True):
            # DML regresses residuals on residuals; a doubly robust learner needs no weights.
            weights = experiment.residual_weights(weights) if key == "model_t" else weights
            controls = np.column_stack([experiment.terms, experiment.propensity])
            if np.array_equal(X, experiment.X):
                controls = controls[:, -1:]
            model = self.estimator(len(y), **{key: GivenPropensity()}, **folds)
            model.fit(y, arm, X=X, W=controls, sample_weight=weights)
        elif experiment.known is None and experiment.design.strata is None:
            model = self.estimator(len(y), **folds)
            model.fit(y, arm, X=X, **self._weighted(model, weights))
        else:
            remedy = (
                f"Remove {key} and discrete_treatment from its params, or use" if key else "Use"
            )
            raise InputError(
                f"The learner {self.choice.name!r} would estimate the probability of treatment, "
                f"which the study or its strata declare. {remedy} a learner such as "
                "econml.dr.LinearDRLearner."
            )
        return model

    def _unseen_error(self, X: Array, y: Array, weights: Array) -> float:
        """The weighted mean error of small forests, each on the half of the rows that it never saw.

        The weighted means of small leaves lean towards the unweighted one, and this is by how much.
        """
        errors, first = np.empty(len(y)), np.arange(len(y)) % 2 == 0
        for seen in (first, ~first):
            forest = self.estimator(len(y), n_estimators=min(self.trees, _PROBING_TREES))
            errors[~seen] = y[~seen] - forest.fit(X[seen], y[seen], weights[seen]).predict(X[~seen])
        return float(np.average(errors, weights=weights))

    def _weighted(self, model: Any, weights: Array | None) -> dict[str, Array]:
        from sklearn.utils.validation import has_fit_parameter

        if weights is not None and not has_fit_parameter(model, "sample_weight"):
            raise InputError("It takes no weights, which the study declares.")
        return {} if weights is None else {"sample_weight": weights}

    def _leaf_size(self, rows: int) -> int:
        asked = self.choice.params.get("min_samples_leaf", self.min_leaf)
        if isinstance(asked, float) and 0 < asked < 1:
            return max(self.min_leaf, ceil(asked * rows))
        if not isinstance(asked, int) or asked < self.min_leaf:
            raise InputError(
                f"The learner {self.choice.name!r} has min_samples_leaf {asked!r}. Give a share "
                f"below 1, or a whole number of at least limits.min_leaf_size, {self.min_leaf}."
            )
        return asked

    def _kind(self) -> Any:
        from sklearn.base import RegressorMixin

        name, (module, _, class_name) = self.choice.name, self.path.rpartition(".")
        try:
            kind = getattr(import_module(module), class_name)
        except ImportError, AttributeError:
            raise InputError(
                f"There is no learner {name!r}. Check the class's full name."
            ) from None
        if not isinstance(kind, type) or not (
            issubclass(kind, RegressorMixin) or hasattr(kind, "effect") or self.path in KNOWN
        ):
            raise InputError(
                f"The learner {name!r} is neither a regressor nor an estimator of effects."
            )
        return kind


def _halves_by_cluster(experiment: Experiment) -> dict[str, Any]:
    """econml's cross-fitting, with whole clusters dealt in turn so that each half has both arms."""
    if (clusters := experiment.design.clusters) is None:
        return {}
    shares = np.bincount(clusters, experiment.treated) / np.bincount(clusters)
    half = (shares.argsort(kind="stable").argsort() % 2)[clusters]
    return {"cv": [(np.flatnonzero(half != own), np.flatnonzero(half == own)) for own in (0, 1)]}
