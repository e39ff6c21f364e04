"""What the multilevel model is given: the basis on a grid, and each source's aggregates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metahunt.core.arrays import Array

LINEAR, CURVE, PRODUCT = range(3)  # the kinds of term
UNBOUNDED = (-np.inf, np.inf)
_RIDGE = 0.05  # keeps the regression on a coarse grid stable


@dataclass(frozen=True)
class Terms:
    """What each column of a basis is, as far as the prior needs to know."""

    kinds: Array
    parents: Array  # columns × 2: the linear columns that it is made from
    orders: Array  # 1, or a curve's number of half waves

    def __len__(self) -> int:
        return len(self.kinds)

    @classmethod
    def none(cls) -> Terms:
        return cls(np.zeros(0, int), np.zeros((0, 2), int), np.zeros(0, int))


@dataclass(frozen=True)
class Moments:
    """One site's weighted moments of some basis columns φ and its scores ψ. Nothing is shrunk.

    They are sufficient for a regression of ψ on those columns within the site.
    """

    size: float  # the number of independent, equally weighted rows that would be as precise
    columns: Array  # which of the basis
    means: Array  # of φ
    covariance: Array  # of φ, with divisor n
    cross: Array  # of φ with ψ
    variance: float  # of ψ

    def keep(self, kept: Array) -> Moments:
        """As if only these columns had been used. `kept` is a mask, or indices, into `columns`."""
        return Moments(
            self.size,
            self.columns[kept],
            self.means[kept],
            self.covariance[kept][:, kept],
            self.cross[kept],
            self.variance,
        )


@dataclass(frozen=True)
class Summary:
    """One site's evidence on one function. It needs an estimate or values; NaN is unknown."""

    estimate: float  # of the function's average over the site's own people
    variance: float
    size: float | None = None  # in people; where given, the variance is taken to be estimated
    moments: Moments | None = None
    values: Array | None = None  # the site's own model, on the grid
    study_variance: float | None = None  # of the estimate that a study would report, if another
    bounds: tuple[float, float] = UNBOUNDED  # of the function, as far as this site can tell
    freedom: float | None = None  # of the variance, under a design; infinite if it is known
    withheld: bool = False  # it has no moments because of its outcomes, such as too few events
    rough_means: Array | None = None  # of the basis, from its profile; they place a withheld site


@dataclass(frozen=True)
class Grid:
    """The basis at the grid's points, and weights that describe a reference population."""

    columns: Array  # points × basis columns
    weights: Array  # summing to 1
    terms: Terms

    @classmethod
    def plain(cls, weights: Sequence[float] | Array = (1.0,)) -> Grid:
        """A grid without a basis, for sources that have only estimates or function values."""
        return cls(np.zeros((len(weights), 0)), np.asarray(weights, float), Terms.none())

    @cached_property
    def means(self) -> Array:
        return self.weights @ self.columns

    @cached_property
    def covariance(self) -> Array:
        reference = self.weights > 0
        rooted = (self.columns[reference] - self.means) * np.sqrt(self.weights[reference, None])
        return rooted.T @ rooted

    def completed(self, moments: Moments) -> Moments:
        """Over the whole basis. A missing column stands in by its regression on those present.

        Without this, a present column would be credited with the effect of a missing one.
        """
        present, count = moments.columns, len(self.terms)
        if np.array_equal(present, np.arange(count)):
            return moments
        among = self.covariance[np.ix_(present, present)] + _RIDGE * np.eye(len(present))
        stand_in = np.linalg.solve(among, self.covariance[present])  # present × all
        stand_in[:, present] = np.eye(len(present))
        return Moments(
            moments.size,
            np.arange(count),
            self.means + (moments.means - self.means[present]) @ stand_in,
            stand_in.T @ moments.covariance @ stand_in,
            moments.cross @ stand_in,
            moments.variance,
        )


@dataclass(frozen=True)
class Target:
    """A new site: its encoded site covariates, and its people as weights on grid points."""

    covariates: Array
    weights: Array | None = None  # summing to 1; the reference population's by default
    points: Array | None = None  # which of the grid's; all by default
    means: Array | None = None  # of the basis; if given, these describe the people instead
