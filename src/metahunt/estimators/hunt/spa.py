"""d-fSPA, the published hunt: denoise, then pick bases by successive projection."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpstrf

from metahunt.core.arrays import Array, non_negative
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
        chosen = _pivots(space.uncentred_gram, count)
        averages = chosen[:, None] == kept
    else:
        near = space.distances <= neighbourhood.radius * space.distances.max()
        counts = near.sum(axis=1)
        kept = kept[counts >= neighbourhood.neighbours * np.log(len(space))]
        averages = near[kept] / counts[kept, None]  # kept × sites: each neighbourhood's mean
        denoised = averages @ space.coordinates
        chosen = _pivots(denoised @ denoised.T, count)
        averages = averages[chosen]
    return Bases(np.column_stack([averages, np.zeros(len(chosen))]), kept[chosen], kept)


def _pivots(gram: Array, count: int) -> Array:
    """Repeatedly take the function farthest from the span of those taken: pivoted Cholesky."""
    if not len(gram):
        return np.zeros(0, dtype=int)
    norms = gram.diagonal()
    # Sites that share a neighbourhood have the same average. Shrinking later sites very slightly
    # gives such a tie to the first, whatever the rounding.
    favoured = 1 - _ROUNDING * np.arange(len(gram))
    _, order, rank, _ = dpstrf(gram * favoured * favoured[:, None], tol=_ROUNDING * norms.max())
    # LAPACK counts from 1. Functions that are all zero have rank 0, and still get one basis.
    return order[: min(count, max(rank, 1))].astype(int) - 1
