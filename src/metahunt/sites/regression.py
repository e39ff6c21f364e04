"""A site's linear regression for maximin effects, with columns that every site shares."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.estimators.maximin.summaries import SiteSummary, summarise_site
from metahunt.participants.table import Participants
from metahunt.sites.aggregates import Exclusion
from metahunt.sites.disclosure.gate import Gate
from metahunt.sites.features import filled
from metahunt.sites.sample import row_order, usable_rows
from metahunt.study.sections import Limits
from metahunt.study.settings import DesignSettings

_RARE = 0.05  # a rarer level would be absent from many sites
_COLLINEAR = 1e-4  # of a standard deviation


@dataclass(frozen=True)
class RegressionResult:
    """One site's regression for one hypothesis."""

    site: str
    hypothesis: str
    n: int
    excluded: Exclusion | None = None
    regression: SiteSummary | None = None
    flat: bool = False  # the covariates' coefficients were set to zero
    top_coded: bool = False  # the gate capped an outcome
    is_cox: bool = False  # the coefficients are log hazard ratios

    @property
    def terms(self) -> list[str]:
        return (self.regression and self.regression.covariates) or []


def regression_result(
    site: str,
    rows: Participants,
    study: DesignSettings,
    hypothesis: str,
    levels: dict[str, list[str]],
    *,
    thin: bool = False,
    flat: bool = False,
) -> RegressionResult:
    """On the treatment, if there is one, and the covariates that vary enough to be shared.

    With `thin`, a few rows are left out. With `flat`, the covariates' coefficients are zero.
    """
    gate = Gate.of(study)
    limits, treatment = gate.limits(study.limits), study.hypotheses[hypothesis].treatment
    covariates = gate.covariates(rows.covariates(study.covariates_of(hypothesis, "causal")))
    terms = _terms(covariates, levels)
    matrix, responses = usable_rows(terms.to_numpy(), rows.responses(hypothesis))
    X = _with_arm(pd.DataFrame(matrix, columns=terms.columns), treatment, responses.get("t"))
    if len(X) < limits.min_site_size:
        small = Exclusion(
            f"fewer than {limits.min_site_size} participants", f"{len(X)} usable rows"
        )
        return RegressionResult(site, hypothesis, len(X), small)
    if thin:
        order = row_order([responses["y"], *X.to_numpy().T])
        kept = order[gate.thinned(X.to_numpy()[order])]
        X, responses = X.iloc[kept], {role: values[kept] for role, values in responses.items()}
    X = X[_shareable_terms(X, treatment, limits, gate)]
    if treatment and treatment not in X:
        least = max(gate.threshold, limits.min_arm_size)
        return RegressionResult(
            site, hypothesis, len(X), Exclusion(f"an arm of fewer than {least}")
        )
    if X.columns.empty:
        return RegressionResult(
            site, hypothesis, len(X), Exclusion("no covariate that varies enough")
        )
    if "e" in responses:
        return _cox_result(RegressionResult(site, hypothesis, len(X)), X, responses, flat)
    y = gate.responses(responses)["y"]
    if not (flat := flat or gate.has_few_events(y)):
        y = gate.outcome_in_sums(y, X.to_numpy())
        flat = gate.has_few_events(y)
    try:
        summary = summarise_site(X, y)
    except InputError as error:
        failure = Exclusion("a regression that cannot be fitted", str(error))
        return RegressionResult(site, hypothesis, len(y), failure)
    summary = _by_arm_alone(summary, y, responses.get("t")) if flat else summary
    top_coded = not np.array_equal(y, responses["y"])
    return RegressionResult(site, hypothesis, len(y), None, summary, flat, top_coded)


