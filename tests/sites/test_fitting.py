from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SMALL
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

from metahunt import InputError, build_grid, evaluate_models
from metahunt.analysis.benchmarks import design_notes, with_benchmarks
from metahunt.participants.table import Participants
from metahunt.sites.aggregates import SiteProfile, results_frame
from metahunt.sites.fitting import Site
from metahunt.study.loading import resolve_study

POINTS = pd.DataFrame({"gender": ["f", "f", "other"], "age": [-1.0, 1.0, 0.0]})


def trial(rows=800, confounding=0.0, seed=0):
    """The effect is 1 + age."""
    rng = np.random.default_rng(seed)
    age = rng.normal(size=rows)
    chance = 1 / (1 + np.exp(-confounding * age))
    arm = 1.0 * (rng.random(rows) < chance)
    y = 2 * age + arm * (1 + age) + rng.normal(size=rows) / 2
    return pd.DataFrame(
        {
            "site": "a",
            "x:age": age,
            "x:gender": rng.choice(["f", "m"], rows),
            "t:first": arm,
            "y:first": y,
        }
    )


def settings(**changes):
    return resolve_study(
        SMALL | {"trees": {"causal": 40, "prediction": 20}} | changes, Path(), "study"
    )


def fit(frame, **changes):
    return Site("a", Participants(frame), settings(**changes), POINTS).results("first")


@pytest.mark.parametrize(
    "learner",
    [
        "causal_forest",
        "random_forest",
        "gradient_boosting",
        "linear",
        "econml.dr.LinearDRLearner",
        "sklearn.linear_model.Ridge",
    ],
)
def test_learners_recover_the_effect_under_confounding_and_repeat(learner):
    frame = trial(confounding=0.8)
    causal, _ = fit(frame, learners={"causal": learner})
    assert_allclose(causal.values, [0, 2, 1], atol=0.6)
    assert_allclose(
        fit(frame[::-1], learners={"causal": learner})[0].values, causal.values, atol=1e-9
    )


def test_a_site_can_have_its_own_learner():
    own = fit(trial(), site_learners={"a": {"prediction": "sklearn.dummy.DummyRegressor"}})[1]
    assert_allclose(own.values, own.estimate)


def test_the_outcomes_unit_only_scales_the_functions():
    frame = trial(200)
    scaled = fit(frame.assign(**{"y:first": frame["y:first"] * 2.0**-40}))
    for small, plain in zip(scaled, fit(frame), strict=True):
        assert_allclose(small.values * 2.0**40, plain.values)


def test_one_arm_and_small_sites_are_refused_with_their_counts():
    causal, prediction = fit(trial(50).assign(**{"t:first": 1.0}))
    assert (str(causal.excluded), causal.values) == ("only one arm (50 treated, 0 control)", None)
    assert prediction.values is not None
    assert "fewer than 20 participants" in str(
        fit(trial(12), limits={"min_site_size": 20})[1].excluded
    )


def test_missing_covariates_take_the_sites_typical_value():
    frame = trial(100)
    frame.loc[:9, "x:age"] = np.nan
    assert_allclose(
        fit(frame)[0].values, fit(frame.fillna(frame["x:age"].median()))[0].values, atol=0.3
    )
    assert np.isfinite(fit(frame.assign(**{"x:age": np.nan}))[0].values).all()


def test_confounding_is_noticed_and_the_benchmark_adjusted():
    results = results_frame(fit(trial(3000, confounding=1.5))).assign(own_average=np.nan)
    assert results["estimate"][0] > 3
    assert with_benchmarks(results, settings())["benchmark"][0] == pytest.approx(1, abs=0.15)
    assert "declared randomised" in design_notes(results, settings(randomised=True))[0]


def test_poor_overlap_excludes_unless_the_probabilities_are_known():
    frame = trial(confounding=30)
    assert "poor overlap" in str(fit(frame)[0].excluded)
    assert not fit(frame.assign(**{"p:first": 0.5}))[0].excluded


def test_a_grid_weighs_distinct_rows():
    points, weights = build_grid(pd.DataFrame({"a": [2, 1, 2, 2]}))
    assert (points["a"].tolist(), weights.tolist()) == ([1, 2], [0.25, 0.75])
    assert len(build_grid(np.arange(500.0)[:, None], 50)[0]) == 50


def test_a_private_grid_hides_everyone_and_keeps_the_means():
    rows = trial(200)[["x:age", "x:gender"]]
    rows.loc[0, "x:gender"] = "rare"
    points, weights = build_grid(rows, min_cell_size=5)
    assert points.merge(rows).empty
    assert "rare" not in points["x:gender"].tolist()
    assert weights.min() >= 5 / 200
    assert weights @ points["x:age"] == pytest.approx(rows["x:age"].mean())


def test_a_profile_hides_rare_levels():
    rows = pd.DataFrame({"kind": ["a"] * 19 + ["b"], "flag": [0.0] * 19 + [1.0]})
    profile = SiteProfile.of("s", rows, min_cell=5)
    assert (profile.shares, profile.means) == ({"kind": {"a": 1.0}}, {"flag": 0.0})


def test_models_get_their_columns_by_name():
    X = pd.DataFrame({"a": [0, 1, 0], "b": [0, 0, 1]})
    models = [LinearRegression().fit(X, [0, 1, 5]), lambda grid: grid["a"]]
    assert_allclose(evaluate_models(models, X[["b", "a"]]), [[0, 1, 5], [0, 1, 0]], atol=1e-12)
    with pytest.raises(InputError, match="lacks 'b'"):
        evaluate_models(models, X[["a"]])
