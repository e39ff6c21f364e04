"""Coordinate descent on a Gram matrix, which serves the lasso and the projection directions."""

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.compiled import compiled

FOLDS = 10  # as in glmnet, which the authors use
# glmnet's path too, as shares of the smallest penalty that keeps no covariate.
_PENALTY_PATH = np.geomspace(1, 1e-4, 100)
# Small penalties are the slow ones, so the path ends once the error is 1% above its least, and
# that was five penalties ago.
_PATIENCE, _CLEARLY_WORSE = 5, 1.01
_MOST_SWEEPS = 5000  # a problem that has not settled by then is taken to be unbounded


@compiled("contract")
def descend(
    gram: Array, linear: Array, penalties: Array, x: Array, tolerance: float, floor: float
) -> float:
    """Minimise ½x'Gx − c'x + Σ penalty·|x| in place, from the given x, and return the minimum.

    Returns −inf if the objective falls below `floor` or does not settle, as when it is unbounded.
    """
    size = len(x)
    slope = linear.copy()  # c − Gx, kept up to date
    for j in range(size):
        if x[j] != 0:
            for k in range(size):
                slope[k] -= x[j] * gram[j, k]
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for j in range(size):
            pull = slope[j] + gram[j, j] * x[j]
            excess = abs(pull) - penalties[j]
            updated = np.copysign(excess, pull) / gram[j, j] if excess > 0 else 0.0
            change = updated - x[j]
            if change != 0:
                x[j] = updated
                for k in range(size):
                    slope[k] -= change * gram[j, k]
                largest = max(largest, abs(change) * gram[j, j])
        objective = 0.0
        for j in range(size):
            objective += penalties[j] * abs(x[j]) - 0.5 * x[j] * (linear[j] + slope[j])
        if not objective >= floor:
            break
        if largest <= tolerance:
            return objective
    return -np.inf


def lasso(gram: Array, linear: Array, penalty: float) -> Array:
    """The lasso's coefficients, given X'X/n and X'y/n."""
    coef = np.zeros(len(linear))
    # Descent is much quicker from the solution at a slightly larger penalty.
    path = np.abs(linear).max() * _PENALTY_PATH[::5]
    for warm_up in path[path > penalty]:
        _refine(gram, linear, warm_up, coef)
    _refine(gram, linear, penalty, coef, precision=1e-8)
    return coef


def _refine(
    gram: Array, linear: Array, penalty: float, coef: Array, precision: float = 1e-2
) -> None:
    descend(gram, linear, np.full(len(coef), penalty), coef, precision * penalty, -np.inf)


def cross_validated_penalty(X: Array, y: Array, gram: Array, centred: bool) -> float:
    """The penalty with the least 10-fold error, for standardised X with `gram` = X'X/n."""
    # Dealing rows out in order of the outcome needs no seed, and ignores the order they came in.
    # Ties are broken by a sum of the covariates with irrational weights, which rarely ties itself.
    order = np.lexsort((X @ np.sqrt(np.arange(2, X.shape[1] + 2)), y))
    linear = X.T @ y / len(y)
    folds = [_Fold(X, y, order[start::FOLDS], gram, linear, centred) for start in range(FOLDS)]
    path = np.abs(linear).max() * _PENALTY_PATH
    errors: list[float] = []
    for penalty in path:
        errors.append(sum(fold.held_out_error(penalty) for fold in folds))
        since_best = len(errors) - np.argmin(errors)
        if since_best > _PATIENCE and errors[-1] > _CLEARLY_WORSE * min(errors):
            break
    return float(path[np.argmin(errors)])


class _Fold:
    """The sums of products without one fold's rows, and the lasso on them, warm-started.

    Subtracting the fold's products from the whole is cheaper than summing the other rows'.
    Centring those rows subtracts rows × mean × mean', which counts as one more removed row.
    """

    def __init__(
        self, X: Array, y: Array, held_out: Array, gram: Array, linear: Array, centred: bool
    ) -> None:
        self.X, self.y = X[held_out], y[held_out]
        self.rows = len(y) - len(held_out)
        removed = np.column_stack([self.X, self.y])
        if centred:
            mean = -removed.sum(axis=0) / self.rows
            self.X, self.y = self.X - mean[:-1], self.y - mean[-1]
            removed = np.vstack([removed, np.sqrt(self.rows) * mean])
        scaled = removed[:, :-1].T / -len(y)
        self.gram = scaled @ removed[:, :-1]
        self.gram += gram
        self.linear = linear + scaled @ removed[:, -1]
        self.share = self.rows / len(y)
        self.coef = np.zeros(len(linear))

    def held_out_error(self, penalty: float) -> float:
        _refine(self.gram, self.linear, penalty * self.share, self.coef)
        return float(np.sum((self.y - self.X @ self.coef) ** 2))
