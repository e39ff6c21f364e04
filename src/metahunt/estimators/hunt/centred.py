"""The default hunt: aware of precision, and with the centre of the sites inside the hull."""

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.hunt.hull import Bases
from metahunt.estimators.hunt.sources import Sources
from metahunt.estimators.simplex import minimise_on_simplex

MAX_BASES = 20
_WORTH_A_BASIS = 0.003  # of the variance between sites


def centred_hunt(sources: Sources, count: int | None) -> Bases:
    """Take, in turn, the site farthest from the hull so far. With no `count`, stop when idle.

    Sites are first reduced to their principal components, and those noisier than the median site
    are drawn towards the centre until they are as precise, so that noise cannot win a vertex.
    """
    components = sources.components
    points = components.scores / np.sqrt(np.maximum(sources.variances, 1))[:, None]
    shares = components.centre[:-1]
    gaps = (points**2).sum(axis=1)
    negligible = _WORTH_A_BASIS * shares @ gaps
    chosen: list[int] = []
    idle = 0
    while len(chosen) < (count or min(MAX_BASES, len(sources))):
        before = shares @ gaps
        chosen.append(int(gaps.argmax()))
        gaps = ((points - _nearest(points[chosen], points)) ** 2).sum(axis=1)
        gaps[chosen] = -np.finfo(float).tiny
        idle = idle + 1 if len(chosen) > 1 and before - shares @ gaps <= negligible else 0
        if count is None and (idle == 2 or shares @ gaps <= negligible / 100):
            chosen = chosen[: -2 if idle == 2 else None]
            break
    vertices = points[chosen]
    vertices -= _nearest(vertices, np.zeros((1, points.shape[1])))
    return Bases(components.mixtures(vertices), np.array(chosen), np.arange(len(sources)))


def _nearest(vertices: Array, points: Array) -> Array:
    return minimise_on_simplex(vertices @ vertices.T, points @ vertices.T) @ vertices