def _cox_result(
    result: RegressionResult, X: pd.DataFrame, responses: dict[str, Array], flat: bool
) -> RegressionResult:
    """A lasso-Cox model, as the linear function that it is. Times enter only by their order."""
    # It loads scikit-learn, which `check` and `grid` otherwise do without.
    from metahunt.estimators.maximin.survival import cox_coefficients

    if flat:
        return replace(
            result, excluded=Exclusion("nearly the same people as an earlier hypothesis")
        )
    try:
        coef = cox_coefficients(X.to_numpy(), (responses["y"], responses["e"]))
    except InputError as error:
        return replace(result, excluded=Exclusion("too few events for a Cox model", str(error)))
    summary = SiteSummary(
        rows=len(X),
        method="ols",
        fit_intercept=True,
        covariates=list(X.columns),
        covariate_means=X.mean().to_numpy(),
        outcome_mean=0.0,
        covariance=X.cov(ddof=0).to_numpy(),
        coef=coef,
        score=np.zeros(len(coef)),
        noise_variance=0.0,
        kurtosis=3.0,
    )
    return replace(result, regression=summary, is_cox=True)


def _shareable_terms(
    X: pd.DataFrame, treatment: str | None, limits: Limits, gate: Gate
) -> list[str]:
    """Those in which enough people differ, and that neither single anyone out nor repeat others."""
    varying = [
        str(name)
        for name, values in X.items()
        if len(values) - values.value_counts().max()
        >= max(gate.threshold, limits.min_arm_size if name == treatment else 0)
    ]
    if not varying:
        return []
    matrix = X[varying].to_numpy()
    # The diagonal of R is what each column adds to those before it.
    standardised = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0) / np.sqrt(len(matrix))
    added = np.abs(np.diag(np.linalg.qr(standardised, mode="r")))
    is_new = np.append(added > _COLLINEAR, np.zeros(len(varying) - len(added), bool))
    return list(np.array(varying, object)[is_new & gate.columns(matrix)])


def _by_arm_alone(summary: SiteSummary, y: Array, arm: Array | None) -> SiteSummary:
    """What follows from the outcome's mean and spread in each arm."""
    arm = np.zeros(len(y)) if arm is None else arm
    fitted = pd.Series(y).groupby(arm).transform("mean").to_numpy()
    coef, kurtosis = np.zeros(len(summary.coef)), 3.0
    if np.ptp(fitted):
        coef[0] = y[arm == 1].mean() - y[arm == 0].mean()
        kurtosis = 1 / arm.var() - 3  # of any two values in these shares
    return replace(
        summary,
        method="ols",
        coef=coef,
        score=np.zeros(len(coef)),
        noise_variance=float(np.sum((y - fitted) ** 2) / (len(y) - len(np.unique(arm)))),
        kurtosis=float(kurtosis),
    )


def common_levels(rows: pd.DataFrame, min_cell: int) -> dict[str, list[str]]:
    """The levels that get an indicator. Rare ones join the commonest, which is the reference."""
    levels = {}
    for name, values in rows.items():
        if not pd.api.types.is_numeric_dtype(values):
            counts = (
                values.value_counts().sort_index().sort_values(ascending=False, kind="stable")[1:]
            )
            levels[str(name)] = sorted(counts.index[counts >= max(min_cell, _RARE * len(values))])
    return levels


def target_regression(
    rows: Participants, study: DesignSettings, hypothesis: str, levels: dict[str, list[str]]
) -> pd.DataFrame:
    """A target has no arms yet, so like participants are assigned in turn, as a trial would."""
    terms = _terms(rows.covariates(study.covariates_of(hypothesis, "causal")), levels)
    terms = terms.sort_values(list(terms.columns), ignore_index=True)
    return _with_arm(terms, study.hypotheses[hypothesis].treatment, np.arange(len(terms)) % 2.0)


def _terms(covariates: pd.DataFrame, levels: dict[str, list[str]]) -> pd.DataFrame:
    terms: dict[str, pd.Series] = {}
    for name, values in filled(covariates).items():
        if name in levels:
            terms |= {f"{name}={level}": values == level for level in levels[str(name)]}
        else:
            terms[str(name)] = values.fillna(0)
    return pd.DataFrame(terms, covariates.index, dtype=float)


def _with_arm(terms: pd.DataFrame, treatment: str | None, arm: Array | None) -> pd.DataFrame:
    if treatment:
        terms.insert(0, treatment, arm)
    return terms
