"""A held-out site's scores, summed by point of its own grid. Functions are judged against them.

Most points are one person, so these exist only where the grid is not private, and are never sent.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.participants.table import Participants
from metahunt.sites.features import filled
from metahunt.sites.grid import SharedGrid, distinct_rows


@dataclass(frozen=True)
class PointSums:
    shares: Array  # of the people with a score, by point; they sum to 1
    cross: Array  # by point: its share × its scores' mean deviation from the site's mean
    variance: float  # of the scores

    def explained(self, function: Array) -> float:
        """Var(ψ) − Var(ψ − f) = 2 Cov(ψ, f) − Var(f), over the site's people."""
        centred = function - self.shares @ function
        return float(2 * self.cross @ centred - self.shares @ centred**2)


class OwnGrid:
    """Which point of a site's own grid each of its rows is.

    The grid of a large site is a random sample of its rows. Rows at no point then count for
    nothing, and those at a point divide its weight, so that the sample stays representative.
    """

    def __init__(self, rows: Participants, grid: SharedGrid, site: str) -> None:
        points, weights = grid.points.iloc[grid.indices[site]], grid.weights[site]
        people = filled(rows.covariates(list(points.columns)))
        distinct, index = distinct_rows(pd.concat([points, people]))
        place = np.full(len(distinct), len(points))  # one past the last stands for no point
        place[index[: len(points)]] = np.arange(len(points))
        self._place = place[index[len(points) :]]
        self._mass = np.bincount(self._place, rows.weights, len(points) + 1)[:-1]
        # How much more a row counts in the grid than in the site; constant unless it is sampled.
        boosts = np.divide(weights, self._mass, out=np.zeros(len(points)), where=self._mass > 0)
        self._boosts = np.append(boosts, 0)[self._place]

    def sums(self, positions: Array, scores: Array, weights: Array) -> PointSums | None:
        """Of the rows at `positions`, with their sampling `weights`.

        None if the grid was made from other people than these.
        """
        shares, size = self._boosts[positions] * weights, len(self._mass)
        if not (self._mass.all() and shares.any()):
            return None
        shares, place = shares / shares.sum(), self._place[positions]
        # Measured from one of them, equal scores have a variance of exactly 0.
        deviations = scores - scores[shares.argmax()]
        deviations = deviations - shares @ deviations
        return PointSums(
            np.bincount(place, shares, size)[:size],
            np.bincount(place, shares * deviations, size)[:size],
            float(shares @ deviations**2),
        )
