"""Conformal calibration: from held-out residuals to intervals."""

import math
import warnings

import numpy as np

from metahunt.core.arrays import Array, check_alpha
from metahunt.core.errors import MetaHuntWarning

MAX_REFITS = 100  # with more sites, folds are left out in place of single sites
_DIGITS = 9  # rounding before a ceiling keeps 19.000000000000004 from becoming 20
# This share of a site's mean square is added at every point of a band, so that a point where the
# sites happen to agree does not make every score huge.
_BAND_FLOOR = 0.05


def sites_needed(alpha: float) -> int:
    """The fewest calibration sites that give a finite interval: 19 at 95%."""
    return math.ceil(round(1 / alpha - 1, _DIGITS))


def conformal_quantile(scores: Array, alpha: float) -> Array:
    """The ⌈(1−α)(n+1)⌉-th smallest score along the first axis, or infinity if there is none."""
    check_alpha(alpha)
    count = len(scores)
    rank = max(math.ceil(round((1 - alpha) * (count + 1), _DIGITS)), 1)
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

    With u(x) the root mean square score at point x, site j gets u(x) · max_y score_j(y) / u(y).
    u comes from `reference` if given. Otherwise the u(y) that divides comes from the other sites,
    because a site that helped to set its own unit would look less extreme than a new one.
    """
    squares = (scores if reference is None else reference) ** 2
    squares = squares + _BAND_FLOOR * squares.mean(axis=1, keepdims=True)
    spread = squares.mean(axis=0)
    unit = spread if reference is not None else (squares.sum(axis=0) - squares) / (len(squares) - 1)
    unit = np.maximum(unit, 1e-12 * spread + 1e-300)  # the other sites may all be exact
    worst = (scores / np.sqrt(unit)).max(axis=1, keepdims=True)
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
