"""The tables of the simulated studies of participants. Each mean has its Monte Carlo error."""

from typing import Any

import pandas as pd

from metahunt.methods.registry import METHODS
from metahunt.replication.hunt.study import ratio_of_means

INTERVALS = {"meta_analysis": "meta-analysis", "meta_regression": "meta-regression"}


def function_errors(trials: pd.DataFrame) -> pd.DataFrame:
    """One row per regime and method. A ratio uses only the studies in which both ran."""
    rows = []
    for regime, own in trials.dropna(subset="error").groupby("regime", sort=False):
        errors = own.pivot(index="repetition", columns="method", values="error")
        for method in filter(errors.columns.__contains__, METHODS):
            both = errors[errors[method].notna()]
            row = {"regime": regime, "method": method, "studies": len(both)}
            row |= {"variation": own["variation"].mean()} | _mean(both[method], "error")
            ratio, error = ratio_of_means(both["metahunt"], both[method])
            rows.append(row | {"default ÷ method": ratio, "SE default ÷ method": error})
    return pd.DataFrame(rows)


def interval_table(trials: pd.DataFrame) -> pd.DataFrame:
    """One row per regime: the default's intervals, beside the t-based prediction intervals."""
    rows = []
    for regime, own in trials.groupby("regime", sort=False):
        by_method = {name: part.set_index("repetition") for name, part in own.groupby("method")}
        default = by_method["metahunt"]
        row = {"regime": regime, "studies": len(default)}
        row |= _mean(default["pointwise"], "covers function")
        row |= _mean(default["coverage"], "covers average") | _mean(default["length"], "length")
        for name, label in INTERVALS.items():
            if (other := by_method.get(name)) is not None:
                ratio, error = ratio_of_means(default["length"], other["length"])
                row |= _mean(other["coverage"], f"{label} covers")
                row |= {f"length ÷ {label}": ratio, f"SE length ÷ {label}": error}
        rows.append(row)
    return pd.DataFrame(rows)


def _mean(values: pd.Series, label: str) -> dict[str, Any]:
    return {label: values.mean(), f"SE {label}": values.sem()}
