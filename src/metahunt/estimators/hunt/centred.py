"""The default hunt: aware of precision, and with the centre of the sites inside the hull."""

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.hunt.hull import Bases
from metahunt.estimators.hunt.sources import Sources
from metahunt.estimators.simplex import minimise_on_simplex

MAX_BASES = 20  # about twice the number of components, which they need to enclose
# Shares of the variance between sites. A basis that explains less than the first is not worth
# having, and once less than the second is left, there is nothing more to explain.
_WORTH_A_BASIS = 0.003
_NOTHING_LEFT = _WORTH_A_BASIS / 100
_PATIENCE = 2  # one outlying site can explain little although the next explains much


def centred_hunt(sources: Sources, count: int | None) -> Bases:
    """Take, in turn, the site farthest from the hull so far: `count` times, or while it helps.

    Sites are first reduced to their principal components, and those noisier than the median site
    are drawn towards the centre until they are as precise, so that noise cannot win a vertex.
    """
    components = sources.components
    points = components.scores / np.sqrt(np.maximum(sources.variances, 1))[:, None]
    shares = components.centre[:-1]
    gaps = (points**2).sum(axis=1)  # squared distances to the hull; at first, to the centre
    variance = shares @ gaps
    chosen: list[int] = []
    unhelpful = 0
    while len(chosen) < (count or min(MAX_BASES, len(sources))):
        before = shares @ gaps
        chosen.append(int(gaps.argmax()))
        gaps = ((points - _nearest(points[chosen], points)) ** 2).sum(axis=1)
        gaps[chosen] = -np.finfo(float).tiny  # below zero, so that no site is chosen twice
        helped = len(chosen) == 1 or before - shares @ gaps > _WORTH_A_BASIS * variance
        unhelpful = 0 if helped else unhelpful + 1
        if count is None and unhelpful == _PATIENCE:
            del chosen[-_PATIENCE:]
            break
        if count is None and shares @ gaps <= _NOTHING_LEFT * variance:
            break
    vertices = points[chosen]
    # Move the hull just far enough to contain the centre, which is the origin of the scores.
    vertices -= _nearest(vertices, np.zeros((1, points.shape[1])))
    return Bases(components.mixtures(vertices), np.array(chosen), np.arange(len(sources)))


def _nearest(vertices: Array, points: Array) -> Array:
    """Each point's nearest point in the hull of the vertices."""
    return minimise_on_simplex(vertices @ vertices.T, points @ vertices.T) @ vertices
