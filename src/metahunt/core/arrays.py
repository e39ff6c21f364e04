"""Array types, and the checks that estimators apply to their arguments."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metahunt.core.errors import InputError

Array = NDArray[Any]


def finite_array(values: Any, name: str, ndim: int) -> Array:
    """Return `values` as a contiguous float array with `ndim` axes and no gaps."""
    try:
        array = np.asarray(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.ndim != ndim:
        raise InputError(f"{name} must have {ndim} dimension(s), but has shape {array.shape}.")
    if not np.isfinite(array).all():
        first = np.argwhere(~np.isfinite(array))[0].tolist()
        raise InputError(f"{name} has a missing or infinite value at {first}. Fill or remove it.")
    return array


def check_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1 (0.05 for 95%), but is {alpha}.")
