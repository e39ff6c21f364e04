"""A site's design matrix for maximin effects, with columns that every site shares."""

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.participants.table import Participants
from metahunt.sites.features import filled
from metahunt.sites.fitting import usable_rows
from metahunt.study.settings import DesignSettings

_RARE = 0.05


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
