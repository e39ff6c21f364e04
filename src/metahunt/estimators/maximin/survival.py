"""SurvMaximin: a risk score for a new site, from the Cox coefficients that other sites share."""

import warnings
from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from metahunt.core.arrays import Array, finite_array, non_negative, positive
from metahunt.core.errors import InputError, MetaHuntError, listing
from metahunt.estimators.labels import in_one_order
from metahunt.estimators.maximin import inputs
from metahunt.estimators.maximin.resampling import maximin_weights

_FOLDS = 5
_FEWEST_EVENTS = 2 * _FOLDS  # so that each fold has two
_HORIZON_QUANTILE = 0.9  # later, so few are followed that the censoring weights are erratic


class SurvMaximin(BaseEstimator):
    """Combine sites' lasso-Cox models into the risk score that is safest for a target.

    `delta` is a ridge on the weights, in squared log hazard ratios. An outcome is a pair
    (times, events), or a data frame or structured array with fields `time` and `event`, or
    scikit-survival's own format. The fit has `weights_`, `coef_` and `site_coef_`.
    """

    def __init__(self, delta: float = 0.0) -> None:
        self.delta = delta

    def fit(self, Xs: Any, ys: Any, target: Any) -> Self:
        """Fit from each site's covariates and outcomes, and the target's covariates."""
        coefficients, recorded = {}, inputs.column_names(target, "target")
        for site, (X, y) in inputs.site_rows(Xs, ys).items():
            with inputs.naming_site(site):
                keep = recorded if isinstance(X, pd.DataFrame) else None
                coefficients[site] = cox_coefficients(X, y, keep)
        return self.fit_coefficients(coefficients, target)

    def fit_coefficients(self, coefficients: Any, target: Any) -> Self:
        """Fit from a list or dict of what `cox_coefficients` gave at each site."""
        delta = non_negative(self.delta, "delta")
        coefficients = inputs.by_site(coefficients, "coefficients")
        names, rows = inputs.column_names(target, "target"), finite_array(target, "target", 2)
        inputs.check_target_rows(rows)
        if names is None:  # the first site that names its covariates then sets their order
            names = next(filter(None, map(_coefficient_names, coefficients.values())), None)
            inputs.positions(None, rows.shape[1], None, len(names or rows.T), "target")
        coefs = []
        for site, coef in coefficients.items():
            with inputs.naming_site(site):
                coefs.append(_in_order(coef, names, rows.shape[1]))
        self.covariates_, self.n_features_in_ = names, rows.shape[1]
        self.site_names_, self.site_coef_ = list(coefficients), np.array(coefs)
        self.target_means_ = rows.mean(axis=0)
        scores = (rows - self.target_means_) @ self.site_coef_.T
        self.gamma_ = scores.T @ scores / len(rows)
        self.weights_ = maximin_weights(self.gamma_, delta)
        self.coef_ = self.weights_ @ self.site_coef_
        return self

    def predict(self, X: Any) -> Array:
        """The log hazard ratio against the target's average patient. Higher means more risk."""
        check_is_fitted(self, "coef_")
        rows = inputs.matched_rows(X, self.covariates_, self.n_features_in_, "X")
        return (rows - self.target_means_) @ self.coef_

    def score(self, X: Any, y: Any, horizon: float | None = None) -> float:
        """The risk score's `concordance` at a site, or at the worst of a list or dict of sites."""

        def at_site(X: Any, y: Any) -> float:
            X, times, events = _matched_follow_up(X, y, "X")
            return concordance(self.predict(X), (times, events), horizon)

        return inputs.worst_score(at_site, X, y)


def cox_coefficients(X: Any, y: Any, keep: list[str] | None = None) -> Any:
    """One site's lasso-Cox coefficients, per unit of each covariate: all that it shares.

    A data frame gives a dict by name, and an array an array. If the target records only the
    covariates in `keep`, the others' effects pass to those that predict them.
    """
    X, times, events = _matched_follow_up(X, y, "X")
    names, rows = inputs.column_names(X, "X"), finite_array(X, "X", 2)
    outcome = _outcome(times, events, len(rows))
    if outcome["event"].sum() < _FEWEST_EVENTS:
        raise InputError(f"A Cox model needs at least {_FEWEST_EVENTS} events.")
    varying = np.ptp(rows, axis=0) > 0
    if not varying.any():
        raise InputError("No covariate varies.")
    scale = np.where(varying, rows.std(axis=0), 1.0)
    standardised = (rows - rows.mean(axis=0)) / scale * varying
    coef = np.zeros(len(scale))
    coef[varying] = _lasso_cox(standardised[:, varying], outcome)
    if keep is not None:
        known, keep = inputs.labels(names, len(coef)), [str(name) for name in np.atleast_1d(keep)]
        if not keep or len(set(keep)) < len(keep):
            raise InputError("keep must name at least one covariate, and each only once.")
        if missing := [name for name in keep if name not in known]:
            raise InputError(f"X lacks the target's covariate(s) {listing(missing)}.")
        kept = [known.index(name) for name in keep]
        # Regress the dropped covariates' part of the risk score on the kept ones.
        dropped = np.delete(standardised, kept, axis=1) @ np.delete(coef, kept)
        coef = coef[kept] + np.linalg.lstsq(standardised[:, kept], dropped)[0]
        scale, names = scale[kept], keep
    return dict(zip(names, (coef / scale).tolist(), strict=True)) if names else coef / scale


