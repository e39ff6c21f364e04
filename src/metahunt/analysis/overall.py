"""The ordinary random-effects meta-analysis of the sources' own estimates."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from metahunt.core.arrays import Array
from metahunt.estimators.meta_regression import MetaRegression
from metahunt.estimators.precision import typical_where_missing

_NUMBERS = ["estimate", "lower", "upper", "tau", "i2"]
_MORE = ["prediction_lower", "prediction_upper", "se", "q", "q_p_value", "sites"]


def overall_table(sites: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """One row per task and hypothesis. `sites` holds the results with their benchmarks."""
    sources = sites[(sites["excluded"] == "") & sites["benchmark"].notna()]
    rows = [
        {"task": task, "hypothesis": hypothesis} | _pooled(own, alpha)
        for (task, hypothesis), own in sources.groupby(["task", "hypothesis"], sort=False)
    ]
    return pd.DataFrame(rows, columns=["task", "hypothesis", *_NUMBERS, *_MORE])


def _pooled(sources: pd.DataFrame, alpha: float) -> dict[str, float]:
    estimates, variances = sources["benchmark"].to_numpy(), _variances(sources)
    if np.isnan(variances).all():
        # Noise and heterogeneity cannot be told apart, but their sum is the sites' spread.
        error = float(sources["benchmark"].sem())
        return _around(estimates.mean(), error, alpha) | {"sites": len(estimates)}
    fit = MetaRegression().fit(None, estimates, variances)
    error = float((1 / (variances + fit.tau2_)).sum() ** -0.5)
    lower, upper = fit.predict_interval(None, alpha)
    return (
        _around(fit.predict().item(), error, alpha)
        | _heterogeneity(estimates, 1 / variances, fit.tau2_)
        | {"prediction_lower": lower.item(), "prediction_upper": upper.item()}
        | {"sites": len(estimates)}
    )


def _variances(sources: pd.DataFrame) -> Array:
    """A site that gave no variance, or one of zero, gets the typical one for its size."""
    variances, sizes = sources["benchmark_se"] ** 2, sources["n"].clip(lower=1)
    variances = variances.where(variances > 0)
    return typical_where_missing(variances.to_numpy(float), sizes.to_numpy(float))


def _around(estimate: float, error: float, alpha: float) -> dict[str, float]:
    margin = ndtri(1 - alpha / 2) * error
    return {
        "estimate": estimate,
        "lower": estimate - margin,
        "upper": estimate + margin,
        "se": error,
    }


def _heterogeneity(estimates: Array, precisions: Array, tau2: float) -> dict[str, float]:
    """I² = 100 τ² / (τ² + s²), for the typical variance s² = (k − 1) Σw / ((Σw)² − Σw²)."""
    freedom, total = len(estimates) - 1, precisions.sum()
    if not freedom:
        return {}
    typical = freedom / (precisions @ (1 - precisions / total))
    q = float(precisions @ (estimates - precisions @ estimates / total) ** 2)
    return {
        "tau": np.sqrt(tau2),
        "i2": 100 * tau2 / (tau2 + typical),
        "q": q,
        "q_p_value": chdtrc(freedom, q),
    }
