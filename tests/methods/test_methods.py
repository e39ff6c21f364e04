import numpy as np
import pandas as pd
import pytest
from helpers import SMALL, analysed, small_data, write_study
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from metahunt.analysis.scores import differences, overall_scores, scores_by_hypothesis
from metahunt.estimators.balancing import balance
from metahunt.methods.registry import METHODS

BOUNDS = ["estimate", "lower", "upper"]
TWO = SMALL["hypotheses"] | {"second": {"treatment": "treated2", "outcome": "outcome2"}}


def test_a_sites_own_outcomes_and_arms_never_move_its_predictions(tmp_path):
    data = small_data()
    target = data["site"] == "simulated_04"
    changed = data.copy()
    changed.loc[target, "outcome1"] = (50 * data["age"]).where(data["politics"] > -1)
    changed.loc[target, ["outcome2", "treated1"]] = 1 - data[["outcome2", "treated1"]]
    before, after = (
        analysed(
            write_study(tmp_path / name, frame, hypotheses=TWO, covariate_shift=True)
        ).estimates
        for name, frame in (("before", data), ("after", changed))
    )
    own = before["site"] == "simulated_04"
    assert set(before.loc[own, "method"]) == set(METHODS)
    assert np.isfinite(before[BOUNDS]).all(axis=None)
    assert_frame_equal(before.loc[own, BOUNDS], after.loc[own, BOUNDS], check_exact=True)
    assert (before.loc[own, "benchmark"] != after.loc[own, "benchmark"]).all()
    assert (before.loc[~own, "estimate"] != after.loc[~own, "estimate"]).mean() > 0.8


def test_every_causal_method_recovers_a_common_effect(tmp_path):
    data = small_data(size=200)
    data["outcome1"] = 3 * data["treated1"] + data["politics"] / 10 + (data["gender"] == "male")
    findings = analysed(write_study(tmp_path, data, tasks=["causal"], site_covariates=["setting"]))
    assert_allclose(findings.estimates["estimate"], 3, atol=0.2)


def test_awkward_sites_are_named_and_the_rest_go_on(tmp_path):
    data = small_data().replace(
        {"simulated_01": "007", "simulated_02": "NA", "simulated_03": "tiny"}
    )
    data = data.drop(data.index[data["site"] == "tiny"][6:])
    data.loc[data["site"] == "007", "treated1"] = 0
    data.loc[data["site"] == "NA", ["age", "outcome1"]] = np.nan, 1.0
    findings = analysed(write_study(tmp_path, data, limits={"min_site_size": 20}))
    excluded = set(zip(findings.exclusions["site"], findings.exclusions["task"], strict=True))
    assert excluded == {("007", "causal"), ("tiny", "causal"), ("tiny", "prediction")}
    assert findings.estimates.groupby("task")["site"].nunique().tolist() == [7, 8]
    assert "'age' is unknown at 'NA'" in findings.notes[0]


def test_a_bare_study_without_treatment_or_covariates(tmp_path):
    bare = {"covariates": [], "site_covariates": [], "hypotheses": {"h": {"outcome": "outcome1"}}}
    findings = analysed(write_study(tmp_path, small_data(sites=3), **bare))
    assert findings.tasks == ["prediction"]
    assert len(findings.estimates) == 3 * 6


def test_entropy_balance_is_verified():
    X = np.random.default_rng(0).normal(size=(80, 2))
    weights, missed = balance(X, np.array([[0.5, -0.3], [9.0, 0.0]]), np.zeros(80))
    assert_allclose(weights[0] @ X, [0.5, -0.3], atol=1e-3)
    assert missed[:, 0].tolist() == [False, True]
    assert_allclose(weights.sum(axis=1), 1)


def test_metrics_follow_their_definitions():
    rows = [("dr", 1.0, 2.0), ("ebal", 0.0, 0.5), ("site_mean", 2.0, 4.0)]
    estimates = pd.DataFrame(
        {
            "hypothesis": "h",
            "site": site,
            "method": name,
            "estimate": centre,
            "lower": centre - half,
            "upper": centre + half,
            "benchmark": benchmark,
        }
        for name, centre, half in rows
        for site, benchmark in enumerate([0.0, 2.0, 4.0, 6.0])
    )
    table = overall_scores(scores_by_hypothesis(estimates, 0.2)).set_index("method")
    # The interval from −1 to 3 misses two of the four benchmarks, by 1 and by 3.
    score = 4 + 2 / 0.2 * (1 + 3) / 4
    spread = np.sqrt(20 / 3)
    assert_allclose(table.loc["dr"], [9 / spread**2, 0.5, 1, 4 / spread, score / spread])
    unbounded = estimates.assign(upper=estimates["upper"].mask(estimates["site"] == 0, np.inf))
    assert np.isposinf(overall_scores(scores_by_hypothesis(unbounded, 0.2))["interval_score"]).all()
    assert table["relative_length"].tolist() == [1, 0.25, 2]

    def gap(frame):
        errors = overall_scores(scores_by_hypothesis(frame, 0.2)).set_index("method")["std_mse"]
        return errors["dr"] - errors["site_mean"]

    jackknife = np.sqrt(
        3 * np.var([gap(estimates[estimates["site"] != site]) for site in range(4)])
    )
    # A copy of the hypothesis shares its sites, and so adds no precision.
    twice = pd.concat([estimates, estimates.assign(hypothesis="copy")])
    _, _, difference, error = differences(twice, "site_mean").iloc[0]
    assert (difference, error) == pytest.approx((gap(estimates), jackknife))
