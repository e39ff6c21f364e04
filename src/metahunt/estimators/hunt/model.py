"""The MetaHunt estimator."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from metahunt.core.arrays import Array, check_alpha, finite_array
from metahunt.core.errors import InputError, MetaHuntWarning, listing
from metahunt.estimators.covariates import CovariateEncoder
from metahunt.estimators.functions import (
    Functional,
    FunctionSpace,
    apply_functional,
    checked_functions,
    evaluate_mixtures,
)
from metahunt.estimators.hunt.intervals import Calibrator
from metahunt.estimators.hunt.recipe import Recipe, basis_counts, denoising_choices, hunt
from metahunt.estimators.hunt.selection import cross_validate, describe, split_sites
from metahunt.estimators.hunt.sources import Sources
from metahunt.estimators.hunt.weight_models import as_weight_model
from metahunt.estimators.hunt.weight_models.dirichlet import FittedDirichlet
from metahunt.estimators.hunt.weight_models.gaussian_process import (
    FittedProcess,
    GaussianProcess,
    share_prior,
)
from metahunt.estimators.precision import checked_sizes

DEFAULT_COUNTS = (2, 3, 4, 5, 6)


class MetaHunt(RegressorMixin, BaseEstimator):
    """Predict a new site's function as a mixture of basis functions found among the sites.

    Parameters
    ----------
    n_bases
        K, or a list to choose from by cross-validation. By default the hunt goes on while it
        helps; with another weight model or denoising, the default is the list 2 to 6.
    denoise
        "shrink" (by precision, keeping the sites' centre in the hull); True (the published rule);
        a pair (N ÷ log sites, Δ ÷ largest distance); False; a list of these; or "cv".
    weight_model
        "gaussian_process", "dirichlet", "kernel_dirichlet", "log_ratio", "softmax_network", or
        any scikit-learn regressor.
    position
        Columns of W that together place a site in a space, such as the standardised means of its
        participants' covariates. They act as one covariate, through the distance between sites.
    n_folds, random_state
        For cross-validation and for conformal refits.
    """

    def __init__(
        self,
        n_bases: Any = None,
        denoise: Any = "shrink",
        weight_model: Any = "gaussian_process",
        position: Sequence[str] = (),
        n_folds: int = 5,
        random_state: int = 0,
    ) -> None:
        self.n_bases = n_bases
        self.denoise = denoise
        self.weight_model = weight_model
        self.position = position
        self.n_folds = n_folds
        self.random_state = random_state

    def fit(self, W: Any, F: Any, grid_weights: Any = None, sample_sizes: Any = None) -> Self:
        """W is sites × site covariates (an array or a data frame); F is sites × grid points."""
        functions, self.grid_weights_ = checked_functions(F, grid_weights)
        count = len(functions)
        W = np.empty((count, 0)) if W is None else W
        self.encoder_ = CovariateEncoder(W, self.position)
        if len(W) != count:
            raise InputError(f"W has {len(W)} rows but F has {count}. Both need one per site.")
        if self.n_folds < 2:
            raise InputError(f"n_folds must be at least 2, not {self.n_folds}.")
        self.covariates_ = pd.DataFrame(W) if self.encoder_.by_name else W
        self.functions_ = functions.copy()
        self.sample_sizes_ = None if sample_sizes is None else checked_sizes(sample_sizes, count)
        space = FunctionSpace.of(functions, self.grid_weights_)
        sources = Sources(self.encoder_.design, space, self._relative(self.sample_sizes_, count))
        recipe = self._choose_recipe(sources)
        self._fit = recipe.fit(sources)
        self._calibrator = Calibrator(
            sources, recipe, self._fit, self.functions_, self.n_folds, self.random_state
        )
        bases = self._fit.hull.bases
        self.n_bases_, self.denoise_ = len(bases), recipe.denoising
        self.basis_sites_, self.kept_sites_ = bases.sites, bases.kept
        self.bases_ = evaluate_mixtures(bases.mixtures, functions)
        self.weights_ = self._fit.hull.site_weights
        self.weight_model_, self.converged_ = self._fit.weights, self._fit.converged
        self.n_features_in_ = len(self.encoder_.names)
        if not self.converged_:
            _warn(
                "The Dirichlet likelihood has no maximum here, so its coefficients are unreliable. "
                "Use fewer bases or covariates, or the default weight model."
            )
        return self

    def predict(self, W: Any, functional: Functional = None) -> Array:
        """Targets × grid points; or one number per target for `functional` "mean" or a callable."""
        return apply_functional(
            self.predict_weights(W) @ self.bases_, functional, self.grid_weights_
        )

    def predict_weights(self, W: Any) -> Array:
        """Targets × bases, on the simplex."""
        covariates = self._encode(W)
        return self.weight_model_.predict(covariates)

    def predict_interval(
        self,
        W: Any,
        alpha: float = 0.05,
        *,
        functional: Functional = None,
        method: str | None = None,
        simultaneous: bool = False,
        sample_sizes: Any = None,
    ) -> tuple[Array, Array]:
        """Lower and upper bounds, shaped as `predict`'s result.

        They cover the estimate that a site of `sample_sizes` (by default the sources' median)
        would make, and so are conservative for the true function. `method` is "cross", "split"
        or "jackknife+"; the default is "cross", or the sites given to `calibrate`.
        With `simultaneous`, the band covers all grid points at once.
        """
        check_alpha(alpha)
        covariates = self._encode(W)
        return self._calibrator.interval(
            covariates,
            self._relative(sample_sizes, len(covariates)),
            lambda functions: apply_functional(functions, functional, self.grid_weights_),
            alpha,
            method,
            simultaneous,
        )

    def calibrate(self, W: Any, F: Any, sample_sizes: Any = None) -> Self:
        """Use these sites, which the fit never saw, for split conformal intervals."""
        check_is_fitted(self)
        covariates, functions = self.encoder_.transform(W), finite_array(F, "F", 2)
        if functions.shape != (len(covariates), len(self.grid_weights_)):
            raise InputError(
                f"F must have one row for each of the {len(covariates)} calibration sites, on the "
                f"fit's {len(self.grid_weights_)} grid points, but has shape {functions.shape}."
            )
        sizes = self._relative(sample_sizes, len(functions))
        self._calibrator.new_sites = covariates, functions.copy(), sizes
        return self

    def calibrate_relative(self, column: str, views: Any) -> Self:
        """Declare that `column` is measured from the target, as a covariate shift is.

        Row j of `views` is that column as it would be if source j were the target. Cross
        conformal then treats each calibration site as the target is treated.
        """
        check_is_fitted(self)
        if column in self.encoder_.terms:
            index = self.encoder_.terms.index(column)
            views = finite_array(views, "views", 2) - self.encoder_.centre[index]
            self._calibrator.relative = index, views / self.encoder_.scale[index]
        return self

    def outside_sources(self, W: Any) -> pd.DataFrame:
        """Targets × covariates: True where no source has so extreme a value, or that level."""
        check_is_fitted(self)
        return pd.DataFrame(self.encoder_.outside(W))

    def held_out_predictions(self) -> Array:
        """Sites × grid points: each source as predicted without it, for cross conformal."""
        check_is_fitted(self)
        sites, mixtures = self._calibrator.cross_predictions()
        return evaluate_mixtures(mixtures[np.argsort(sites)], self.functions_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the mean distance between predicted and given functions, so higher is better."""
        with warnings.catch_warnings(action="ignore", category=MetaHuntWarning):
            squares = (self.predict(X) - finite_array(y, "F", 2)) ** 2
        return -float(np.average(np.sqrt(squares @ self.grid_weights_), weights=sample_weight))

    @property
    def cv_results_(self) -> pd.DataFrame | None:
        """The cross-validation error of each candidate; None if there was only one."""
        return self._validation and self._validation.to_frame()

    @property
    def coef_(self) -> pd.DataFrame:
        """Dirichlet regression only: bases × (intercept, slopes) for log α, in W's own units."""
        fitted = self.weight_model_
        if not isinstance(fitted, FittedDirichlet) or fitted.features is not None:
            raise AttributeError("Only weight_model='dirichlet' has coefficients.")
        values = self.encoder_.raw_coefficients(fitted.coefficients)
        return pd.DataFrame(values, self._basis_names(), ["intercept", *self.encoder_.terms])

    @property
    def relevance_(self) -> pd.Series:
        """Default weight model only: each covariate's posterior probability of an effect."""
        if not isinstance(self.weight_model_, FittedProcess):
            raise AttributeError("Only weight_model='gaussian_process' has relevances.")
        names = [name or "position" for name in self.encoder_.group_names]
        return pd.Series(self.weight_model_.relevance(), names, name="relevance")

    def to_frame(self) -> pd.DataFrame:
        """The sources' simplex weights, with their names if W had any."""
        check_is_fitted(self)
        index = getattr(self.covariates_, "index", None) if self.encoder_.by_name else None
        return pd.DataFrame(self.weights_, index, self._basis_names())

    def summary(self) -> str:
        check_is_fitted(self)
        sites, points = self.functions_.shape
        error = np.sqrt((self.weights_ @ self.bases_ - self.functions_) ** 2 @ self.grid_weights_)
        lines = [
            f"MetaHunt on {sites} sites and {points} grid points",
            f"Bases: {self.n_bases_}; denoising: {describe(self.denoise_)}; "
            f"sites in the hunt: {len(self.kept_sites_)}",
            f"Mean distance from a site to the hull: {error.mean():.3g}",
        ]
        if aliased := self.encoder_.aliased():
            lines.append(f"Constant or collinear covariates: {listing(aliased)}")
        if hasattr(self, "coef_"):
            lines += ["Dirichlet coefficients:", self.coef_.round(3).to_string()]
        if hasattr(self, "relevance_") and len(self.relevance_):
            lines += ["Probability that a covariate matters:", self.relevance_.round(2).to_string()]
        return "\n".join(lines)

    def fitted_state(self) -> dict[str, Any]:
        """All that `restore` needs to repeat this fit. `check` tells whether it did."""
        predicted = self.weight_model_.predict(self.encoder_.design.matrix[:20]) @ self.bases_
        return {
            "data": [self.covariates_, self.functions_, self.grid_weights_, self.sample_sizes_],
            "prior": getattr(self.weight_model_, "prior", None),
            "calibration": [self._calibrator.new_sites, self._calibrator.relative],
            "check": predicted**2 @ self.grid_weights_,
        }

    def restore(self, state: dict[str, Any]) -> Self:
        self.fit(*state["data"])
        self._calibrator.new_sites, self._calibrator.relative = state["calibration"]
        if isinstance(self.weight_model_, FittedProcess):
            self.weight_model_.prior = state["prior"]
        return self

    def _choose_recipe(self, sources: Sources) -> Recipe:
        model = as_weight_model(self.weight_model, self.random_state)
        denoisings = denoising_choices(self.denoise)
        counts: Sequence[int | None] = [None]
        if self.n_bases is not None:
            counts = basis_counts(self.n_bases)
        elif denoisings != ["shrink"] or not isinstance(model, GaussianProcess):
            counts = DEFAULT_COUNTS
        self._validation, ranking = None, [(0, 0)]
        if len(denoisings) * len(counts) > 1:
            splits = split_sites(sources, self.n_folds, self.random_state)
            self._validation = cross_validate(sources, splits, denoisings, counts, model)
            ranking = self._validation.ranking()
        for row, column in ranking:
            if counts[column] is None or hunt(sources, denoisings[row], [counts[column]]):
                return Recipe(denoisings[row], counts[column], model)
        if self.n_bases is None or self.denoise == "cv":
            return Recipe(None, counts[0], model)
        raise InputError(
            f"The sites cannot supply {counts[0]} bases with denoising '{describe(denoisings[0])}':"
            " too few distinct functions remain. Lower n_bases, or use denoise='cv' or False."
        )

    def _relative(self, sizes: Any, count: int) -> Array:
        if sizes is None or self.sample_sizes_ is None:
            return np.ones(count)
        return checked_sizes(sizes, count) / np.median(self.sample_sizes_)

    def _encode(self, W: Any) -> Array:
        check_is_fitted(self)
        W = np.empty((1, 0)) if W is None else W
        if outside := {
            name: beyond for name, beyond in self.encoder_.outside(W).items() if beyond.any()
        }:
            rows = np.flatnonzero(np.any(list(outside.values()), axis=0))
            _warn(
                f"Target rows {listing(rows)} lie outside the sources' values of "
                f"{listing(outside)}, so their predictions extrapolate. See outside_sources()."
            )
        return self.encoder_.transform(W)

    def _basis_names(self) -> list[str]:
        return [f"basis {number}" for number in range(1, self.n_bases_ + 1)]


def share_evidence(models: Sequence[MetaHunt]) -> None:
    """Let default fits to several hypotheses of one study learn together which covariates matter.

    The models change in place. Those whose covariates differ learn separately.
    """
    groups: dict[tuple[str, ...], list[FittedProcess]] = {}
    for model in models:
        check_is_fitted(model)
        if not isinstance(model.weight_model_, FittedProcess):
            raise InputError("Only models with the default weight model can share evidence.")
        groups.setdefault(tuple(model.encoder_.group_names), []).append(model.weight_model_)
    for processes in groups.values():
        if len(processes) > 1:
            share_prior(processes)


def _warn(message: str) -> None:
    warnings.warn(message, MetaHuntWarning, stacklevel=4)
