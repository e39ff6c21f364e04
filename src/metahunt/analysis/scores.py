"""How well each method predicted the held-out sites."""

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.methods.registry import METHODS

METRICS = ["std_mse", "coverage", "relative_length", "length_sd", "interval_score"]


def interval_score(lower: Array, upper: Array, value: Array, alpha: float) -> Array:
    """The length, plus 2/α times the distance by which the value was missed. Lower is better.

    It is proper: the value's true α/2 and 1 − α/2 quantiles minimise its expectation.
    """
    missed = np.maximum(lower - value, 0) + np.maximum(value - upper, 0)
    return upper - lower + 2 / alpha * missed


def scores_by_hypothesis(estimates: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """`estimates` holds one task. Metrics are missing where the benchmark does not vary.

    An infinite interval says nothing, so it has no part in the coverage. One is enough to make
    the interval score infinite.
    """
    length = estimates["upper"] - estimates["lower"]
    covered = estimates["benchmark"].between(estimates["lower"], estimates["upper"])
    lower, upper, benchmark = estimates[["lower", "upper", "benchmark"]].to_numpy(float).T
    frame = estimates.assign(
        error=(estimates["estimate"] - estimates["benchmark"]) ** 2,
        covered=covered.astype(float).where(np.isfinite(length)),
        length=length,
        score=interval_score(lower, upper, benchmark, alpha),
    )
    groups = frame.groupby(["hypothesis", "method"], sort=False)
    means = groups[["error", "covered", "length", "score"]].mean()
    variance = groups["benchmark"].var()
    variance = variance.where(variance > 0)
    in_talk = np.array([METHODS[name].in_talk for _, name in means.index], dtype=bool)
    yardsticks = means["length"].where(
        np.isfinite(means["length"]) & (in_talk | (not in_talk.any()))
    )
    columns = {
        "std_mse": means["error"] / variance,
        "coverage": means["covered"],
        "relative_length": means["length"] / yardsticks.groupby("hypothesis").transform("max"),
        "length_sd": means["length"] / np.sqrt(variance),
        "sites": groups.size(),
        "interval_score": means["score"] / np.sqrt(variance),
    }
    return pd.DataFrame(columns).reset_index()


def overall_scores(by_hypothesis: pd.DataFrame) -> pd.DataFrame:
    return by_hypothesis.groupby("method", sort=False)[METRICS].mean().reset_index()


def without_each(sites: int) -> Array:
    """Rows of weights: all the sites, and then all but one in turn."""
    return np.vstack([np.ones(sites), 1 - np.eye(sites)])


def jackknife_error(values: Array) -> float:
    """The standard error of `values[0]`. There is a value for each row of `without_each`."""
    return float(np.sqrt((len(values) - 2) * values[1:].var())) if len(values) > 2 else np.nan


def differences(estimates: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Each method's std_mse less the reference's, with a jackknife standard error.

    A site is deleted from all hypotheses at once, since they share its participants.
    """
    benchmarks = estimates.pivot_table("benchmark", "site", "hypothesis", "first")
    errors = estimates.assign(error=(estimates["estimate"] - estimates["benchmark"]) ** 2)
    by_method = {
        name: rows.pivot(index="site", columns="hypothesis", values="error").reindex_like(
            benchmarks
        )
        for name, rows in errors.groupby("method", sort=False)
    }
    keep = without_each(len(benchmarks))
    centred = (benchmarks - benchmarks.mean()).fillna(0).to_numpy()
    counts = keep @ benchmarks.notna().to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        variances = (keep @ centred**2 - (keep @ centred) ** 2 / counts) / (counts - 1)
    usable = variances[0] > 0

    def std_mse(squared: pd.DataFrame) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return (keep @ squared.fillna(0).to_numpy() / counts / variances)[:, usable].sum(
                axis=1
            ) / usable.sum()

    rows = []
    for name, squared in by_method.items():
        if name != reference:
            gap = std_mse(squared - by_method[reference])
            rows.append((name, reference, gap[0], jackknife_error(gap)))
    return pd.DataFrame(rows, columns=["method", "reference", "difference", "standard_error"])
