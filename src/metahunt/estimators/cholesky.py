"""A Cholesky solve for compiled loops, where systems are too small to repay a LAPACK call."""

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.compiled import compiled


@compiled("reassoc", "contract")
def solve_in_place(matrix: Array, vector: Array, size: int) -> bool:
    """Solve the leading `size` equations from the lower triangle, overwriting both arguments.

    Returns False, leaving `vector` as it was, if the matrix is not positive definite.
    """
    # Column by column, since the entries of a column need not wait for each other.
    for j in range(size):
        for i in range(j, size):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = total
        if not matrix[j, j] > 0:
            return False
        scale = 1 / np.sqrt(matrix[j, j])
        for i in range(j, size):
            matrix[i, j] *= scale
    for i in range(size):
        total = vector[i]
        for k in range(i):
            total -= matrix[i, k] * vector[k]
        vector[i] = total / matrix[i, i]
    for i in range(size - 1, -1, -1):
        vector[i] /= matrix[i, i]
        for k in range(i):
            vector[k] -= matrix[i, k] * vector[i]
    return True
