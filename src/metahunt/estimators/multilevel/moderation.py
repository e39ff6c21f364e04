"""How a site's slopes follow its site covariates, and how far it departs from that."""

from dataclasses import dataclass

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import CURVE, PRODUCT, Grid
from metahunt.estimators.multilevel.shape import DEVIATIONS, Shape
from metahunt.estimators.multilevel.sparsity import fit_chosen, inherited

_MOST_ENTRIES = 30  # of B, in one fit
_CURVE_HANDICAP = 3.0  # in χ², when the entries are chosen
_MISSED_BY_PRODUCTS = 0.25  # of the variance that they do express
_CONCENTRATED = 2.0  # a step's error lies near the step, where it is larger than on average
_BANDS = np.array([0, 0.5, 0.88, 1])  # of the posterior of δ, each of which becomes one value


@dataclass(frozen=True)
class Slopes:
    """A target's coefficients: a mean, its error, and the target's own deviation."""

    means: Array
    error: Array  # terms × factors; the common coefficients' factors come first
    deviation: Array  # terms × factors, for δ = 1
    squares: Array  # values of δ²
    weights: Array  # their probabilities

    @classmethod
    def flat(cls, terms: int) -> Slopes:
        none = np.zeros((terms, 0))
        return cls(np.zeros(terms), none, none, np.zeros(1), np.ones(1))

    def beyond_last_curve(self, grid: Grid) -> float:
        """A variance for what the basis lacks, judged by its own finest terms.

        Curves are taken to keep fading as 1 / order, and products to be rough sketches.
        """
        terms, products = grid.terms, self.means * (grid.terms.kinds == PRODUCT)
        total = _MISSED_BY_PRODUCTS * products @ grid.covariance @ products
        curves = terms.kinds == CURVE
        for covariate in np.unique(terms.parents[curves, 0]):
            own = np.flatnonzero(curves & (terms.parents[:, 0] == covariate))
            if len(own) >= 3:
                last = own[len(own) // 2 :]
                total += (
                    _CONCENTRATED * np.mean((self.means[last] * terms.orders[last]) ** 2) / len(own)
                )
        return total


class Moderation:
    """B, from what the common coefficients leave. `features` are the used sites' w."""

    def __init__(self, shape: Shape, features: Array) -> None:
        self._shape, kept = shape, shape.kept(shape.square)
        # About this centre, B hardly competes with β.
        information = (kept * shape.spectra).sum(axis=1) + 1e-12
        self._centre = information @ features / information.sum()
        self._terms = self._columns = np.zeros(0, int)
        self._means, self._root = np.zeros(0), np.zeros((0, 0))
        features = features - self._centre
        if features.shape[1]:
            self._fit(features, kept)
        fitted = (features[:, self._columns] * self._means)[:, None]
        explained = shape.spectra * (fitted @ shape.rotations[:, self._terms])[:, 0]
        self._residuals = shape.residuals - explained
        below = np.minimum(shape.deviations(self._residuals).cumsum(), _BANDS[:, None])
        in_band = np.diff(np.diff(below, axis=0), axis=1, prepend=0)
        self._squares = in_band @ DEVIATIONS**2 / np.diff(_BANDS)

    def at(self, features: Array) -> Slopes:
        shape, within = self._shape, self._shape.within
        deviation = np.zeros((len(shape.common.means), len(within.varying)))
        deviation[within.varying, np.arange(len(within.varying))] = within.scales
        moderated = deviation[:, self._terms] * (features - self._centre)[self._columns]
        return Slopes(
            shape.unit * (shape.common.means + moderated @ self._means),
            shape.unit * np.hstack([shape.common.root, moderated @ self._root]),
            shape.unit * deviation,
            self._squares,
            np.diff(_BANDS),
        )

    def own_deviations(self) -> Array:
        """Used sites × terms: the posterior mean of each site's u."""
        shape, within = self._shape, self._shape.within
        square = self._squares @ np.diff(_BANDS)
        rotated = square * shape.kept(square) * self._residuals
        deviations = np.zeros((len(rotated), len(shape.common.means)))
        deviations[:, within.varying] = (shape.rotations @ rotated[:, :, None])[:, :, 0]
        deviations[:, within.varying] *= shape.unit * within.scales
        return deviations

    def _fit(self, features: Array, kept: Array) -> None:
        """Judge every pair of a term and a feature singly, and the most promising ones jointly."""
        shape, width = self._shape, features.shape[1]
        rotations, varying = shape.rotations, shape.within.varying
        site_scores = (rotations @ (kept * shape.residuals)[:, :, None])[:, :, 0]  # sites × terms
        site_precisions = (rotations * (kept * shape.spectra)[:, None]) @ rotations.mT
        scores = (site_scores.T @ features).ravel()
        precisions = (site_precisions.diagonal(axis1=1, axis2=2).T @ features**2).ravel()
        curved = np.repeat(shape.within.sparsity.terms.kinds[varying] == CURVE, width).astype(int)
        odds = np.repeat(inherited(shape.common.chances[varying]), width)
        merit = scores**2 / (precisions + 1e-9) - _CURVE_HANDICAP * curved + 2 * np.log(odds)
        chosen = np.argsort(-merit.round(8), kind="stable")[:_MOST_ENTRIES]
        self._terms, self._columns = terms, columns = np.divmod(chosen, width)
        own = features[:, columns]
        joint = np.einsum("sa,sab,sb->ab", own, site_precisions[:, terms][:, :, terms], own)
        self._means, self._root = fit_chosen(precisions, scores, curved, odds, chosen, joint)
