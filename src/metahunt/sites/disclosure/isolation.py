"""Whether some combination of columns is about only a few people.

With Q an orthonormal basis of the columns (people × rank), the largest share that a set S of
people holds in any combination's sum of squares is the largest eigenvalue of Q_S Q_S'. For one
person that is their leverage.
"""

from collections.abc import Sequence

import numpy as np

from metahunt.core.arrays import Array
from metahunt.sites.disclosure.dominance import Contributions, sides

# Above the two thirds that top-coding leaves, so that a top-coded column is not lost as well.
_MOST_FOR_ONE, _MOST_FOR_FEW = 0.75, 0.95
_ROWS_PER_COLUMN = 3  # with fewer, fitted values come close to people's own outcomes
_ROUNDING = 1e-8
_BLOCK = 1_000_000  # pairs of people at a time, which bounds the memory


def isolates(columns: Sequence[Array], threshold: int) -> bool:
    """Whether a combination of the columns is zero for all but fewer than `threshold` people."""
    basis = np.empty((len(columns[0]), 0))
    for column in columns:
        basis = _extended(basis, np.asarray(column, float))
    return _few_hold(basis, threshold, 1 - _ROUNDING)


def safe_columns(
    matrix: Array, threshold: int, groups: Sequence[Array], scores: Array | None, parents: Array
) -> Array:
    """Which columns may be shared, beside a constant. Earlier ones have priority.

    No combination may rest on a few people of any of the `groups` (masks of rows).
    """
    entries = _Entries(matrix, threshold, scores, parents)
    bases = [np.full((group.sum(), 1), group.sum() ** -0.5) for group in groups]
    kept: list[int] = []
    for index, column in enumerate(matrix.T):
        if not {*parents[index]} <= {*kept, index}:
            continue
        column = column - np.median(column)  # the constant absorbs it, and rounding does not
        wider = [_extended(old, column[group]) for old, group in zip(bases, groups, strict=True)]
        grown = [new for new, old in zip(wider, bases, strict=True) if new is not old]
        if all(_pools(basis, threshold) for basis in grown) and entries.allow(index, kept):
            kept.append(index)
            bases = wider
    return np.isin(np.arange(matrix.shape[1]), kept)


class _Entries:
    """The rules for single entries of Φ'Φ and Φ'ψ, each of which is a sum over some people."""

    def __init__(self, matrix: Array, threshold: int, scores: Array | None, parents: Array) -> None:
        self.threshold, self.parents = threshold, parents
        self.sides = [sides(column) for column in matrix.T]
        self.columns = [Contributions(column, threshold) for column in matrix.T]
        self.scores = [] if scores is None else [Contributions(scores, threshold)]
        # An indicator, or an amount that most people lack, parts people into two kinds.
        usual = {
            index: matrix[:, index] == np.median(matrix[:, index]) for index in {*parents.flat}
        }
        self.kinds = {index: same for index, same in usual.items() if 2 * same.sum() > len(same)}
        self.kinds |= {i: matrix[:, i] == matrix[0, i] for i in usual if self.sides[i]}
        self._crossed: dict[frozenset[int], bool] = {}

    def allow(self, new: int, kept: list[int]) -> bool:
        sums = [(new, values) for values in (*self.scores, *(self.columns[old] for old in kept))]
        sums += [(old, self.columns[new]) for old in kept]
        if any(values.dominant(side) for index, values in sums for side in self.sides[index]):
            return False
        # With a product, an entry is a sum over the people in a cell of several covariates.
        pairs = [self.parents[[new, other]] for other in (*kept, new)]
        return all(self._cells_are_full(pair) for pair in pairs if np.ptp(pair, axis=1).any())

    def _cells_are_full(self, parents: Array) -> bool:
        crossed = frozenset(self.kinds.keys() & {*parents.flat})
        if crossed and crossed not in self._crossed:
            cells = np.sum([self.kinds[index] << bit for bit, index in enumerate(crossed)], axis=0)
            counts = np.bincount(cells)
            self._crossed[crossed] = bool(counts[counts > 0].min() >= self.threshold)
        return self._crossed.get(crossed, True)


def _extended(basis: Array, column: Array) -> Array:
    """The basis with the column's new direction, or the same object if it has none."""
    rest = column - basis @ (basis.T @ column)
    rest -= basis @ (basis.T @ rest)  # again, for what rounding left
    length = np.linalg.norm(rest)
    if length <= _ROUNDING * np.linalg.norm(column):
        return basis
    return np.column_stack([basis, rest / length])


def _pools(basis: Array, threshold: int) -> bool:
    rows, rank = basis.shape
    return (
        rank * _ROWS_PER_COLUMN <= rows
        and _leverages(basis).max() <= _MOST_FOR_ONE
        and not _few_hold(basis, threshold, _MOST_FOR_FEW)
    )


def _few_hold(basis: Array, threshold: int, share: float) -> bool:
    """Such a set has a member of high leverage, and is sought among those most tied to one."""
    few = min(threshold - 1, len(basis))
    suspects, step = basis[_leverages(basis) >= share / few], max(_BLOCK // len(basis), 1)
    for start in range(0, len(suspects), step):
        ties = np.abs(suspects[start : start + step] @ basis.T)
        rows = basis[np.argpartition(-ties, few - 1)[:, :few]]  # suspects × few × rank
        grams = rows @ rows.mT
        # No eigenvalue exceeds the matrix's norm, which is far quicker to find.
        grams = grams[np.linalg.norm(grams, axis=(1, 2)) >= share]
        if (np.linalg.eigvalsh(grams) >= share).any():
            return True
    return False


def _leverages(basis: Array) -> Array:
    return np.einsum("ij,ij->i", basis, basis)
