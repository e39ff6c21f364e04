"""Objects as JSON and arrays, and back.

An object is stored as its tag and its fields: those of a dataclass, or else its attributes. One
with a `for_saving` method is stored as what that returns. Arrays lie end to end in one pool per
type, because a model with its refits has thousands.

Tags and field names are the format, so classes may move or be renamed but these may not.
To extend it, give a new class a tag, and give a new field a default (in a plain class, a class
attribute) with which older files keep their meaning. A release that meets a tag or a dataclass
field that it lacks asks for an upgrade. Anything else needs a new version.
"""

import math
from collections import defaultdict
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, listing
from metahunt.estimators import kernel_priors, kernels
from metahunt.estimators.covariates import CovariateEncoder, Design
from metahunt.estimators.hunt import calibration, hull, posterior, recipe, selection, sources, spa
from metahunt.estimators.hunt.model import MetaHunt
from metahunt.estimators.hunt.weight_models import (
    dirichlet,
    gaussian_process,
    regressors,
)
from metahunt.estimators.labels import label_text
from metahunt.estimators.maximin.model import Maximin
from metahunt.estimators.maximin.noise import Overlap
from metahunt.estimators.maximin.summaries import SiteSummary
from metahunt.estimators.maximin.survival import SurvMaximin

MODELS: dict[str, Any] = {"metahunt": MetaHunt, "maximin": Maximin, "surv_maximin": SurvMaximin}
TAGS: dict[str, Any] = MODELS | {
    "covariate_encoder": CovariateEncoder,
    "design": Design,
    "components": sources.Components,
    "neighbourhood": spa.Neighbourhood,
    "bases": hull.Bases,
    "hull": hull.Hull,
    "recipe": recipe.Recipe,
    "fit": recipe.Fit,
    "cross_validation": selection.CrossValidation,
    "calibration": calibration.Calibration,
    "average_model": posterior.AverageModel,
    "refit": calibration.Refit,
    "feature_map": kernels.FeatureMap,
    "prior": kernel_priors.Prior,
    "gaussian_process": gaussian_process.GaussianProcess,
    "kernel_term": gaussian_process.KernelTerm,
    "process_predictor": gaussian_process.ProcessPredictor,
    "dirichlet": dirichlet.Dirichlet,
    "kernel_dirichlet": dirichlet.KernelDirichlet,
    "fitted_dirichlet": dirichlet.FittedDirichlet,
    "log_ratio": regressors.LogRatio,
    "softmax_network": regressors.SoftmaxNetwork,
    "softmax_layers": regressors.SoftmaxLayers,
    "regressor": regressors.Regressor,
    "fitted_regressor": regressors.FittedRegressor,
    "maximin_site": SiteSummary,
    "overlap": Overlap,
}
_TAG_OF = {kind: tag for tag, kind in TAGS.items()}


class Encoder:
    def __init__(self) -> None:
        self._arrays: dict[str, list[Array]] = defaultdict(list)
        self._filled: dict[str, int] = defaultdict(int)
        # By identity, so that an array is stored once. Holding it keeps its identity from reuse.
        self._places: dict[int, tuple[Array, list[Any]]] = {}

    def pools(self) -> dict[str, Any]:
        return {pool: np.concatenate(arrays) for pool, arrays in self._arrays.items()}

    def encode(self, value: Any) -> Any:
        match value:
            case np.generic():
                return value.item()
            case None | str() | int() | float():
                return value
            case np.ndarray() if value.dtype.kind in "biuf":
                return {"array": self._place(value)}
            case pd.Index():
                numeric = pd.api.types.is_numeric_dtype(value)
                return {"labels": value.tolist() if numeric else list(map(label_text, value))}
            case dict():
                return {"dict": [[self.encode(part) for part in item] for item in value.items()]}
            case tuple():
                return {"tuple": [self.encode(item) for item in value]}
            case list() | range() | np.ndarray():
                return {"list": [self.encode(item) for item in value]}
        if type(value).__module__.startswith("sklearn."):
            return {"scikit-learn": self._place(np.frombuffer(_dump_regressor(value), np.uint8))}
        value = value.for_saving() if hasattr(value, "for_saving") else value
        if type(value) not in _TAG_OF:
            raise _unsavable([type(value).__name__])
        names = [field.name for field in fields(value)] if is_dataclass(value) else vars(value)
        content = {name: self.encode(getattr(value, name)) for name in names}
        return {"tag": _TAG_OF[type(value)], "fields": content}

    def _place(self, array: Array) -> list[Any]:
        """The array's pool, its start there, and its shape."""
        if id(array) not in self._places:
            pool = array.dtype.name
            self._places[id(array)] = array, [pool, self._filled[pool], array.shape]
            self._arrays[pool].append(array.ravel())
            self._filled[pool] += array.size
        return self._places[id(array)][1]


class Decoder:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays

    def decode(self, value: Any) -> Any:
        match value:
            case {"array": [pool, start, shape]}:
                return self.arrays[pool][start : start + math.prod(shape)].reshape(shape)
            case {"labels": labels}:
                return pd.Index(labels)
            case {"dict": items}:
                return {self.decode(key): self.decode(item) for key, item in items}
            case {"tuple": items}:
                return tuple(map(self.decode, items))
            case {"list": items}:
                return list(map(self.decode, items))
            case {"scikit-learn": place}:
                return _load_regressor(self.decode({"array": place}).tobytes())
            case {"tag": tag, "fields": content}:
                return _build(tag, {name: self.decode(item) for name, item in content.items()})
            case dict():
                raise _from_later_release(value)
        return value


def _build(tag: str, content: dict[str, Any]) -> Any:
    if tag not in TAGS:
        raise _from_later_release([tag])
    kind: Any = TAGS[tag]
    if hasattr(kind, "__dataclass_fields__"):
        if unknown := content.keys() - {field.name for field in fields(kind)}:
            raise _from_later_release(unknown)
        return kind(**content)
    instance = kind.__new__(kind)
    vars(instance).update(content)
    return instance


def _dump_regressor(estimator: Any) -> bytes:
    import skops.io

    data = skops.io.dumps(estimator)
    if foreign := [
        name for name in skops.io.get_untrusted_types(data=data) if not _is_trusted(name)
    ]:
        raise _unsavable(foreign)
    return data


def _load_regressor(data: bytes) -> Any:
    import skops.io

    names = skops.io.get_untrusted_types(data=data)
    if foreign := [name for name in names if not _is_trusted(name)]:
        raise InputError(f"The file asks for {listing(foreign)}, which is no part of a model.")
    return skops.io.loads(data, trusted=names)


def _is_trusted(name: str) -> bool:
    """Beyond what skops trusts: scikit-learn's classes, and what its splines and selectors hold.

    Its other functions are not, because a pipeline could call one that writes files.
    """
    last = name.rpartition(".")[2].lstrip("_")
    if name.startswith("scipy."):
        return last in ("BSpline", "asarray")
    return name.startswith("sklearn.feature_selection." if last[:1].islower() else "sklearn.")


def _unsavable(names: list[str]) -> InputError:
    return InputError(
        f"{listing(names)} cannot be saved without pickle. Use a named weight model or one of "
        "scikit-learn's, and a whole number as random_state."
    )


def _from_later_release(names: Any) -> InputError:
    return InputError(
        f"The model holds {listing(names)}, which this release lacks. Upgrade metahunt."
    )
