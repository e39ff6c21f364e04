"""A site's linear regression for maximin effects, with columns that every site shares."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.estimators.maximin.summaries import SiteSummary, summarise_site
from metahunt.participants.table import Participants
from metahunt.sites.aggregates import Exclusion
from metahunt.sites.features import filled
from metahunt.sites.fitting import usable_rows
from metahunt.study.settings import DesignSettings

_RARE = 0.05


@dataclass(frozen=True)
class RegressionResult:
    """One site's regression for one hypothesis."""

    site: str
    hypothesis: str
    n: int
    excluded: Exclusion | None = None
    regression: SiteSummary | None = None


def regression_result(
    site: str,
    rows: Participants,
    study: DesignSettings,
    hypothesis: str,
    levels: dict[str, list[str]],
) -> RegressionResult:
    X, y = site_regression(rows, study, hypothesis, levels)
    if obstacle := _obstacle(X, study, hypothesis):
        return RegressionResult(site, hypothesis, len(y), obstacle)
    try:
        return RegressionResult(site, hypothesis, len(y), regression=summarise_site(X, y))
    except InputError as error:
        failure = Exclusion("a regression that cannot be fitted", str(error))
        return RegressionResult(site, hypothesis, len(y), failure)


def _obstacle(X: pd.DataFrame, study: DesignSettings, hypothesis: str) -> Exclusion | None:
    limits, treatment = study.limits, study.hypotheses[hypothesis].treatment
    if len(X) < limits.min_site_size:
        return Exclusion(f"fewer than {limits.min_site_size} participants", f"{len(X)} usable rows")
    for name, values in X.items():
        # A covariance with a column in which few people differ would describe those people.
        least = limits.min_arm_size if name == treatment else limits.min_cell_size
        differing = len(values) - np.unique(values, return_counts=True)[1].max()
        if differing < least:
            return Exclusion(
                f"fewer than {least} who differ from the rest in {name}", str(differing)
            )
    return None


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


def covariate_terms(
    rows: Participants, study: DesignSettings, hypothesis: str, levels: dict[str, list[str]]
) -> pd.DataFrame:
    covariates = filled(rows.covariates(study.covariates_of(hypothesis, "causal")))
    terms: dict[str, pd.Series] = {}
    for name, values in covariates.items():
        if name in levels:
            terms |= {f"{name}={level}": values == level for level in levels[str(name)]}
        else:
            terms[str(name)] = values.fillna(0)
    return pd.DataFrame(terms, covariates.index, dtype=float)


def site_regression(
    rows: Participants, study: DesignSettings, hypothesis: str, levels: dict[str, list[str]]
) -> tuple[pd.DataFrame, Array]:
    """The treatment, if there is one, and the covariates; and the outcome."""
    terms = covariate_terms(rows, study, hypothesis, levels)
    X, responses = usable_rows(terms.to_numpy(), rows.responses(hypothesis))
    return _with_arm(
        pd.DataFrame(X, columns=terms.columns), study, hypothesis, responses.get("t")
    ), responses["y"]


def target_regression(
    rows: Participants, study: DesignSettings, hypothesis: str, levels: dict[str, list[str]]
) -> pd.DataFrame:
    """A target has no arms yet, so like participants are assigned in turn, as a trial would."""
    terms = covariate_terms(rows, study, hypothesis, levels)
    terms = terms.sort_values(list(terms.columns), ignore_index=True)
    return _with_arm(terms, study, hypothesis, np.arange(len(terms)) % 2.0)


def _with_arm(
    terms: pd.DataFrame, study: DesignSettings, hypothesis: str, arm: Array | None
) -> pd.DataFrame:
    if treatment := study.hypotheses[hypothesis].treatment:
        terms.insert(0, treatment, arm)
    return terms
