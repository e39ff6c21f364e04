"""The model that a site fits: a preset, or a class of scikit-learn or econml."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.sites.nuisance import Experiment, OutcomeModel
from metahunt.study.sections import LearnerChoice

Predictor = Callable[[Array], Array]

_PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "causal_forest": ("econml.grf.CausalForest", {"inference": False}),
    "random_forest": ("sklearn.ensemble.RandomForestRegressor", {"max_features": 0.4}),
    "gradient_boosting": (
        "sklearn.ensemble.GradientBoostingRegressor",
        {"max_depth": 2, "learning_rate": 0.03, "subsample": 0.7},
    ),
    "linear": ("sklearn.linear_model.BayesianRidge", {}),
}


def build_learner(learner: LearnerChoice, trees: int, min_leaf: int, seed: int) -> Any:
    """An unfitted estimator that is seeded, single-threaded and has no leaf below `min_leaf`."""
    name, own = learner.name, learner.params
    path, preset = _PRESETS.get(name, (name, {}))
    module, _, class_name = path.rpartition(".")
    try:
        kind = getattr(import_module(module), class_name)
    except (ImportError, AttributeError):
        raise InputError(f"There is no learner {name!r}. Check the class's full name.") from None
    if not _is_learner(kind):
        raise InputError(
            f"The learner {name!r} is neither a regressor nor an estimator of effects."
        )
    _cache_tree_parameters(module.partition(".")[0])
    accepted = signature(kind).parameters
    ours = {"random_state": seed, "n_jobs": 1, "discrete_treatment": True}
    ours |= {"n_estimators": trees} if name in _PRESETS else {}
    params = {key: value for key, value in ours.items() if key in accepted} | preset | own
    if "min_samples_leaf" in accepted:
        params["min_samples_leaf"] = max(min_leaf, own.get("min_samples_leaf", 0))
    try:
        return kind(**params)
    except TypeError as error:
        raise InputError(f"The learner {name!r} does not take these params: {error}") from None


def protects_individuals(model: Any) -> bool:
    """Whether a prediction always pools several people: a linear model, or trees with leaves."""
    return hasattr(model, "min_samples_leaf") or type(model).__module__.startswith(
        ("sklearn.linear_model", "sklearn.dummy", "econml.dml.dml", "econml.dr")
    )


def fit_regression(model: Any, X: Array, y: Array) -> Predictor:
    centre, unit = y.mean(), y.std()
    if np.ptp(y) == 0:
        return lambda X: np.full(len(X), y[0])
    model.fit(X, (y - centre) / unit)
    return lambda X: centre + unit * np.ravel(model.predict(X))


def fit_effect(model: Any, experiment: Experiment) -> Predictor:
    X, unit = experiment.X, experiment.y.std()
    if np.ptp(experiment.y) == 0:
        return lambda X: np.zeros(len(X))
    y = (experiment.y - experiment.y.mean()) / unit
    if hasattr(model, "effect"):
        model.fit(y, experiment.treated.astype(int), X=X)
        return lambda X: unit * np.ravel(model.effect(X))
    if not type(model).__module__.startswith("econml."):
        return fit_regression(model, X, experiment.effect_scores)
    # A generalised random forest works on what the covariates leave unexplained.
    model.fit(
        X,
        experiment.treated - experiment.propensity,
        y - OutcomeModel(experiment.terms, y).held_out,
    )
    return lambda X: unit * np.ravel(model.predict(X))


def _is_learner(kind: Any) -> bool:
    from sklearn.base import RegressorMixin

    return isinstance(kind, type) and (
        issubclass(kind, RegressorMixin)
        or hasattr(kind, "effect")
        or kind.__name__ == "CausalForest"
    )


@cache
def _cache_tree_parameters(package: str) -> None:
    """Forests inspect their tree class five times per tree: 40% of a small site's time."""
    if package == "econml":
        from econml.grf._base_grftree import GRFTree as Tree
    else:
        from sklearn.tree import DecisionTreeRegressor as Tree
    cached: Any = cache(Tree._get_param_names.__func__)
    Tree._get_param_names = classmethod(cached)
