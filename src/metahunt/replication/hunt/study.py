"""Error and coverage against the known truth, in each regime."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from metahunt.analysis.running import recorded_not_warned
from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, suggestion
from metahunt.core.seeds import derive_seed
from metahunt.estimators.hunt.model import MetaHunt
from metahunt.replication.hunt.regimes import REGIMES, Sample, simulate

TARGETS = 200


def run_repetitions(
    seed: int, regimes: list[str] | None, repetitions: Iterable[int]
) -> pd.DataFrame:
    """One row per regime, repetition and method, averaged over TARGETS new sites."""
    for name in set(regimes or []) - set(REGIMES):
        raise InputError(f"regimes: unknown regime {name!r}. {suggestion(name, REGIMES)}")
    rows = []
    with recorded_not_warned():
        for repetition in repetitions:
            for name in regimes or REGIMES:
                data = simulate(
                    REGIMES[name], TARGETS, derive_seed(seed, "regime", name, repetition)
                )
                for method, scores in _compare(*data).items():
                    rows.append(
                        {"regime": name, "repetition": repetition, "method": method} | scores
                    )
    return pd.DataFrame(rows)


def _compare(sources: Sample, targets: Sample) -> dict[str, dict[str, Any]]:
    W, F, new = sources.covariates, sources.observed, targets.covariates
    default = MetaHunt().fit(W, F, sample_sizes=sources.sizes)
    published = MetaHunt([2, 3, 4, 5, 6], "cv", "dirichlet").fit(W, F)
    # Fewer than 19 sites give no finite 95% interval.
    alpha = 0.05 if len(F) >= 19 else 0.1
    scores = {"site_mean": _errors(_random_effects_mean(sources), targets)}
    for name, model in (("metahunt", default), ("metahunt_published", published)):
        lower, upper = model.predict_interval(new, alpha, sample_sizes=targets.sizes)
        band = model.predict_interval(new, alpha, sample_sizes=targets.sizes, simultaneous=True)
        scores[name] = _errors(model.predict(new), targets) | {
            "level": 1 - alpha,
            "coverage_true": np.mean((lower <= targets.true) & (targets.true <= upper)),
            "coverage_estimate": np.mean((lower <= targets.observed) & (targets.observed <= upper)),
            "coverage_band": np.mean(
                ((band[0] <= targets.observed) & (targets.observed <= band[1])).all(axis=1)
            ),
            "length": np.mean(upper - lower),
        }
    return scores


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


def error_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Ratios of mean squared errors, with Monte Carlo errors by the delta method."""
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
            ratio = wide["metahunt"].mean() / wide[other].mean()
            row |= {
                label: ratio,
                f"SE {label}": (wide["metahunt"] - ratio * wide[other]).sem() / wide[other].mean(),
            }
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
        row = {"regime": regime, "level": ours["level"].iloc[0]}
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
