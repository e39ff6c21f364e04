"""SurvMaximin on simulated hospitals: each is the target in turn, without its own outcomes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.seeds import derive_seed
from metahunt.estimators.maximin.survival import SurvMaximin, concordance, cox_coefficients

# The spread of each centre's log hazard ratios, and whether one centre in five has some reversed.
SCENARIOS = {"Alike": (0.0, False), "Scattered": (0.15, False), "Contrary minority": (0.05, True)}
COVARIATES = 20
_SHARED = np.pad([0.5, 0.4, -0.3, 0.3, 0.2, 0.4, -0.4, 0.3], (0, COVARIATES - 8))
_REVERSED = slice(5, 8)
_PATIENTS = (200, 800)
_TEST_PATIENTS = 400
_FOLLOW_UP = 1.0


def simulate_centres(repetitions: Iterable[int], centres: int, seed: int) -> pd.DataFrame:
    """The concordance of each method, by scenario, repetition and target centre."""
    records = []
    for repetition in repetitions:
        for scenario in SCENARIOS:
            generator = np.random.default_rng(derive_seed(seed, scenario, repetition))
            key = {"scenario": scenario, "repetition": repetition}
            records += [key | row for row in _transport(scenario, centres, generator)]
    return pd.DataFrame(records)


def _transport(
    scenario: str, centres: int, generator: np.random.Generator
) -> Iterable[dict[str, object]]:
    spread, contrary = SCENARIOS[scenario]
    truths = _SHARED + spread * generator.standard_normal((centres, COVARIATES))
    if contrary:
        truths[::5, _REVERSED] *= -1
    correlations = generator.uniform(0.1, 0.5, centres)
    sizes = generator.integers(*_PATIENTS, centres)
    samples = [
        _patients(*centre, generator) for centre in zip(truths, correlations, sizes, strict=True)
    ]
    shared = np.array([cox_coefficients(X, y) for X, y in samples])
    for target, (rows, _) in enumerate(samples):
        others = np.delete(shared, target, axis=0)
        methods = {
            "SurvMaximin": SurvMaximin().fit_coefficients(others, rows).coef_,
            "SurvMaximin, δ = 0.5": SurvMaximin(0.5).fit_coefficients(others, rows).coef_,
            "Average of the others": np.average(others, axis=0, weights=np.delete(sizes, target)),
            "Target's own outcomes": shared[target],
        }
        X, y = _patients(truths[target], correlations[target], _TEST_PATIENTS, generator)
        for method, coef in methods.items():
            yield {"centre": target + 1, "method": method, "concordance": concordance(X @ coef, y)}


def _patients(
    coef: Array, correlation: float, count: int, generator: np.random.Generator
) -> tuple[Array, tuple[Array, Array]]:
    """Autoregressive covariates, exponential survival, and about six in ten censored."""
    lags = np.abs(np.subtract.outer(np.arange(COVARIATES), np.arange(COVARIATES)))
    X = generator.standard_normal((count, COVARIATES)) @ np.linalg.cholesky(correlation**lags).T
    death = generator.exponential(2 * np.exp(-X @ coef))
    censoring = np.minimum(generator.exponential(4, count), _FOLLOW_UP)
    return X, (np.minimum(death, censoring), death <= censoring)
