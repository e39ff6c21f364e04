"""Array types, and the checks that estimators apply to their arguments."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metahunt.core.errors import InputError

type Array = NDArray[Any]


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


def checked_weights(weights: Any, count: int, name: str) -> Array:
    """`count` weights that sum to 1. None gives equal ones."""
    array = finite_array(np.ones(count) if weights is None else weights, name, 1)
    if len(array) != count or array.min() < 0 or array.sum() == 0:
        raise InputError(f"{name} must be {count} non-negative numbers, not all zero.")
    return array / array.sum()


def check_alpha(alpha: Any) -> None:
    if not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
        raise InputError(f"alpha must lie between 0 and 1 (0.05 for 95%), but is {alpha!r}.")


def non_negative(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise InputError(f"{name} must be a number from 0 up, but is {value!r}.")
    return float(value)


def positive(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not float(value) > 0:
        raise InputError(f"{name} must be a positive number, but is {value!r}.")
    return float(value)


def check_count(value: Any, name: str, least: int, most: float = np.inf) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        span = "up" if most == np.inf else f"to {most:,}"
        raise InputError(f"{name} must be a whole number from {least} {span}, but is {value!r}.")


def check_flag(value: Any, name: str) -> None:
    """Refuse text such as "no", which Python would take as true."""
    if value not in (True, False):
        raise InputError(f"{name} must be True or False, but is {value!r}.")


def check_seed(random_state: Any) -> None:
    if not isinstance(random_state, np.random.Generator | np.random.RandomState | None):
        check_count(random_state, "random_state", 0)


def thinned(count: int, most: int) -> Array | slice:
    """An index of all `count` rows or, if they are more, of a fixed random choice of `most`."""
    if count <= most:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
