"""A Cholesky solve for compiled loops, where systems are too small to repay a LAPACK call."""

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.compiled import compiled


@compiled("reassoc", "contract")
def solve_in_place(matrix: Array, vector: Array, size: int) -> bool:
    """Solve the leading `size` equations from the lower triangle, overwriting both arguments.

    Returns False, leaving `vector` as it was, if the matrix is not positive definite.
    """
    for i in range(size):
        for j in range(i + 1):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            if j < i:
                matrix[i, j] = total / matrix[j, j]
            elif total > 0:
                matrix[i, i] = np.sqrt(total)
            else:
                return False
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
