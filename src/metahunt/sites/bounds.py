"""What an outcome allows its function to be."""

from collections.abc import Callable

import numpy as np

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError

# Mean distances beyond the allowed range, in widths of that range. At the site's own rows a sound
# fit stays close. On the grid, a line may be extended far beyond the outcomes that the site saw.
_MOST_AT_OWN_ROWS = 0.25
_MOST_ON_GRID, _MOST_ON_GRID_FOR_YES_NO = 20.0, 2.0


def is_yes_no(y: Array) -> bool:
    """Whether the outcome has only two codes, such as 0 and 1 or 1 and 2."""
    return bool(np.ptp(y) <= 1 and (y == np.round(y)).all())


def bounded(values: Array, at_own_rows: Callable[[], Array], y: Array, task: str) -> Array:
    """A function's `values` on the grid, or an error if they cannot be right.

    A risk or a risk difference that overshoots a little, as a line's does, is cut at its bound.
    """
    if not np.isfinite(values).all():
        raise InputError("It gave missing values.")
    width, yes_no = np.ptp(y), is_yes_no(y)
    low, high = (-width, width) if task == "causal" else (y.min(), y.max())
    inside = np.clip(values, low, high)
    if np.allclose(values, inside, rtol=1e-12, atol=1e-12 * width):
        return values
    own = at_own_rows()
    most_on_grid = _MOST_ON_GRID_FOR_YES_NO if yes_no else _MOST_ON_GRID
    for found, most in ((values, most_on_grid), (own, _MOST_AT_OWN_ROWS)):
        beyond = np.abs(found - np.clip(found, low, high))
        if not beyond.mean() <= most * width:
            raise InputError(
                f"It gave {'an effect' if task == 'causal' else 'a value'} of "
                f"{found[beyond.argmax()]:,.4g}, but the outcome lies between {y.min():,.4g} and "
                f"{y.max():,.4g}. Choose a steadier learner, such as a forest."
            )
    return inside if yes_no else values
