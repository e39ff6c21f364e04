"""The learners that a site accepts, what each protects, and the bounds on its params."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from math import inf
from typing import Any

from metahunt.core.errors import listing
from metahunt.study.sections import LearnerChoice

MOST_TREES = 20_000


class Protection(Enum):
    """Why a learner's value pools several people. The gate supplies what is lacking."""

    LEAVES = auto()  # it averages over leaves of a minimum size, in random subsamples
    LINEAR = auto()  # it is linear in its columns, so it is as safe as they are
    NONE = auto()  # it can follow one person, as boosting does


@dataclass(frozen=True)
class Between:
    low: float
    high: float

    def __contains__(self, value: object) -> bool:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return is_number and self.low <= value <= self.high  # type: ignore[operator]

    def __str__(self) -> str:
        return f"from {self.low:g} to {self.high:g}" if self.high < inf else f"{self.low:g} or more"


@dataclass(frozen=True)
class Known:
    protection: Protection
    params: Mapping[str, Between | tuple[Any, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Preset:
    path: str
    params: dict[str, Any] = field(default_factory=dict)


PRESETS = {
    "causal_forest": Preset("econml.grf.CausalForest", {"inference": False}),
    "random_forest": Preset("sklearn.ensemble.RandomForestRegressor", {"max_features": 0.4}),
    "gradient_boosting": Preset(
        "sklearn.ensemble.GradientBoostingRegressor",
        {"max_depth": 2, "learning_rate": 0.03, "subsample": 0.7},
    ),
    "linear": Preset("sklearn.linear_model.BayesianRidge"),
}

_POSITIVE = Between(0, inf)
_TREE = dict.fromkeys(
    ("min_samples_leaf", "min_samples_split", "max_depth", "max_features"), _POSITIVE
)
_FOREST = _TREE | {"n_estimators": Between(4, MOST_TREES)}
# Below this share, a tree's value rests on a handful of people.
_SUBSAMPLED = _FOREST | {"max_samples": Between(0.2, 0.99)}
_FOLDS = {"cv": Between(2, 10)}
_HONEST: dict[str, Any] = _SUBSAMPLED | {"inference": (False, True)}
_BOOSTED = _TREE | {"n_estimators": Between(1, 1000), "learning_rate": Between(0, 0.3)}
_PENALISED = {"alpha": _POSITIVE, "max_iter": Between(1, 100_000)}
_MIXED = {"l1_ratio": Between(0, 1)}

KNOWN = {
    "econml.grf.CausalForest": Known(Protection.LEAVES, _HONEST),
    "econml.dml.CausalForestDML": Known(Protection.LEAVES, _HONEST | _FOLDS),
    "econml.dr.ForestDRLearner": Known(Protection.LEAVES, _SUBSAMPLED | _FOLDS),
    "sklearn.ensemble.RandomForestRegressor": Known(Protection.LEAVES, _SUBSAMPLED),
    "econml.dml.LinearDML": Known(Protection.LINEAR, _FOLDS),
    "econml.dml.SparseLinearDML": Known(Protection.LINEAR, _FOLDS),
    "econml.dr.LinearDRLearner": Known(Protection.LINEAR, _FOLDS),
    "econml.dr.SparseLinearDRLearner": Known(Protection.LINEAR, _FOLDS),
    "sklearn.dummy.DummyRegressor": Known(Protection.LINEAR, {"strategy": ("mean",)}),
    "sklearn.linear_model.BayesianRidge": Known(Protection.LINEAR),
    "sklearn.linear_model.LinearRegression": Known(Protection.LINEAR),
    "sklearn.linear_model.Ridge": Known(Protection.LINEAR, _PENALISED),
    "sklearn.linear_model.RidgeCV": Known(Protection.LINEAR, _FOLDS),
    "sklearn.linear_model.Lasso": Known(Protection.LINEAR, _PENALISED),
    "sklearn.linear_model.LassoCV": Known(Protection.LINEAR, _FOLDS),
    "sklearn.linear_model.ElasticNet": Known(Protection.LINEAR, _PENALISED | _MIXED),
    "sklearn.linear_model.ElasticNetCV": Known(Protection.LINEAR, _FOLDS | _MIXED),
    "sklearn.tree.DecisionTreeRegressor": Known(Protection.NONE, _TREE),
    "sklearn.ensemble.ExtraTreesRegressor": Known(Protection.NONE, _FOREST),
    "sklearn.ensemble.GradientBoostingRegressor": Known(
        Protection.NONE, _BOOSTED | {"subsample": Between(0.5, 1)}
    ),
    "sklearn.ensemble.HistGradientBoostingRegressor": Known(
        Protection.NONE, {"max_iter": Between(1, 1000), "learning_rate": Between(0, 0.3)} | _TREE
    ),
}


def objections(learner: LearnerChoice) -> list[str]:
    """Why a site does not run this learner. Nothing is imported to find out."""
    name = learner.name
    known = KNOWN.get(PRESETS[name].path if name in PRESETS else name)
    if known is None:
        return [f"the learner {name!r} is not one that is known to pool several people"]
    found = []
    for key, value in learner.params.items():
        if key not in known.params:
            settable = listing(known.params) or "none"
            found.append(f"the learner {name!r} may not set {key} (it may set {settable})")
        elif value not in (allowed := known.params[key]):
            bounds = allowed if isinstance(allowed, Between) else f"one of {listing(allowed)}"
            found.append(f"the learner {name!r} has {key} {value!r}, which must be {bounds}")
    return found