def concordance(risk: Any, y: Any, horizon: float | None = None) -> float:
    """Uno's C up to `horizon`, by default the time that 90% of follow-up times fall short of."""
    risk, times, events = _matched_follow_up(risk, y, "risk")
    risk = finite_array(risk, "risk", 1)
    outcome = _outcome(times, events, len(risk))
    if horizon is None:
        horizon = float(np.quantile(outcome["time"], _HORIZON_QUANTILE))
    if not (outcome["event"] & (outcome["time"] < positive(horizon, "horizon"))).any():
        raise InputError(f"Concordance needs an event before the horizon, {horizon:g}.")
    return float(_sksurv("metrics").concordance_index_ipcw(outcome, outcome, risk, horizon)[0])


def _sksurv(module: str) -> Any:
    try:
        return import_module(f"sksurv.{module}")
    except ImportError as error:
        raise MetaHuntError(
            "Survival models need scikit-survival. Install metahunt with its `survival` extra."
        ) from error


def _coefficient_names(coef: Any) -> inputs.Names:
    if isinstance(coef, pd.Series) and coef.index.equals(pd.RangeIndex(len(coef))):
        return None
    return [str(name) for name, _ in coef.items()] if hasattr(coef, "items") else None


def _in_order(coef: Any, names: inputs.Names, size: int) -> Array:
    own = _coefficient_names(coef)
    values = finite_array([value for _, value in coef.items()] if own else coef, "coefficients", 1)
    return values[inputs.positions(own, len(values), names, size, "The Cox model")]


def _matched_follow_up(rows: Any, y: Any, name: str) -> list[Any]:
    """`rows`, and the times and events from any form of y, in one order."""
    fields = list((y.dtype.names or []) if isinstance(y, np.ndarray) else getattr(y, "columns", []))
    if {"time", "event"} <= set(fields):
        y = y["time"], y["event"]
    elif len(fields) == 2 and y[fields[0]].dtype == bool:
        y = y[fields[1]], y[fields[0]]
    if not isinstance(y, tuple | list) or len(y) != 2:
        raise InputError("y must be a pair (times, events), or have the fields time and event.")
    return in_one_order({name: rows, "times": y[0], "events": y[1]})


def _outcome(times: Any, events: Any, rows: int) -> Array:
    """The structured array that scikit-survival takes."""
    times, events = finite_array(times, "times", 1), finite_array(events, "events", 1)
    if not len(times) == len(events) == rows > 0:
        raise InputError(f"There are {rows} rows, {len(times)} times and {len(events)} events.")
    if times.min() < 0 or not np.isin(events, (0, 1)).all():
        raise InputError("Times cannot be negative, and events must be 1 (seen) or 0 (censored).")
    outcome = np.empty(rows, [("event", bool), ("time", float)])
    outcome["event"], outcome["time"] = events, times
    return outcome


def _lasso_cox(X: Array, outcome: Array) -> Array:
    """Choose the penalty by the partial likelihood that each fold adds to the other folds."""
    cox = _sksurv("linear_model").CoxnetSurvivalAnalysis
    # Dealing rows out in this order gives each fold its share of events, without a seed.
    order = np.lexsort((X[:, 0], outcome["time"], outcome["event"]))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "all coefficients are zero")
        warnings.simplefilter("ignore", ConvergenceWarning)  # at penalties too small to be chosen
        whole = _cox_path(cox(l1_ratio=1.0, n_alphas=40, alpha_min_ratio=0.01), X, outcome)
        total = np.zeros(len(whole.alphas_))
        for fold in range(_FOLDS):
            kept = np.delete(order, np.s_[fold::_FOLDS])
            path = _cox_path(cox(l1_ratio=1.0, alphas=whole.alphas_), X[kept], outcome[kept])
            risks = X @ path.coef_
            held_out = _log_likelihood(risks, outcome) - _log_likelihood(risks[kept], outcome[kept])
            total = total[: len(held_out)] + held_out[: len(total)]  # a path may end early
    return whole.coef_[:, total.argmax()]


def _cox_path(model: Any, X: Array, outcome: Array) -> Any:
    """Where small penalties diverge, as with few events, end the path sooner."""
    while True:
        try:
            return model.fit(X, outcome)
        except ArithmeticError:
            if model.alphas is None:
                model.set_params(alpha_min_ratio=np.sqrt(model.alpha_min_ratio))
            else:
                model.set_params(alphas=model.alphas[: len(model.alphas) * 3 // 4])


def _log_likelihood(risks: Array, outcome: Array) -> Array:
    """Breslow's partial log-likelihood of each column of `risks`."""
    order = np.argsort(outcome["time"])
    risks, outcome = risks[order], outcome[order]
    at_risk = np.logaddexp.accumulate(risks[::-1])[::-1]
    first_tied = np.searchsorted(outcome["time"], outcome["time"])
    return (risks - at_risk[first_tied])[outcome["event"]].sum(axis=0)
