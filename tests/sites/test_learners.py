from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SMALL
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from metahunt import InputError
from metahunt.participants.table import Participants
from metahunt.sites.fitting import Site
from metahunt.sites.learners import Learner
from metahunt.study.loading import resolve_study
from metahunt.study.sections import LearnerChoice

AGES = pd.DataFrame({"age": np.linspace(-1.5, 1.5, 31)})
QUICK = {"model_y": "linear", "n_estimators": 20, "drate": False}
EFFECT_LEARNERS = [
    "causal_forest",
    "linear",
    {"name": "econml.dr.LinearDRLearner", "params": {"model_regression": "linear"}},
    {"name": "econml.dml.LinearDML", "params": {"model_y": "linear"}},
    {"name": "econml.dml.CausalForestDML", "params": QUICK},
]


def fit(columns, task, learner, points=AGES, **changes):
    changes |= {"covariates": ["age"], "tasks": [task], "learners": {task: learner}}
    study = resolve_study(SMALL | {"trees": {"causal": 20}} | changes, Path(), "study")
    names = {"age": "x:age", "t": "t:first", "y": "y:first", "p": "p:first"}
    frame = pd.DataFrame({"site": "a"} | {names[key]: value for key, value in columns.items()})
    return Site("a", Participants(frame), study, points).results("first")[0]


def cohort(rows):
    rng = np.random.default_rng(0)
    age = rng.normal(size=rows)
    return {"age": age, "t": np.arange(rows) % 2.0, "y": age + rng.normal(size=rows)}


@pytest.mark.parametrize("learner", EFFECT_LEARNERS)
def test_learners_use_the_declared_probabilities(learner):
    """The blocks differ in outcome, effect and probability. The average effect is 1."""
    rng = np.random.default_rng(1)
    block = rng.integers(2, size=4000)
    p = np.where(block, 0.9, 0.4)
    t = 1.0 * (rng.random(4000) < p)
    y = 2 * block + t * 2 * block + rng.normal(size=4000) / 2
    columns = {"age": rng.normal(size=4000), "t": t, "y": y, "p": p}
    assert fit(columns, "causal", learner).values.mean() == pytest.approx(1, abs=0.2)


def test_a_randomised_study_never_divides_by_an_estimated_propensity():
    rng = np.random.default_rng(2)
    age = np.append(rng.normal(size=58), [-9, 9])
    t = 1.0 * (age + rng.normal(size=60) > 0)
    t[-2:] = 1, 0  # a fitted propensity calls these two all but impossible
    columns = {"age": age, "t": t, "y": rng.integers(2, size=60) * 1.0}
    values = fit(columns, "causal", EFFECT_LEARNERS[2], randomised=True).values
    assert abs(values.mean()) < 0.5


@pytest.mark.parametrize(
    "learner",
    [
        {"name": "econml.orf.DROrthoForest"},
        {"name": "econml.dml.LinearDML", "params": {"model_t": "linear"}},
    ],
)
def test_a_learner_that_would_ignore_the_design_is_refused(learner):
    with pytest.raises(InputError, match=f"'{learner['name']}' would estimate the probability"):
        fit(cohort(60), "causal", learner, randomised=True)


def test_a_small_overshoot_of_a_risk_is_cut_and_a_large_one_stops_the_run():
    columns = cohort(200)
    columns["y"] = 1.0 * (columns["y"] > 0)
    values = fit(columns, "prediction", "linear", pd.DataFrame({"age": [-4.0, 0, 4]})).values
    assert_allclose(values, [0, 0.5, 1], atol=0.06)
    assert (values[0], values[2]) == (0, 1)
    wild = {"name": "sklearn.dummy.DummyRegressor", "params": {"strategy": "constant"}}
    wild["params"]["constant"] = 3
    with pytest.raises(InputError, match=r"DummyRegressor' failed at site 'a' for first.*0 and 1"):
        fit(columns, "prediction", wild)


def test_a_line_may_leave_the_range_of_a_measured_outcome():
    far = fit(cohort(400), "prediction", "linear", pd.DataFrame({"age": [20.0]}))
    assert far.values == pytest.approx(20, rel=0.15)


def test_a_leaf_size_works_as_a_share_or_is_refused():
    def values(size):
        learner = {"name": "random_forest", "params": {"min_samples_leaf": size}}
        return fit(cohort(200), "prediction", learner).values

    assert_array_equal(values(0.2), values(40))
    assert not np.allclose(values(0.2), values(5))
    for size in (2, 1.5, "big"):
        with pytest.raises(InputError, match="min_samples_leaf"):
            values(size)


def test_a_subsample_smaller_than_a_leaf_gives_the_sites_own_estimate():
    result = fit(cohort(20), "causal", "causal_forest", limits={"min_leaf_size": 10})
    assert result.flat
    assert_allclose(result.values, result.adjusted)


def test_forests_are_the_librarys_own_and_leave_it_unchanged():
    before = dict(vars(DecisionTreeRegressor))
    X, y = np.random.default_rng(0).normal(size=(2, 100, 3))
    ours = Learner(LearnerChoice(name="random_forest"), 10, 5, 7).estimator()
    plain = RandomForestRegressor(10, max_features=0.4, min_samples_leaf=5, random_state=7)
    assert_array_equal(ours.fit(X, y[:, 0]).predict(X), plain.fit(X, y[:, 0]).predict(X))
    assert dict(vars(DecisionTreeRegressor)) == before
    assert "_get_param_names" not in before
