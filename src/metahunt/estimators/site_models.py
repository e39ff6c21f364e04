"""The function values of site models that the user has fitted."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.arrays import finite_array
from metahunt.core.errors import InputError, MetaHuntWarning, listing


def evaluate_models(
    models: Sequence[Any] | Mapping[Any, Any],
    grid: Any,
    predict: Callable[[Any, Any], Any] | None = None,
) -> Any:
    """Sites × grid points, from fitted models with `effect` or `predict`, or plain functions.

    A model that knows its columns' names gets them in its own order. A dict or series of models
    gives a data frame whose rows carry the sites' names.
    """
    by_name = isinstance(models, Mapping | pd.Series)
    values, unnamed = {}, []
    for site, model in dict(models).items() if by_name else enumerate(models):  # type: ignore[arg-type]
        points, method = grid, getattr(model, "effect", None) or getattr(model, "predict", None)
        if isinstance(grid, pd.DataFrame):
            if (names := _column_names(model)) is not None:
                if missing := [name for name in names if name not in grid]:
                    raise InputError(
                        f"The grid lacks {listing(missing)}, which model {site} needs."
                    )
                points = grid[list(names)]
            elif method and not predict and grid.shape[1] > 1:
                unnamed.append(site)
        answer = predict(model, points) if predict else (method or model)(points)
        values[site] = finite_array(np.ravel(answer), f"The prediction of model {site}", 1)
        if len(values[site]) != len(grid):
            raise InputError(
                f"Model {site} gave {len(values[site])} values for {len(grid)} points."
            )
    if unnamed:
        warnings.warn(
            f"Model {listing(unnamed)} records no column names, so the grid's order is trusted: "
            f"{listing(grid.columns)}. If that is the order of the fit, pass grid.to_numpy().",
            MetaHuntWarning,
            stacklevel=2,
        )
    functions = np.array(list(values.values()))
    return pd.DataFrame(functions, list(values)) if by_name else functions


def _column_names(model: Any) -> Any:
    """The columns that a model was fitted on, in order, or None if it does not say."""
    if hasattr(model, "feature_names_in_"):
        return model.feature_names_in_
    # econml's public cate_feature_names() gives the names after its featurizer, not before.
    names = getattr(model, "_input_names", {}).get("feature_names") or []
    return None if names == [f"X{i}" for i in range(len(names))] else names
