"""Open models saved in format version 1.

It named classes by their module paths, and kept a MetaHunt as its settings and the sites'
aggregates, so that one has to be fitted again.
"""

import warnings
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from metahunt.core.errors import InputError, MetaHuntWarning
from metahunt.core.files import PathLike
from metahunt.estimators.hunt.model import MetaHunt
from metahunt.storage.encoding import TAGS, Decoder

_TAG_OF_CLASS = {
    "MetaHunt": "metahunt",
    "Maximin": "maximin",
    "SurvMaximin": "surv_maximin",
    "Neighbourhood": "neighbourhood",
    "Prior": "prior",
    "GaussianProcess": "gaussian_process",
    "Dirichlet": "dirichlet",
    "KernelDirichlet": "kernel_dirichlet",
    "LogRatio": "log_ratio",
    "SoftmaxNetwork": "softmax_network",
    "Regressor": "regressor",
    "SiteSummary": "maximin_site",
    "Overlap": "overlap",
}


def load(header: dict[str, Any], arrays: dict[str, Any], path: PathLike) -> Any:
    model, state = map(_Decoder(arrays).decode, (header["model"], header["state"]))
    if not isinstance(model, MetaHunt):
        vars(model).update(state)
        return model
    calibration = model.fit(*state["data"])._calibration
    model._usual_method = "cross"
    calibration.new_sites, relative = state["calibration"]
    calibration.views = dict([relative] if relative else [])
    if state["prior"] is not None:
        calibration.reopened().prior = state["prior"]
    # The file holds the squared length of the first sources' predicted functions.
    predicted = calibration.predict(
        calibration.whole, calibration.design.matrix[: len(state["check"])]
    )
    if not np.allclose(predicted**2 @ model.grid_weights_, state["check"], rtol=1e-6, atol=0):
        warnings.warn(
            f"This release fits the sites in {path} differently from the one that saved it.",
            MetaHuntWarning,
            stacklevel=3,
        )
    return model


class _Decoder(Decoder):
    def decode(self, value: Any) -> Any:
        match value:
            case {"array": name}:
                return self.arrays[name]
            case {"frame": columns, "index": index}:
                return pd.DataFrame(self.decode(columns), index)
            case {"class": [module, name], "params": params}:
                return _model_class(module, name)(**self.decode(params))
        return super().decode(value)


def _model_class(module: str, name: str) -> Any:
    if module.startswith("metahunt.") and name in _TAG_OF_CLASS:
        return TAGS[_TAG_OF_CLASS[name]]
    kind = getattr(import_module(module), name, None) if module.startswith("sklearn.") else None
    if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
        raise InputError(f"The file asks for {module}.{name}, which is not a model class.")
    return kind
