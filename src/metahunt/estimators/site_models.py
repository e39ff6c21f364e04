"""The function values of site models that the user has fitted."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array, finite_array
from metahunt.core.errors import InputError, listing


def evaluate_models(
    models: Sequence[Any], grid: Any, predict: Callable[[Any, Any], Any] | None = None
) -> Array:
    """Sites × grid points, from fitted models with `effect` or `predict`, or plain functions.

    A model that knows its columns' names gets them in its own order.
    """
    values = []
    for number, model in enumerate(models):
        points, names = grid, getattr(model, "feature_names_in_", None)
        if names is None and hasattr(model, "cate_feature_names"):
            names = getattr(model, "_input_names", {}).get("feature_names")
            names = None if names == [f"X{i}" for i in range(len(names or []))] else names
        if names is not None and isinstance(grid, pd.DataFrame):
            if missing := [name for name in names if name not in grid]:
                raise InputError(f"The grid lacks {listing(missing)}, which model {number} needs.")
            points = grid[list(names)]
        own = getattr(model, "effect", None) or getattr(model, "predict", model)
        answer = predict(model, points) if predict else own(points)
        values.append(finite_array(np.ravel(answer), f"The prediction of model {number}", 1))
        if len(values[-1]) != len(grid):
            raise InputError(
                f"Model {number} gave {len(values[-1])} values for {len(grid)} points."
            )
    return np.array(values)
