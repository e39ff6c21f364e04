"""The maximin estimator."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from metahunt.core.arrays import (
    Array,
    check_count,
    check_flag,
    check_seed,
    finite_array,
    non_negative,
)
from metahunt.core.errors import InputError, MetaHuntWarning, listing
from metahunt.estimators.labels import in_one_order
from metahunt.estimators.maximin import inputs, noise, resampling
from metahunt.estimators.maximin.effects import SiteEffects, site_effects
from metahunt.estimators.maximin.gamma import estimate_gamma, gamma_directions
from metahunt.estimators.maximin.results import effects_frame, effects_text
from metahunt.estimators.maximin.summaries import SiteSummary, summarise_site
from metahunt.estimators.maximin.target import Target, known_target, pooled_target, target_from_rows

_FEWEST_DRAWS, _MOST_DRAWS = 10, 20_000  # the most take 576 MB at the limit of sites


class Maximin(BaseEstimator):
    """The linear effects that hold up at every site, with intervals from resampling (Guo, 2024).

    Parameters
    ----------
    delta : Ridge on the weights, in the outcome's squared units, or "auto". Above zero it pulls
        the weights towards equality, which steadies them and changes the estimand.
    method : Each site's regression: "ols", "lasso", or "auto" to choose by the site's size.
    fit_intercept : Give each site its own intercept, which plays no part in the weights.
    n_draws : The number of draws of Γ behind intervals and p-values.
    inflation : The extra variance of the draws, as a share of the largest in Γ. Zero shortens the
        intervals where effects are large, and leaves less margin for second-order errors.
    random_state : The seed of those draws. Nothing else is random.

    Attributes
    ----------
    weights_ : Each site's weight, in the order of `site_names_`.
    coef_, intercept_ : The weighted site regressions. Lasso coefficients are not debiased here.
    gamma_, gamma_covariance_ : The estimate of B'ΣB, and the covariance of its lower triangle.
    delta_ : The ridge that was used.
    reward_ : The outcome variance that `coef_` is estimated to explain at the worst site.

    A loading is a vector w with one entry per covariate, for the effect w'β. Methods take one,
    a matrix with one per row, a covariate's name, or a dict, series or data frame by name.
    """

    def __init__(
        self,
        delta: float | str = 0.0,
        method: str = "auto",
        fit_intercept: bool = True,
        n_draws: int = 500,
        inflation: float = 0.2,
        random_state: int | None = 0,
    ) -> None:
        self.delta = delta
        self.method = method
        self.fit_intercept = fit_intercept
        self.n_draws = n_draws
        self.inflation = inflation
        self.random_state = random_state

    def fit(
        self,
        Xs: Any,
        ys: Any,
        target: Any = None,
        target_covariance: Any = None,
        individuals: Any = None,
    ) -> Self:
        """Fit from lists or dicts with each site's covariates and outcomes.

        Describe the target by its rows of covariates or by their known covariance; with neither,
        it is taken to be like the sites. Where sites measured the same individuals, `individuals`
        labels each site's rows, and the intervals allow for the correlated errors.
        """
        self._check_settings(target, target_covariance)
        sites, summaries = inputs.site_rows(Xs, ys), {}
        for site, (X, y) in sites.items():
            with inputs.naming_site(site):
                summaries[site] = summarise_site(X, y, self.method, self.fit_intercept)
        self._keep_sites(summaries)
        if individuals is not None:
            self._link_sites(sites, inputs.by_site(individuals, "individuals", list(sites)))
        return self._combine(target, target_covariance)

    def fit_summaries(
        self, summaries: Any, target: Any = None, target_covariance: Any = None
    ) -> Self:
        """Fit from a list or dict of what `summarise_site` gave at each of independent sites."""
        self._check_settings(target, target_covariance)
        self._keep_sites(inputs.by_site(summaries, "summaries"))
        return self._combine(target, target_covariance)

    def predict(self, X: Any) -> Array:
        check_is_fitted(self, "coef_")
        return self._matched(X, "X") @ self.coef_ + self.intercept_

    def score(self, X: Any, y: Any) -> float:
        """The outcome variance explained at a site, or at the worst of a list or dict of sites.

        As in the fit, each site has its own intercept if `fit_intercept`.
        """
        return inputs.worst_score(self._explained_variance, X, y)

    def estimate(self, loading: Any = None) -> Any:
        """The debiased estimate of w'β: a number for one loading, and an array for several."""
        effects, _, single = self._effects(loading)
        estimates = effects.estimates @ self.weights_
        return float(estimates[0]) if single else estimates

    def confidence_interval(self, loading: Any = None, alpha: float = 0.05) -> tuple[Any, Any]:
        """The lower and upper ends for w'β. By default, for every coefficient."""
        effects, _, single = self._effects(loading)
        lower, upper = effects.interval(self.sampled_weights_, alpha)
        return (float(lower[0]), float(upper[0])) if single else (lower, upper)

    def p_values(self, loadings: Any = None) -> Any:
        """For w'β = 0: the smallest alpha at which the interval excludes zero."""
        effects, _, single = self._effects(loadings)
        values = effects.p_values(self.sampled_weights_)
        return float(values[0]) if single else values

    def to_frame(self, loadings: Any = None, alpha: float = 0.05) -> pd.DataFrame:
        """Estimate, interval, p-value and Benjamini-Hochberg q-value for each loading."""
        effects, labels, _ = self._effects(loadings)
        return effects_frame(effects, self.sampled_weights_, labels, alpha)

    def site_frame(self, loadings: Any = None, alpha: float = 0.05) -> pd.DataFrame:
        """The columns of `to_frame` for each site's own regression, indexed by site and term."""
        effects, labels, _ = self._effects(loadings)
        vertices = zip(self.site_names_, np.eye(len(self.site_names_))[:, None], strict=True)
        frames = {site: effects_frame(effects, only, labels, alpha) for site, only in vertices}
        return pd.concat(frames, names=["site"])

    def instability(self, delta: float | None = None) -> float:
        """How much the weights react to noise in Γ, at `delta_` by default. Over 0.5 is much."""
        check_is_fitted(self, "coef_")
        delta = self.delta_ if delta is None else non_negative(delta, "delta")
        return resampling.instability(self.gamma_, self.gamma_draws_, delta, self.noise_variance_)

    def summary(self, loadings: Any = None, alpha: float = 0.05) -> str:
        """The sites, their weights and the effects, as text."""
        effects = self.to_frame(loadings, alpha)
        sites = pd.DataFrame(
            [(site.rows, site.method) for site in self.summaries_],
            self.site_names_,
            ["rows", "fit"],
        )
        lines = [
            f"Maximin effects of {self.n_features_in_} covariate(s) across {len(sites)} site(s)",
            f"Target: {self.target_}",
            f"Ridge delta: {self.delta_:.3g}; instability of the weights: {self.instability():.3g}",
            f"Outcome variance explained at the least favourable site: {self.reward_:.3g}",
            "",
            sites.assign(weight=self.weights_).to_string(float_format="{:.3f}".format),
            "",
            effects_text(effects, alpha),
        ]
        return "\n".join(lines)

    def _check_settings(self, target: Any, target_covariance: Any) -> None:
        if self.delta != "auto":
            non_negative(self.delta, "delta, unless 'auto',")
        non_negative(self.inflation, "inflation")
        check_count(self.n_draws, "n_draws", _FEWEST_DRAWS, _MOST_DRAWS)
        check_flag(self.fit_intercept, "fit_intercept")
        check_seed(self.random_state)
        if target is not None and target_covariance is not None:
            raise InputError("Give target or target_covariance, not both.")

    def _explained_variance(self, X: Any, y: Any) -> float:
        X, y = in_one_order({"X": X, "y": y})
        predicted, y = self.predict(X), finite_array(y, "y", 1)
        if len(y) != len(predicted):
            raise InputError(f"X has {len(predicted)} rows, but y has {len(y)}.")
        if self.fit_intercept:
            predicted, y = predicted - predicted.mean(), y - y.mean()
        return float(np.mean(y**2 - (y - predicted) ** 2))

    def _keep_sites(self, summaries: dict[str, SiteSummary]) -> None:
        # A refit that fails must not leave new sites beside old weights.
        self.__dict__.pop("coef_", None)
        for site, summary in summaries.items():
            if not isinstance(summary, SiteSummary):
                raise InputError(f"{site} is not a SiteSummary. See SiteSummary.from_dict.")
            if summary.fit_intercept != self.fit_intercept:
                raise InputError(
                    f"{site} was summarised with fit_intercept={summary.fit_intercept}, "
                    f"but the model has fit_intercept={self.fit_intercept}."
                )
            if self.method not in ("auto", summary.method):
                raise InputError(
                    f"{site} was summarised with method={summary.method!r}, "
                    f"but the model has method={self.method!r}."
                )
        # The first site that names its covariates sets their order.
        first = next(
            (s for s in summaries.values() if s.covariates), next(iter(summaries.values()))
        )
        self.covariates_, self.n_features_in_ = first.covariates, len(first.coef)
        self.site_names_ = list(summaries)
        self.summaries_ = [
            summary.matched(self.covariates_, self.n_features_in_, site)
            for site, summary in summaries.items()
        ]
        self.site_coef_ = np.array([site.coef for site in self.summaries_])
        self.overlaps_: list[noise.Overlap] = []
        self.n_individuals_ = sum(site.rows for site in self.summaries_)

    def _link_sites(self, sites: dict[str, tuple[Any, Any]], individuals: dict[str, Any]) -> None:
        rows, outcomes, ids = [], [], []
        for site, (X, y) in sites.items():
            labels = individuals[site]
            if any(labels is getattr(table, "index", None) for table in (X, y)):
                labels = labels.to_series()  # an index says for itself which row it labels
            with inputs.naming_site(site):
                X, y, labels = in_one_order({"X": X, "y": y, "individuals": labels})
            rows.append(self._matched(X, site))
            outcomes.append(finite_array(y, "y", 1))
            ids.append(noise.checked_ids(labels, len(y), site))
        self.overlaps_ = noise.find_overlaps(self.summaries_, rows, outcomes, ids)
        self.n_individuals_ = len(np.unique(np.concatenate(ids)))

    def _matched(self, table: Any, what: str) -> Array:
        return inputs.matched_rows(table, self.covariates_, self.n_features_in_, what)

    def _target(self, rows: Any, covariance: Any) -> Target:
        if covariance is not None:
            return known_target(covariance, self.covariates_, self.n_features_in_)
        if rows is None:
            return pooled_target(self.summaries_, self.n_individuals_)
        return target_from_rows(self._matched(rows, "target"), self.site_coef_, self.fit_intercept)

    def _combine(self, target_rows: Any, target_covariance: Any) -> Self:
        sites, target = self.summaries_, self._target(target_rows, target_covariance)
        gamma, covariance = estimate_gamma(
            sites, self.overlaps_, target, gamma_directions(sites, target)
        )
        # Floors and ridges follow the noise variance, so the outcome's units do not matter.
        unit = float(np.mean([site.noise_variance for site in sites]))
        fewest_rows = min(site.rows for site in sites)
        inflated = resampling.inflate(covariance, self.inflation, fewest_rows, unit)
        draws = resampling.draw_gammas(gamma, inflated, self.n_draws, self.random_state)
        automatic = self.delta == "auto"
        delta = resampling.choose_delta(gamma, draws, unit) if automatic else float(self.delta)

        self.target_, self.noise_variance_, self.delta_ = target.kind, unit, delta
        self.gamma_, self.gamma_covariance_, self.gamma_draws_ = gamma, covariance, draws
        self.weights_ = resampling.maximin_weights(gamma, delta)
        # The estimate's own weights come first, so that every interval contains its estimate.
        self.sampled_weights_ = np.vstack([self.weights_, resampling.maximin_weights(draws, delta)])
        self.reward_ = resampling.reward(resampling.positive_part(gamma, 0.0), self.weights_)
        self.intercept_ = float(self.weights_ @ [site.intercept for site in sites])
        self.coef_ = self.weights_ @ self.site_coef_
        return self

    def _effects(self, loadings: Any) -> tuple[SiteEffects, list[str], bool]:
        check_is_fitted(self, "coef_")
        rows, labels, single = inputs.loading_matrix(
            loadings, self.covariates_, self.n_features_in_
        )
        effects = site_effects(self.summaries_, self.overlaps_, rows)
        if not effects.identified.all():
            warnings.warn(
                f"The interval is infinite for {listing(np.array(labels)[~effects.identified])}: "
                "some site has too few rows, or covariates too alike, to isolate the effect.",
                MetaHuntWarning,
                stacklevel=3,
            )
        return effects, labels, single
