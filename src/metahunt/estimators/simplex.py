"""The one solver for quadratic programs over the probability simplex."""

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.cholesky import solve_in_place
from metahunt.estimators.compiled import compiled

# Both are relative to the problem's scale, so that answers do not depend on units.
_OPTIMALITY = 1e-12  # a smaller gain in slope is rounding
_DAMPING = 1e-13  # just enough to factor a singular Q
_STEPS_PER_COORDINATE = 50  # a guard against cycling; each usually enters or leaves once


def minimise_on_simplex(quadratic: Array, linear: Array | None = None) -> Array:
    """Minimise x'Qx − 2c'x over x ≥ 0, Σx = 1, for positive semi-definite Q.

    Q is (K, K) or a batch (B, K, K); c is (K,), a batch (B, K), or None for zero.
    The result is (K,) if neither is a batch, and (B, K) otherwise.
    """
    size = quadratic.shape[-1]
    linear = np.zeros(size) if linear is None else linear
    solutions = _solve_batch(
        np.array(quadratic, dtype=float, order="C", ndmin=3),
        np.array(linear, dtype=float, order="C", ndmin=2),
    )
    return solutions[0] if quadratic.ndim == 2 and linear.ndim == 1 else solutions


@compiled()
def _solve_batch(quadratics: Array, linears: Array) -> Array:
    """An active-set method: start at the best vertex, and admit one coordinate at a time.

    `support[:active]` lists the non-zero coordinates, which span a face of the simplex. At that
    face's minimum their slopes Qx − c are equal, and the coordinate with the lowest slope below
    theirs enters. A step that would leave the simplex stops at its edge, and drops a coordinate.
    """
    size = linears.shape[1]
    count = len(linears) if len(quadratics) == 1 else len(quadratics)
    solutions = np.zeros((count, size))
    support = np.zeros(size, np.int64)
    gradient, step, hessian = np.zeros(size), np.zeros(size), np.zeros((size, size))
    for problem in range(count):
        Q, c = quadratics[problem % len(quadratics)], linears[problem % len(linears)]
        x = solutions[problem]
        scale, start = 1e-300, 0
        for k in range(size):
            scale = max(scale, Q[k, k], abs(c[k]))
            if Q[k, k] - 2 * c[k] < Q[start, start] - 2 * c[start]:
                start = k
        x[start], support[0], active, at_face_minimum = 1.0, start, 1, True
        for _ in range(_STEPS_PER_COORDINATE * (size + 1)):
            for k in range(size):
                gradient[k] = -c[k]
            for a in range(active):
                for k in range(size):
                    gradient[k] += Q[support[a], k] * x[support[a]]
            if at_face_minimum:
                entering, lowest = -1, gradient[support[0]] - _OPTIMALITY * scale
                for k in range(size):
                    if x[k] == 0 and gradient[k] < lowest:
                        entering, lowest = k, gradient[k]
                if entering < 0:
                    break
                support[active] = entering
                active += 1
            _face_step(Q, gradient, support, active, _DAMPING * scale, hessian, step)
            length, leaving = 1.0, -1
            for a in range(active):
                if x[support[a]] + length * step[a] < 0:
                    length, leaving = -x[support[a]] / step[a], a
            if at_face_minimum and leaving == active - 1 and length == 0:
                break  # the new coordinate would leave at once, so only rounding admitted it
            kept = 0
            for a in range(active):
                k = support[a]
                x[k] = 0.0 if a == leaving else max(x[k] + length * step[a], 0.0)
                if x[k] > 0:
                    support[kept] = k
                    kept += 1
            active, at_face_minimum = kept, leaving < 0
    return solutions


@compiled()
def _face_step(
    Q: Array,
    gradient: Array,
    support: Array,
    active: int,
    damping: float,
    hessian: Array,
    step: Array,
) -> None:
    """Write the Newton step within the support's face to `step`.

    The last coordinate moves by minus the sum of the others, so that x still sums to 1. Damping
    is raised until the others' Hessian can be factored.
    """
    free, last = active - 1, support[active - 1]
    while True:
        for a in range(free):
            i = support[a]
            step[a] = gradient[last] - gradient[i]
            for b in range(a + 1):
                j = support[b]
                hessian[a, b] = Q[i, j] - Q[i, last] - Q[last, j] + Q[last, last]
            hessian[a, a] += damping
        if solve_in_place(hessian, step, free) or not damping < np.inf:
            break
        damping *= 100
    step[free] = 0.0
    for a in range(free):
        step[free] -= step[a]
