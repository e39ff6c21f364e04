"""The MetaHunt estimator."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from metahunt.core.arrays import (
    Array,
    check_alpha,
    check_count,
    check_flag,
    check_seed,
    checked_weights,
    finite_array,
)
from metahunt.core.errors import InputError, MetaHuntWarning, listing, suggestion
from metahunt.estimators.conformal import sites_needed
from metahunt.estimators.covariates import CovariateEncoder
from metahunt.estimators.functions import (
    Functional,
    FunctionSpace,
    apply_functional,
    checked_functions,
    evaluate_mixtures,
)
from metahunt.estimators.hunt.calibration import Calibration
from metahunt.estimators.hunt.intervals import METHODS, ConformalInterval
from metahunt.estimators.hunt.messages import doubts_about, summary_text
from metahunt.estimators.hunt.posterior import AverageModel, PosteriorInterval
from metahunt.estimators.hunt.selection import choose_recipe
from metahunt.estimators.hunt.sources import Sources
from metahunt.estimators.hunt.weight_models import as_weight_model
from metahunt.estimators.hunt.weight_models.base import FittedWeights
from metahunt.estimators.hunt.weight_models.dirichlet import FittedDirichlet
from metahunt.estimators.hunt.weight_models.gaussian_process import (
    FittedProcess,
    GaussianProcess,
    ProcessPredictor,
)
from metahunt.estimators.kernel_priors import Prior, shared_priors
from metahunt.estimators.labels import by_column, in_one_order, own_labels, placeholder
from metahunt.estimators.precision import checked_positive, checked_sizes
from metahunt.estimators.simplex import minimise_on_simplex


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

    # What a model has that was saved without these.
    _average: AverageModel | None = None
    _usual_method = "cross"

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

    def fit(
        self,
        W: Any,
        F: Any,
        grid_weights: Any = None,
        sample_sizes: Any = None,
        standard_errors: Any = None,
    ) -> Self:
        """W is sites × site covariates (an array or a data frame); F is sites × grid points.

        `standard_errors` are those of each site's average over the grid. With them, the default
        weight model takes the average from the multilevel model, which tells noise from real
        differences.
        """
        check_count(self.n_folds, "n_folds", 2)
        check_seed(self.random_state)
        W, F, sample_sizes, standard_errors = in_one_order(
            {"W": W, "F": F, "sample_sizes": sample_sizes, "standard_errors": standard_errors}
        )
        functions, weights = checked_functions(F, grid_weights)
        functions, count = functions.copy(), len(functions)
        W = np.empty((count, 0)) if W is None else W
        encoder = CovariateEncoder(W, [str(name) for name in np.atleast_1d(self.position)])
        if len(W) != count:
            raise InputError(f"W has {len(W)} rows but F has {count}. Both need one per site.")
        sizes = None if sample_sizes is None else checked_sizes(sample_sizes, count)
        errors = standard_errors
        if errors is not None:
            errors = checked_positive(errors, count, "standard_errors")
        relative = sizes if sizes is not None else np.ones(count) if errors is None else errors**-2
        relative = relative / np.median(relative)
        sources = Sources(encoder.design, FunctionSpace.of(functions, weights), relative)
        model = as_weight_model(self.weight_model, self.random_state)
        recipe, self._validation = choose_recipe(
            sources, self.n_bases, self.denoise, model, self.n_folds, self.random_state
        )
        fit = recipe.fit(sources)

        self._calibration = Calibration(
            encoder.design,
            functions,
            weights,
            relative,
            recipe,
            fit,
            self.n_folds,
            self.random_state,
        )
        self._calibration.sources = sources  # so that refits do not compute it again
        is_default, self._average = isinstance(model, GaussianProcess), None
        self._usual_method = "posterior" if is_default else "cross"
        if is_default and errors is not None:
            self._average = AverageModel(encoder.design, functions @ weights, errors**2)
        self.encoder_, self.n_features_in_ = encoder, len(encoder.names)
        self.functions_, self.grid_weights_, self.sample_sizes_ = functions, weights, sizes
        self.site_labels_, self.grid_labels_ = own_labels(W, F), own_labels(by_column(F))
        bases = fit.hull.bases
        self.n_bases_, self.denoise_ = len(bases), recipe.denoising
        self.basis_sites_, self.kept_sites_ = bases.sites, bases.kept
        self.bases_ = evaluate_mixtures(bases.mixtures, functions)
        self.weights_, self.converged_ = fit.hull.site_weights, fit.converged
        for message in doubts_about(self, recipe, relative):
            warnings.warn(message, MetaHuntWarning, stacklevel=2)
        return self

    def predict(self, W: Any, functional: Functional = None) -> Array:
        """Targets × grid points; or one number per target for `functional` "mean" or a callable."""
        return apply_functional(self._functions(self._encode(W)), functional, self.grid_weights_)

    def predict_weights(self, W: Any) -> Array:
        """Targets × bases, on the simplex."""
        covariates = self._encode(W)
        if self._average is None:
            return self.weight_model_.predict(covariates)
        origin, roots = self.bases_.mean(axis=0), np.sqrt(self.grid_weights_)
        bases, functions = (
            (f - origin) * roots for f in (self.bases_, self._functions(covariates))
        )
        return minimise_on_simplex(bases @ bases.T, functions @ bases.T)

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

        The default `method`, "posterior", covers the true function, conservatively if the fit had
        no standard errors. With `sample_sizes`, it covers the estimate that a site of that size
        would make. So do the conformal methods "cross", "split" and "jackknife+", by default at
        the sources' median size. With `simultaneous`, the band covers all grid points at once.

        The default is "split" after `calibrate`, and "cross" with another weight model, after
        `calibrate_relative`, and for a band if there are sites enough.
        """
        check_is_fitted(self)
        check_alpha(alpha)
        check_flag(simultaneous, "simultaneous")
        W, sample_sizes = in_one_order(
            {"W": self.encoder_.as_table(W), "sample_sizes": sample_sizes}
        )
        covariates = self._encode(W)
        sizes = self._relative_sizes(sample_sizes, len(covariates))
        outputs = partial(apply_functional, functional=functional, grid_weights=self.grid_weights_)
        method = self._interval_method(method, alpha, simultaneous)
        if method != "posterior":
            conformal = ConformalInterval(self._calibration, outputs, alpha, simultaneous)
            return conformal.bounds(method, covariates, sizes)
        posterior = PosteriorInterval(
            self._calibration, self._average, outputs, alpha, simultaneous
        )
        return posterior.bounds(
            covariates, self._functions(covariates), None if sample_sizes is None else sizes
        )

    def calibrate(self, W: Any, F: Any, sample_sizes: Any = None) -> Self:
        """Use these sites, which the fit never saw, for split conformal intervals."""
        covariates, functions, sizes = self._other_sites(W, F, "sample_sizes", sample_sizes)
        sizes = self._relative_sizes(sizes, len(functions))
        self._calibration.new_sites = covariates, functions.copy(), sizes
        return self

    def calibrate_relative(self, column: str, views: Any) -> Self:
        """Declare that `column` is measured from the target, as a covariate shift is.

        Row j of `views` is that column as it would be if source j were the target. Cross
        conformal then treats each calibration site as the target is treated.
        """
        check_is_fitted(self)
        encoder, column, count = self.encoder_, str(column), len(self.functions_)
        if column not in encoder.ranges:
            raise InputError(
                f"W has no numeric column {column!r}. {suggestion(column, encoder.ranges)}"
            )
        if isinstance(views, pd.DataFrame):
            sites = {"the fit's sites": placeholder(self.site_labels_)}
            views = in_one_order(sites | {"views": views})[1]
            views = in_one_order(sites | {"the columns of views": views.T})[1].T
        views = finite_array(views, "views", 2)
        if views.shape != (count, count):
            raise InputError(f"views must be {count} × {count} sources, but is {views.shape}.")
        if column in encoder.terms:  # a column that was constant plays no part in the fit
            index = encoder.terms.index(column)
            self._calibration.views[index] = (views - encoder.centre[index]) / encoder.scale[index]
            self._calibration.cross = None
        return self

    def outside_sources(self, W: Any) -> pd.DataFrame:
        """Targets × covariates: True where no source has so extreme a value, or that level."""
        check_is_fitted(self)
        return pd.DataFrame(self.encoder_.outside(W), own_labels(self.encoder_.as_table(W)))

    def held_out_predictions(self) -> Array:
        """Sites × grid points: each source as predicted without it, for cross conformal."""
        check_is_fitted(self)
        sites, functions = self._calibration.cross_predictions()
        return functions[np.argsort(sites)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the mean distance between predicted and given functions, so higher is better."""
        covariates, functions, weights = self._other_sites(X, y, "sample_weight", sample_weight)
        squares = (self._functions(covariates) - functions) ** 2
        weights = checked_weights(weights, len(functions), "sample_weight")
        return -float(weights @ np.sqrt(squares @ self.grid_weights_))

    @property
    def weight_model_(self) -> FittedWeights:
        return self._calibration.fit.weights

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
        if not isinstance(self.weight_model_, FittedProcess | ProcessPredictor):
            raise AttributeError("Only weight_model='gaussian_process' has relevances.")
        names = [name or "position" for name in self.encoder_.group_names]
        chances = self.weight_model_.relevance
        if self._average is not None:  # a covariate may act on the average or on the shape
            level = self._average.posterior.level.relevance()
            chances = np.maximum(chances, level) if np.ptp(self.functions_, axis=1).any() else level
        return pd.Series(chances, names, name="relevance")

    def to_frame(self) -> pd.DataFrame:
        """The sources' simplex weights, with their names if W or F had any."""
        check_is_fitted(self)
        return pd.DataFrame(self.weights_, self.site_labels_, self._basis_names())

    def summary(self) -> str:
        check_is_fitted(self)
        return summary_text(self)

    def _functions(self, covariates: Array) -> Array:
        functions = self.weight_model_.predict(covariates) @ self.bases_
        if self._average is not None:
            functions += (self._average.predict(covariates) - functions @ self.grid_weights_)[
                :, None
            ]
        return functions

    def _interval_method(self, asked: str | None, alpha: float, simultaneous: bool) -> str:
        if asked not in (None, *(known := ["posterior", *METHODS])):
            raise InputError(f"Unknown method {asked!r}. {suggestion(str(asked), known)}")
        if asked is None and self._calibration.new_sites is not None:
            return "split"
        band = simultaneous and len(self.functions_) >= sites_needed(alpha)
        return asked or ("cross" if band or self._calibration.views else self._usual_method)

    def _other_sites(self, W: Any, F: Any, name: str, per_site: Any) -> tuple[Array, Array, Any]:
        """Encoded covariates, functions on the fit's grid, and one more argument, row by row."""
        check_is_fitted(self)
        W = np.empty((len(F), 0)) if W is None else self.encoder_.as_table(W)
        W, F, per_site = in_one_order({"W": W, "F": F, name: per_site})
        if isinstance(F, pd.DataFrame):
            grid = placeholder(self.grid_labels_)
            F = in_one_order({"the fit's grid": grid, "F's columns": F.T})[1].T
        covariates, functions = self.encoder_.transform(W), finite_array(F, "F", 2)
        if functions.shape != (len(covariates), len(self.grid_weights_)):
            raise InputError(
                f"F must have one row for each of the {len(covariates)} sites in W, on the "
                f"fit's {len(self.grid_weights_)} grid points, but has shape {functions.shape}."
            )
        return covariates, functions, per_site

    def _relative_sizes(self, sizes: Any, count: int) -> Array:
        if sizes is None:
            return np.ones(count)
        if self.sample_sizes_ is None:
            raise InputError(
                "sample_sizes can only be compared with the sources' sizes. Give those to fit too."
            )
        return checked_sizes(sizes, count) / np.median(self.sample_sizes_)

    def _encode(self, W: Any) -> Array:
        check_is_fitted(self)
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
    groups: dict[frozenset[str], list[MetaHunt]] = {}
    for model in models:
        check_is_fitted(model)
        if not hasattr(model, "relevance_"):
            raise InputError("Only models with the default weight model can share evidence.")
        groups.setdefault(frozenset(model.encoder_.group_names), []).append(model)
    for group in groups.values():
        if len(group) > 1:
            names = group[0].encoder_.group_names
            orders = [pd.Index(model.encoder_.group_names).get_indexer(names) for model in group]
            processes = [model._calibration.reopened() for model in group]
            priors = shared_priors([process.beliefs for process in processes], Prior(), orders)
            for model, process, prior in zip(group, processes, priors, strict=True):
                process.prior = prior
                model._average = model._average and replace(model._average, prior=prior)


def _warn(message: str) -> None:
    warnings.warn(message, MetaHuntWarning, stacklevel=4)
