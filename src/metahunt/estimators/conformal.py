"""Conformal calibration: from held-out residuals to intervals."""

import math
import warnings

import numpy as np

from metahunt.core.arrays import Array, check_alpha
from metahunt.core.errors import MetaHuntWarning

MAX_REFITS = 100  # with more sites, folds are left out in place of single sites


def sites_needed(alpha: float) -> int:
    """The fewest calibration sites that give a finite interval: 19 at 95%."""
    return math.ceil(round(1 / alpha - 1, 9))


def conformal_quantile(scores: Array, alpha: float) -> Array:
    """The ⌈(1−α)(n+1)⌉-th smallest score along the first axis, or infinity if there is none."""
    check_alpha(alpha)
    count = len(scores)
    rank = max(math.ceil(round((1 - alpha) * (count + 1), 9)), 1)
    if rank > count:
        warnings.warn(
            f"The interval is infinite: {100 * (1 - alpha):g}% needs {sites_needed(alpha)} "
            f"calibration sites, and there are {count}. Add sites, or raise alpha to "
            f"{math.ceil(1000 / (count + 1)) / 1000:g}.",
            MetaHuntWarning,
            stacklevel=2,
        )
        return np.full(scores.shape[1:], np.inf)
    return np.partition(scores, rank - 1, axis=0)[rank - 1]


def band_scores(scores: Array, reference: Array | None = None) -> Array:
    """Scores (sites × points) raised to each site's worst, so that one quantile covers all points.

    Points are compared in units of their spread in `reference`, or else among the other sites:
    a site that set its own unit would look less extreme than a new one.
    """
    squares = (scores if reference is None else reference) ** 2
    squares = squares + 0.05 * squares.mean(axis=1, keepdims=True)
    spread = squares.mean(axis=0)
    unit = spread if reference is not None else (squares.sum(axis=0) - squares) / (len(squares) - 1)
    worst = (scores / np.sqrt(np.maximum(unit, 1e-12 * spread + 1e-300))).max(axis=1, keepdims=True)
    return worst * np.sqrt(spread)


def centred_interval(
    centre: Array, scores: Array, scales: Array, alpha: float
) -> tuple[Array, Array]:
    """Split and cross conformal. `centre` is targets × points; `scales` has one per target."""
    half_width = scales[:, None] * conformal_quantile(scores, alpha)
    return centre - half_width, centre + half_width


def plus_interval(centres: Array, scores: Array, alpha: float) -> tuple[Array, Array]:
    """Jackknife+ for one target, from its prediction without each calibration site."""
    return -conformal_quantile(scores - centres, alpha), conformal_quantile(centres + scores, alpha)
