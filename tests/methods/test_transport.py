"""DR and ebal carry each source's effect to the target's population."""

import numpy as np
import pandas as pd
import pytest

from metahunt import analyse

STUDY = {
    "site": "site",
    "covariates": ["age"],
    "randomised": True,
    "hypotheses": {"h": {"treatment": "arm", "outcome": "y"}},
    "tasks": ["causal"],
    "methods": ["dr", "ebal", "diff_means"],
    "learners": {"causal": "linear"},
    "validation_sites": 3,
}


def predictions(effect, spread=0.0, sites=4, size=2500, **changes):
    """Age is centred on 0 at the sources, and on 0.8 at the target."""
    rng = np.random.default_rng(0)
    site, age = np.repeat(np.arange(sites), size), rng.normal(size=sites * size)
    arm = rng.integers(0, 2, len(age))
    y = arm * (effect(age) + spread * rng.normal(size=sites)[site]) + rng.normal(size=len(age)) / 4
    rows = pd.DataFrame({"site": site, "age": age, "arm": arm, "y": y})
    target = pd.DataFrame({"site": "new", "age": rng.normal(0.8, 1, 3000)})
    results = analyse(rows, targets=target, **STUDY | changes)
    return results.predictions.set_index("method"), effect(target["age"]).mean()


def test_dr_and_ebal_follow_the_targets_covariates():
    """No linear outcome model fits this effect, so the weights have to be right."""
    found, truth = predictions(np.sign)
    assert truth - found.loc["diff_means", "estimate"] > 0.2
    assert found.loc[["dr", "ebal"], "estimate"].tolist() == pytest.approx([truth] * 2, abs=0.04)


def test_every_interval_for_a_new_site_allows_for_the_spread_between_sites():
    found, _ = predictions(np.zeros_like, spread=1.0, sites=40, size=100)
    found = found.loc[["dr", "ebal", "diff_means"]]
    assert (found["upper"] - found["lower"]).between(2.5, 6).all()
    assert (found["study_upper"] >= found["upper"]).all()
