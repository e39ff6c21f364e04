"""The default method on participants' rows, through `analyse`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from metahunt import analyse

pytestmark = pytest.mark.filterwarnings("ignore")
KEYS = {
    "site": "site",
    "covariates": ["x", "kind"],
    "site_covariates": ["w"],
    "hypotheses": {"h": {"treatment": "t", "outcome": "y"}},
    "randomised": True,
    "methods": [],
    "trees": {"causal": 4, "prediction": 4},
    "validation_sites": 4,
}


def people(sites, size, seed=0):
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(sites), size)
    kind = rng.choice(["a", "b", "rare"], len(site), p=[0.5, 0.43, 0.07])
    columns = {"x": rng.normal(size=len(site)), "kind": kind, "w": rng.normal(size=sites)[site]}
    return pd.DataFrame({"site": [f"s{s}" for s in site], "t": np.arange(len(site)) % 2} | columns)


def effect(rows):
    return 0.5 + 0.4 * rows["x"] + 1.5 * (rows["kind"] == "rare")


def trial(sites, size):
    rows = people(sites, size)
    return rows.assign(y=rows["t"] * effect(rows) + np.random.default_rng(1).normal(size=len(rows)))


NEW = people(1, 200, seed=2).assign(site="new", w=0.0).drop(columns="t")


def default(table):
    return table[table["method"] == "metahunt"]


@pytest.mark.parametrize(
    ("sites", "size", "private"), [(60, 40, False), (200, 10, False), (12, 400, True)]
)
def test_an_effect_that_no_site_could_see_alone_is_recovered(sites, size, private):
    keys = KEYS | {"tasks": ["causal"], "grid": {"private": private}}
    results = analyse(trial(sites, size), **keys, targets=NEW)
    function = results.predicted_functions
    truth = effect(function)
    assert ((function["estimate"] - truth) ** 2).mean() < 0.2 * truth.var()
    assert truth.between(function["lower"], function["upper"]).mean() > 0.9
    average = default(results.predictions)["estimate"]
    assert_allclose(function["weight"] @ function["estimate"], average)


def test_a_held_out_sites_outcomes_do_not_move_its_prediction():
    rows = trial(4, 60)
    changed = rows.assign(y=rows["y"].where(rows["site"] != "s1", 1e4 * rows["x"] ** 2))
    before, after = (default(analyse(own, **KEYS).estimates) for own in (rows, changed))
    bounds, own = ["estimate", "lower", "upper"], before["site"] == "s1"
    assert_allclose(after.loc[own, bounds], before.loc[own, bounds], rtol=1e-10)
    assert not np.allclose(after.loc[~own, bounds], before.loc[~own, bounds])


def test_only_a_studys_interval_depends_on_the_length_of_the_targets_file():
    rows = trial(3, 80)
    short, long = (
        default(analyse(rows, **KEYS, targets=pd.concat([NEW] * times)).predictions)
        for times in (1, 10)
    )
    assert np.isfinite(short[["lower", "upper"]]).all(axis=None)
    assert_allclose(short[["lower", "upper"]], long[["lower", "upper"]])
    assert (short["study_upper"] > long["study_upper"]).all()
    assert (long["study_upper"] > long["upper"]).all()


def test_risks_stay_between_0_and_1():
    rows = people(10, 200)
    rows["y"] = (np.random.default_rng(1).random(len(rows)) < expit(2.5 * rows["x"] - 3)) * 1
    results = analyse(rows, **KEYS, tasks=["prediction"], targets=NEW.assign(x=1.5 * NEW["x"]))
    function = results.predicted_functions
    assert function[["estimate", "lower", "upper"]].stack().between(0, 1).all()
    assert (function["upper"] > function["lower"]).all()
    assert np.abs(function["estimate"] - expit(2.5 * function["x"] - 3)).mean() < 0.05
    average = default(results.predictions)["estimate"]
    assert_allclose(function["weight"] @ function["estimate"], average)


def test_small_sites_inform_the_default_alone_unless_a_limit_is_given():
    rows = pd.concat([trial(4, 60), trial(3, 8).assign(site=lambda r: "small " + r["site"])])
    used, excluded = (
        analyse(rows, **KEYS, covariate_shift=False, targets=NEW, limits=limits).predictions
        for limits in ({}, {"min_site_size": 20})
    )
    same = np.isclose(used["estimate"], excluded["estimate"])
    assert list(same) == list(used["method"] != "metahunt")


def test_sites_that_withhold_their_moments_do_not_bias_a_rare_outcome():
    rows, rng = people(50, 100), np.random.default_rng(1)
    rows["x"] += 0.7 * rows["w"]
    rows["y"] = (rng.random(len(rows)) < expit(rows["x"] - 3.8)) * 1
    assert (rows.groupby("site")["y"].sum() < 5).mean() > 0.5
    keys = KEYS | {"covariates": ["x"], "site_covariates": [], "covariate_shift": False}
    keys |= {"tasks": ["prediction"], "targets": rows.assign(site="new")[["site", "x"]]}
    results = analyse(rows, **keys, grid={"private": True})
    assert_allclose(default(results.predictions)["estimate"], rows["y"].mean(), rtol=0.1)
    function = results.predicted_functions
    slope = np.polyfit(function["x"], function["estimate"], 1, w=function["weight"] ** 0.5)[0]
    assert_allclose(slope, np.polyfit(rows["x"], rows["y"], 1)[0], rtol=0.2)
