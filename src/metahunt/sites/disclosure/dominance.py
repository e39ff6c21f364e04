"""The dominance rule: nobody's value may make up most of a total that is shared."""

import numpy as np

from metahunt.core.arrays import Array

# One person may contribute this many times what everyone else does together: two thirds.
MOST_TIMES_THE_REST = 2.0
# In a small group the largest value often is most of the total. Within this many standard
# deviations of the others it is an ordinary value all the same.
_ORDINARY_DEVIATIONS = 8.0
# Whole numbers this close to the usual value are counts of events.
_LARGEST_COUNT = 10


def top_coded(values: Array) -> Array:
    """With those who dominate the sum of squares moved to a cap that only the others decide.

    A mean and a variance are two equations, which would give away one or two such values. With
    d = |value − median| in falling order, the first j (1 or 2) dominate if d_j² > c Σ_{i>j} d_i².
    The rest are then tested in turn, since the cap √(c Σ d_i²) must not describe one of them.
    """
    if len(values) < 3:
        return values
    centre = np.sort(values)[(len(values) - 1) // 2]
    deviations = values - centre
    squares = np.sort(deviations**2)
    others = np.arange(len(values), 0, -1)
    allowance = np.maximum(MOST_TIMES_THE_REST, _ORDINARY_DEVIATIONS**2 / others)
    squares, limits = squares[::-1], allowance * np.cumsum(squares)[::-1]
    capped = 0
    while steps := [
        j
        for j in (1, 2)
        if 2 * (capped + j) < len(values) and squares[capped + j - 1] > limits[capped + j]
    ]:
        capped += steps[-1]
    if not capped:
        return values
    cap = np.sqrt(limits[capped])
    if squares[0] <= _LARGEST_COUNT**2 and (values == np.round(values)).all():
        cap = max(cap, 1.0)  # that there was an event may be told
    return np.where(np.abs(deviations) > cap, centre + np.sign(deviations) * cap, values)


def without_lone_value(values: Array) -> Array:
    """Among two codes, a mean and a variance give away a third value that one person has."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) != 3 or (counts == 1).sum() != 1:
        return values
    codes, lone = distinct[counts > 1], distinct[counts == 1]
    return np.where(values == lone, codes[np.abs(codes - lone).argmin()], values)


class Contributions:
    """What each person adds to a sum of `values`, for a reader who can guess the usual value."""

    def __init__(self, values: Array, threshold: int) -> None:
        distinct, index, counts = np.unique(values, return_inverse=True, return_counts=True)
        usual = distinct[counts.argmax()] if counts.max() >= threshold else np.median(values)
        self.values, self.origins = values, sorted({0.0, float(usual)})
        self.is_own = counts[index] < threshold  # a value that many share describes nobody

    def dominant(self, members: Array) -> tuple[int, float] | None:
        """The member whose own value is most of the members' sum, and the most it could be."""
        for origin in self.origins if self.is_own[members].any() else []:
            sizes = np.abs(self.values[members] - origin)
            largest = sizes.argmax()
            cap = MOST_TIMES_THE_REST * np.sort(sizes)[:-1].sum()
            if sizes[largest] > cap and self.is_own[person := members[largest]]:
                return int(person), origin + np.sign(self.values[person] - origin) * cap
        return None


def sides(column: Array) -> list[Array]:
    """The two groups that an indicator tells apart. Any other column has none."""
    low, high = column == column.min(), column == column.max()
    return [np.flatnonzero(low), np.flatnonzero(high)] if (low ^ high).all() else []
