"""What bounds the time and memory of a very large site leaves its answers as they were."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from metahunt import analyse
from metahunt.estimators.balancing import balance
from metahunt.sites.learners import MOST_DRAWN, Learner
from metahunt.sites.moments import site_moments
from metahunt.sites.sample import row_order
from metahunt.study.sections import LearnerChoice

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(("name", "usual"), [("random_forest", None), ("causal_forest", 0.45)])
def test_only_a_huge_sites_trees_draw_fewer_rows(name, usual):
    def drawn(rows, **params):
        return Learner(LearnerChoice(name=name, params=params), 4, 5, 0).estimator(rows).max_samples

    assert drawn(MOST_DRAWN) == usual
    assert drawn(600_000) == MOST_DRAWN
    assert drawn(600_000, max_samples=0.3) == 0.3


def test_balancing_never_holds_targets_by_covariates_by_rows():
    X, means = RNG.normal(size=(10_000, 30)), RNG.normal(0, 0.1, (20, 30))
    tracemalloc.start()
    weights, _ = balance(X, means, np.zeros(len(X)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(weights @ X, means, atol=1e-3)
    assert peak < 8 * len(means) * X.size / 2


def test_moments_in_blocks_are_the_weighted_covariance():
    table, weights = RNG.normal(5, 2, (25_000, 3)), RNG.uniform(0.5, 2, 25_000)
    moments = site_moments(np.arange(2), table[:, :2], table[:, 2], weights)
    np.testing.assert_allclose(moments.means, np.average(table[:, :2], 0, weights))
    expected = np.cov(table[:, :2].T, aweights=weights, ddof=0)
    np.testing.assert_allclose(moments.covariance, expected)


@pytest.mark.parametrize("values", [1, 2, 9, 1000])
def test_rows_sort_as_by_all_their_keys(values):
    keys = list(RNG.integers(0, values, (4, 300)).astype(float))
    np.testing.assert_array_equal(row_order(keys), np.lexsort(keys))


def test_a_huge_site_still_gives_its_effect_and_its_weights():
    """The large site is older, and the effect is age. Every target needs it reweighted."""
    site = np.repeat(np.arange(4), [260_000, 2000, 2000, 2000])
    age, arm = RNG.normal(0.5 * (site == 0)), RNG.integers(0, 2, len(site))
    y = RNG.normal(arm * age, 0.3)
    results = analyse(
        pd.DataFrame({"site": site, "age": age, "t": arm, "y": y}),
        site="site",
        covariates=["age"],
        randomised=True,
        hypotheses={"h": {"treatment": "t", "outcome": "y"}},
        tasks=["causal"],
        methods=["dr", "ebal"],
        trees={"causal": 4},
    )
    estimates = results.estimates
    truth = 0.5 * (estimates["site"] == "0")
    assert set(estimates["method"]) == {"metahunt", "site_mean", "dr", "ebal"}
    np.testing.assert_allclose(estimates["estimate"], truth, atol=0.08)
