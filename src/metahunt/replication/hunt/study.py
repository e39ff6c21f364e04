"""Error and coverage against the known truth, in each regime of simulated functions."""

from typing import Any

import numpy as np
import pandas as pd

from metahunt.analysis.running import recorded_not_warned
from metahunt.core.arrays import Array
from metahunt.core.seeds import derive_seed
from metahunt.estimators.hunt.model import MetaHunt
from metahunt.replication.hunt.regimes import REGIMES, Sample, simulate

ALPHA, TARGETS = 0.05, 200


def run_regime(seed: int, regime: str, repetition: int) -> pd.DataFrame:
    """One row per method, averaged over TARGETS new sites."""
    data = simulate(REGIMES[regime], TARGETS, derive_seed(seed, "regime", regime, repetition))
    with recorded_not_warned():
        return pd.DataFrame(
            {"regime": regime, "repetition": repetition, "method": method} | scores
            for method, scores in _compare(*data).items()
        )


def _compare(sources: Sample, targets: Sample) -> dict[str, dict[str, Any]]:
    W, F, new = sources.covariates, sources.observed, targets.covariates
    default = MetaHunt().fit(W, F, sample_sizes=sources.sizes)
    published = MetaHunt([2, 3, 4, 5, 6], "cv", "dirichlet").fit(W, F)
    for_truth = default.predict_interval(new, ALPHA)
    for_estimate = default.predict_interval(new, ALPHA, sample_sizes=targets.sizes)
    band = default.predict_interval(new, ALPHA, sample_sizes=targets.sizes, simultaneous=True)
    conformal = published.predict_interval(new, ALPHA)

    def of_estimate(lower: Array, upper: Array) -> dict[str, Any]:
        """An infinite interval says nothing, and gets no scores."""
        if not np.isfinite(length := np.mean(upper - lower)):
            return {}
        covered = _within(targets.observed, lower, upper)
        return {"coverage_estimate": covered.mean(), "length": length}

    own = of_estimate(*for_estimate) | {
        "coverage_true": _within(targets.true, *for_truth).mean(),
        "coverage_band": _within(targets.observed, *band).all(axis=1).mean(),
    }
    return {
        "site_mean": _errors(_random_effects_mean(sources), targets),
        "metahunt": _errors(default.predict(new), targets) | own,
        "metahunt_published": _errors(published.predict(new), targets) | of_estimate(*conformal),
    }


def _within(values: Array, lower: Array, upper: Array) -> Array:
    return (lower <= values) & (values <= upper)


def _errors(predicted: Array, targets: Sample) -> dict[str, Any]:
    return {
        "error": np.mean((predicted - targets.expected) ** 2),
        "site_error": np.mean((predicted - targets.true) ** 2),
    }


def _random_effects_mean(sources: Sample) -> Array:
    """Given the true sampling variances, which no other method is told."""
    noise = np.mean((sources.observed - sources.true) ** 2 * sources.sizes[:, None]) / sources.sizes
    between = max(sources.true.var(axis=0, ddof=1).mean(), 1e-12)
    return np.average(sources.observed, axis=0, weights=1 / (between + noise))


def ratio_of_means(ours: pd.Series, theirs: pd.Series) -> tuple[float, float]:
    """For paired repetitions, with its Monte Carlo error by the delta method."""
    ratio = ours.mean() / theirs.mean()
    return ratio, (ours - ratio * theirs).sem() / theirs.mean()


def error_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Ratios of mean squared errors, with Monte Carlo errors."""
    comparisons = {
        "against published": ("error", "metahunt_published"),
        "against site mean": ("error", "site_mean"),
        "against site mean, for f": ("site_error", "site_mean"),
    }
    rows = []
    for regime, own in runs.groupby("regime", sort=False):
        row = {"regime": regime, "error": own.loc[own["method"] == "metahunt", "error"].mean()}
        for label, (column, other) in comparisons.items():
            wide = own.pivot(index="repetition", columns="method", values=column)
            row[label], row[f"SE {label}"] = ratio_of_means(wide["metahunt"], wide[other])
        rows.append(row)
    table = pd.DataFrame(rows)
    overall = {"regime": "geometric mean"}
    for label in comparisons:
        mean = np.exp(np.log(table[label]).mean())
        relative = np.linalg.norm(table[f"SE {label}"] / table[label]) / len(table)
        overall |= {label: mean, f"SE {label}": mean * relative}
    return pd.DataFrame([*rows, overall])


def coverage_table(runs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for regime, own in runs.groupby("regime", sort=False):
        ours, theirs = (own[own["method"] == name] for name in ("metahunt", "metahunt_published"))
        row = {"regime": regime, "level": 1 - ALPHA}
        for label in ("true", "estimate", "band"):
            row |= {
                label: ours[f"coverage_{label}"].mean(),
                f"SE {label}": ours[f"coverage_{label}"].sem(),
            }
        row["published: estimate"] = theirs["coverage_estimate"].mean()
        rows.append(
            row | {"length against published": ours["length"].mean() / theirs["length"].mean()}
        )
    return pd.DataFrame(rows)
