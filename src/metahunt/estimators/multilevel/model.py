"""The multilevel model: a site's function is its average, plus a shape that averages to 0 there.

The shape is learned within sites. It carries each site's average to a reference population, and
what is left, the level, is regressed on the site covariates.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from scipy.linalg import block_diag

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.estimators.kernel_priors import shared_priors
from metahunt.estimators.multilevel.data import Grid, Summary, Target
from metahunt.estimators.multilevel.heterogeneity import TARGET_WILD_FACTOR
from metahunt.estimators.multilevel.level import Level, LevelEvidence
from metahunt.estimators.multilevel.mixture import Mixture
from metahunt.estimators.multilevel.moderation import Moderation, Slopes
from metahunt.estimators.multilevel.noise import (
    CHANCE_F,
    CHANCE_F_OF_RISKS,
    Noise,
    usable_variances,
)
from metahunt.estimators.multilevel.predictive import EXPECTED, OWN, Predictive
from metahunt.estimators.multilevel.screening import PRIOR, Library
from metahunt.estimators.multilevel.shape import Shape, Within
from metahunt.estimators.multilevel.site_models import Curve, SiteModels
from metahunt.estimators.multilevel.withholding import dilution, with_withheld
from metahunt.estimators.precision import filled_sizes

_NEARLY_EXACT = 1e-4
_MOST_MODERATORS = 12  # columns of site covariates; more are reduced to principal components


class Sources:
    """One function's summaries, in the order of the library's sites.

    Only work that uses one site at a time is done here, so any site can be left out of a fit.
    """

    def __init__(
        self,
        library: Library,
        summaries: Sequence[Summary],
        grid: Grid | None = None,
    ) -> None:
        if len(summaries) != len(library.design.matrix):
            raise InputError("The site covariates need one row for each summary.")
        self.library, self.grid = library, grid or Grid.plain()
        self.bounds = np.array([s.bounds for s in summaries])
        self.estimates = np.array([s.estimate for s in summaries], dtype=float)
        self.variances = np.array([s.variance for s in summaries], dtype=float)
        self.study_variances = np.array([s.study_variance or s.variance for s in summaries], float)
        self.sizes = np.array([s.size or np.nan for s in summaries], dtype=float)
        self.freedom = np.array([s.freedom for s in summaries], dtype=float)
        moments = [s.moments if s.moments and len(s.moments.columns) else None for s in summaries]
        self.has_moments = np.array([own is not None for own in moments])
        self.has_values = np.array([s.values is not None for s in summaries])
        self.withheld = np.array([s.withheld for s in summaries]) & ~self.has_moments
        unknown = np.full(len(self.grid.terms), np.nan)
        self.rough_means = np.array(
            [unknown if s.rough_means is None else s.rough_means for s in summaries]
        )
        self.only_values = self.has_values & ~self.has_moments
        self.within = Within(list(filter(None, moments)), self.grid) if any(moments) else None
        self.models = None
        if values := [s.values for s in summaries if s.values is not None]:
            self.models = SiteModels(values, filled_sizes(self.sizes)[self.has_values], self.grid)
            silent = self.has_values & np.isnan(self.estimates)
            self.estimates[silent] = self.models.averages[silent[self.has_values]]

    def fit(self, without: int | None = None) -> Posterior:
        return Posterior(self, np.arange(len(self.estimates)) != without)

    def raised(self, summaries: Sequence[Summary], by: Array) -> Sources:
        """With other estimates and variances, and each site's own model higher `by` so much."""
        other, plain = (
            copy(self),
            Sources(self.library, [replace(s, moments=None, values=None) for s in summaries]),
        )
        other.estimates, other.variances = plain.estimates, plain.variances
        other.study_variances = plain.study_variances
        if self.models is not None:
            other.models = copy(self.models)
            other.models.averages = self.models.averages + by[self.has_values]
        return other

    @cached_property
    def moderator_axes(self) -> Array:
        matrix = self.library.design.matrix
        if matrix.shape[1] <= _MOST_MODERATORS:
            return np.eye(matrix.shape[1])
        return np.linalg.svd(matrix, full_matrices=False)[2][:_MOST_MODERATORS].T


