"""From repetitions to coverage, length and concordance, with Monte Carlo errors."""

import pandas as pd
from scipy.special import ndtri

from metahunt.replication.maximin.simulation.m_out_of_n import SCHEMES
from metahunt.replication.maximin.simulation.settings import ALPHA


def interval_scores(results: pd.DataFrame) -> pd.DataFrame:
    """One row per setting. A column `x_se` is the Monte Carlo standard error of `x`."""
    # An oracle: the normality interval knows the estimate's spread over the repetitions.
    margin = -ndtri(ALPHA / 2) * results.groupby("setting").estimate.transform("std")
    results = results.assign(
        normality_lower=results.estimate - margin, normality_upper=results.estimate + margin
    )
    measures = {"instability": results.instability}
    for prefix in [name.removesuffix("lower") for name in results if name.endswith("lower")]:
        lower, upper = results[f"{prefix}lower"], results[f"{prefix}upper"]
        measures[f"{prefix}coverage"] = results.truth.between(lower, upper).astype(float)
        measures[f"{prefix}length"] = upper - lower
    by_setting = pd.DataFrame(measures).groupby(results.setting, sort=False)
    scores = by_setting.mean().join(by_setting.sem().add_suffix("_se"))
    scores["normality_length_se"] = scores.normality_length / (2 * by_setting.size() - 2) ** 0.5
    scores["length_ratio"] = scores.length / scores.normality_length
    return scores.rename(columns={f"{scheme}_coverage": scheme for scheme in SCHEMES})


def survival_scores(results: pd.DataFrame) -> pd.DataFrame:
    """Concordance at the average and at the worst target, by scenario and method."""
    keys = ["scenario", "method"]
    networks = results.groupby([*keys, "repetition"], sort=False).concordance
    by_method = networks.agg(average="mean", worst="min").groupby(keys, sort=False)
    return by_method.mean().join(by_method.sem().add_suffix("_se"))
