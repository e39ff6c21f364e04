"""d-fSPA, the published hunt: denoise, then pick bases by successive projection."""

from dataclasses import dataclass

import numpy as np

from metahunt.core.arrays import Array, non_negative
from metahunt.estimators.compiled import compiled
from metahunt.estimators.functions import FunctionSpace
from metahunt.estimators.hunt.hull import Bases

_ROUNDING = 1e-13  # relative differences this small in an inner product mean nothing


@dataclass(frozen=True)
class Neighbourhood:
    """N = `neighbours` × log(sites), and Δ = `radius` × the largest distance between sites."""

    neighbours: float = 0.5
    radius: float = 0.1

    def __post_init__(self) -> None:
        non_negative(self.neighbours, "denoise's neighbours")
        non_negative(self.radius, "denoise's radius")

    def __str__(self) -> str:
        return f"N = {self.neighbours:g} log m, Δ = {self.radius:g} of the largest distance"


# The authors' grid, with one larger radius and no denoising, so that some choice always works.
TUNING_GRID = (
    None,
    *(Neighbourhood(n, radius) for radius in (0.05, 0.1, 0.2, 0.3, 0.5) for n in (0.2, 0.5, 1.0)),
)


def successive_projection(
    space: FunctionSpace, count: int, neighbourhood: Neighbourhood | None
) -> Bases:
    """Find up to `count` bases; fewer if the surviving sites span fewer dimensions."""
    kept = np.arange(len(space))
    if neighbourhood is None:
        chosen = _pivots(np.ascontiguousarray(space.uncentred_gram), kept, count)
        averages = chosen[:, None] == kept
    else:
        counts, means, gram = space.neighbourhoods(neighbourhood.radius)
        kept = kept[counts >= neighbourhood.neighbours * np.log(len(space))]
        chosen = _pivots(gram, kept, count)
        averages = means[chosen]
    return Bases(np.column_stack([averages, np.zeros(len(chosen))]), chosen, kept)


@compiled()
def _pivots(gram: Array, kept: Array, count: int) -> Array:
    """Repeatedly take, of those `kept`, the function farthest from the span of those taken.

    These are the first steps of a pivoted Cholesky factorisation, which LAPACK would finish.
    """
    chosen, factor = np.zeros(min(count, len(kept)), np.int64), np.zeros((len(kept), count))
    left, floor = np.zeros(len(kept)), 0.0  # squared distances from the span
    for i in range(len(kept)):
        left[i] = gram[kept[i], kept[i]]
        floor = max(floor, _ROUNDING * left[i])
    for step in range(len(chosen)):
        # Sites that share a neighbourhood have the same average. A later site must be farther by
        # more than rounding, which gives such a tie to the first.
        best = 0
        for i in range(len(kept)):
            if left[i] > left[best] + floor:
                best = i
        chosen[step] = kept[best]
        if left[best] <= floor:
            return chosen[: max(step, 1)]  # functions that are all zero still get one basis
        length = np.sqrt(left[best])
        for i in range(len(kept)):
            product = gram[kept[best], kept[i]]
            for earlier in range(step):
                product -= factor[best, earlier] * factor[i, earlier]
            factor[i, step] = product / length
            left[i] -= factor[i, step] ** 2
        left[best] = 0.0
    return chosen