class Posterior:
    def __init__(self, sources: Sources, used: Array) -> None:
        """`used` is a mask of the sources. Nothing here may depend on the others' outcomes."""
        if used.sum() < 2:
            raise InputError("A prediction needs at least 2 source sites.")
        self.sources, self.used, self.prior = sources, used, PRIOR
        self.bounds = sources.bounds[used, 0].min(), sources.bounds[used, 1].max()
        is_risk = np.isfinite(self.bounds).all()
        self.shape: Shape | None = None
        within, informative = sources.within, np.flatnonzero(used[sources.has_moments])
        if within is not None and within.totals[informative].any():
            risks = sources.estimates[used & sources.has_moments] if is_risk else None
            self.shape = Shape(within, informative, risks)
            if is_risk and sources.withheld[used].any():
                self.shape.dilute(self._dilution(self.shape))
        sizes = sources.sizes[used]
        variances = usable_variances(
            sources.variances[used],
            sizes,
            sources.estimates[used],
            sources.freedom[used],
            chance_f=CHANCE_F_OF_RISKS if is_risk else CHANCE_F,
        )
        spread = np.sqrt(np.median(variances * np.nan_to_num(sizes)))
        self.reference, levels, variances = self._at_reference(variances)
        self._carried = sources.estimates[used] - levels
        regress = partial(LevelEvidence, sources.library, np.flatnonzero(used), levels)
        self._noise_known = not np.isnan(sources.variances[used]).all()
        if not self._noise_known:
            # The guess was a share of the levels' variance, but covariates may explain much of it.
            exact = regress(_NEARLY_EXACT * variances)
            left = exact.tau.squares(np.mean(exact.bounds, keepdims=True))[0]
            variances *= np.clip(left / max(levels.var(), 1e-300), _NEARLY_EXACT, 1)
        self.evidence = regress(variances, spread)

    @cached_property
    def level(self) -> Level:
        return Level(self.evidence, self.prior)

    @cached_property
    def noise(self) -> Noise:
        sources, used = self.sources, self.used
        sizes = sources.sizes[used]
        variances = usable_variances(
            sources.study_variances[used], sizes, sources.estimates[used], sources.freedom[used]
        )
        if not self._noise_known:
            variances *= _NEARLY_EXACT  # the intervals for the truth already hold the noise
        return Noise.of(variances, sizes, self.shape.person_variance if self.shape else 0.0)

    def site_effects(self) -> Mixture:
        """Each used source's true average, given all of them."""
        own = self.level.sources()
        means = own.means + self._carried
        return Mixture(self.level.weights, means, own.variances, self.bounds)

    def site_functions(self, target: Target) -> Array:
        """Used sources × the target's points: each source's function, given all of them."""
        sources, points = self.sources, self._points(target)
        covariates = sources.library.design.matrix[self.used]
        slopes = np.array([self._slopes(own).means for own in covariates])
        centres, levels = np.tile(self.reference, (len(slopes), 1)), self.level.sources().means
        averages = self.level.weights @ levels
        if self.shape is not None:
            rows = sources.has_moments[self.used]
            slopes[rows] += self._moderation.own_deviations()
            centres[rows] = self.shape.within.means[self.shape.used]
            averages[rows] += self._carried[rows]
        constants = averages - (slopes * centres).sum(axis=1)
        return np.clip(constants[:, None] + slopes @ sources.grid.columns[points].T, *self.bounds)

    def predict(self, target: Target) -> Predictive:
        grid, points = self.sources.grid, self._points(target)
        weights = grid.weights[points] if target.weights is None else target.weights
        weights, columns = weights / weights.sum(), grid.columns[points]
        centre = weights @ columns if target.means is None else target.means
        slopes = self._slopes(target.covariates)
        curve = self._curve(slopes, points)
        # What all sites share carries the level from the reference population to the target's.
        # The rest of the shape averages to 0 at the target, as each source's own did there.
        shared, distance = curve.coefficients - slopes.means, centre - self.reference
        factors = np.hstack([slopes.error, slopes.deviation])
        mixing = block_diag(np.ones((1, 2)), factors)
        mixing[0, 2:] = -centre @ factors
        if self.shape is not None:
            shared = shared + self.shape.unit * self.shape.common.means
            mixing[0, 2 : 2 + len(centre)] += self.shape.unit * distance @ self.shape.common.root
        constant = distance @ shared - centre @ curve.coefficients
        chances, means, variances = self._components(target.covariates, slopes)
        return Predictive(
            grid=grid,
            columns=columns,
            point_weights=weights,
            centre=centre,
            coefficients=np.append(constant, curve.coefficients),
            offset=curve.offset,
            rough=curve.rough,
            mixing=mixing,
            weights=chances,
            means=means,
            variances=variances,
            learned=np.zeros((*means.shape, 0)),
            noise=self.noise,
            bounds=self.bounds,
        )

    def _points(self, target: Target) -> Array:
        return np.arange(len(self.sources.grid.weights)) if target.points is None else target.points

    def _at_reference(self, variances: Array) -> tuple[Array, Array, Array]:
        """The reference population's basis means; and each site's average there, with variance.

        A site with only an estimate is taken to be like the reference population.
        """
        sources, used, shape = self.sources, self.used, self.shape
        reference, levels = sources.grid.means, sources.estimates.copy()
        if sources.models is not None:
            # A site without moments gets there by its own model.
            only = sources.only_values
            levels[only] = sources.models.averages[only[sources.has_values]]
        if shape is not None:
            means, rows = self._basis_means(shape)
            if not (used & sources.only_values).any():
                reference = means.mean(axis=0)
            distances = shape.unit * (means - reference)
            levels[np.flatnonzero(used)[rows]] -= distances @ shape.common.means
            senders = sources.has_moments[used]
            shares = self._unexplained(shape, variances[senders])
            variances[senders] *= shares
            variances[rows & ~senders] *= shares.mean()  # or weights would follow the outcome
            # The slopes' error is common to the sites, so only its spread blurs their levels.
            blur = (distances - distances.mean(axis=0)) @ shape.common.root
            variances[rows] += (blur**2).sum(axis=1)
        return reference, levels[used], variances

    def _basis_means(self, shape: Shape) -> tuple[Array, Array]:
        """Of the used sites whose people are known, and a mask of those."""
        sources, used = self.sources, self.used
        means = with_withheld(
            shape.within.means[shape.used], sources.has_moments[used], sources.rough_means[used]
        )
        known = sources.has_moments[used] | sources.withheld[used] & np.isfinite(means).all(axis=1)
        return means[known], known

    def _dilution(self, shape: Shape) -> float:
        sources, (means, known) = self.sources, self._basis_means(shape)
        sites = np.flatnonzero(self.used)[known]
        return dilution(
            sources.variances[sites] * sources.sizes[sites],
            sources.sizes[sites],
            means @ shape.common.means,
            sources.has_moments[sites],
        )

    def _unexplained(self, shape: Shape, variances: Array) -> Array:
        """The share of each variance that the shape leaves.

        It explains none of what clusters add, and nothing again that strata have removed.
        """
        share, within, sources = shape.unexplained(), shape.within, self.sources
        independent = (within.totals / within.sizes)[shape.used]
        effects = np.maximum(variances / np.maximum(independent, 1e-300), share)
        by_design = np.where(effects < 1, share / effects, 1 - (1 - share) / effects)
        has_design = np.isfinite(sources.freedom[self.used & sources.has_moments])
        return np.where(has_design, by_design, share)

    def _components(self, covariates: Array, slopes: Slopes) -> tuple[Array, Array, Array]:
        """Weights, and the factors' means and variances, for each τ, δ and tame or wild target."""
        level, chance = self.level, self.evidence.wildness.chance
        expected = level.expected(covariates[None])
        node, wild, band = np.indices((len(level.weights), 2, len(slopes.weights))).reshape(3, -1)
        first_deviation = 2 + slopes.error.shape[1]
        means = np.zeros((len(node), first_deviation + slopes.deviation.shape[1]))
        means[:, EXPECTED] = expected.means[node, 0]
        variances = np.ones_like(means)
        variances[:, EXPECTED] = expected.variances[node, 0]
        variances[:, OWN] = level.between[node] * TARGET_WILD_FACTOR ** (2 * wild)
        if not self._noise_known:
            # What passed for noise may be real, when no source said how precise it is.
            variances[:, OWN] += self.evidence.tau.typical
        variances[:, first_deviation:] = slopes.squares[band, None]
        weights = level.weights[node] * np.where(wild, chance, 1 - chance) * slopes.weights[band]
        return weights, means, variances

    @cached_property
    def _moderation(self) -> Moderation:
        assert self.shape is not None
        covariates = self.sources.library.design.matrix[self.used & self.sources.has_moments]
        return Moderation(self.shape, covariates @ self.sources.moderator_axes)

    def _slopes(self, covariates: Array) -> Slopes:
        if self.shape is None:
            return Slopes.flat(len(self.reference))
        return self._moderation.at(covariates @ self.sources.moderator_axes)

    def _curve(self, slopes: Slopes, points: Array) -> Curve:
        """The slopes, with what the sites' own models add."""
        sources, models, shape = self.sources, self.sources.models, self.shape
        rough = np.full(len(points), slopes.beyond_last_curve(sources.grid))
        curve = Curve(slopes.means, np.zeros(len(points)), rough)
        if models is None:
            return curve
        curve = models.with_remainder(curve, np.flatnonzero(self.used[sources.has_values]), points)
        alone = np.flatnonzero((self.used & sources.only_values)[sources.has_values])
        if not len(alone):
            return curve
        rows = shape.within.sizes[shape.used].sum() if shape else 0
        error = shape.unit**2 * len(shape.within.varying) / rows if shape else 0
        return models.blended(curve, error, rows, alone, points)


def share_evidence(posteriors: Sequence[Posterior]) -> None:
    """Let hypotheses with the same site covariates learn together which of them matter.

    Call it before any of them predicts.
    """
    screens = {p: p.evidence.screen for p in posteriors if p.evidence.screen is not None}
    if len(screens) > 1:
        priors = shared_priors([screen.beliefs for screen in screens.values()], PRIOR)
        for posterior, prior in zip(screens, priors, strict=True):
            posterior.prior = prior
