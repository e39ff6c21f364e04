"""Multi-site trials whose true effects are known."""

import warnings

import numpy as np
import pandas as pd

from metahunt import analyse

KEYS = {
    "site": "site",
    "covariates": ["age", "sex", "noise"],
    "hypotheses": {"h": {"treatment": "arm", "outcome": "y"}},
    "randomised": True,
    "tasks": ["causal"],
    "methods": [],
    "learners": {"causal": "linear", "prediction": "linear"},
    "validation_sites": 3,
}


def site_rows(rng, name, size, level, slope=0.0):
    """The effect is `level`, plus `slope` for each ten years of age beyond 50."""
    age, arm = rng.normal(50, 10, size).round(), np.arange(size) % 2
    effect = level + slope * (age - 50) / 10
    return pd.DataFrame(
        {
            "site": name,
            "age": age,
            "sex": rng.choice(["Female", "MALE"], size),
            "noise": rng.normal(size=size),
            "arm": arm,
            "effect": effect,
            "y": arm * effect + rng.normal(size=size),
        }
    )


def trial(seed, sites=8, size=150, tau=0.3, slope=0.0):
    rng = np.random.default_rng(seed)
    levels = rng.normal(0.5, tau, sites)
    return pd.concat(
        [site_rows(rng, f"s{n}", size, level, slope) for n, level in enumerate(levels)],
        ignore_index=True,
    )


def quietly(rows, **keys):
    with warnings.catch_warnings(action="ignore"):
        return analyse(rows, **KEYS | keys)
