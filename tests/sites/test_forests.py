"""The quick forests give their libraries' own numbers."""

import numpy as np
import pytest
from econml.grf import CausalForest
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor

from metahunt.sites.forests import quickened

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=(300, 2)), RNG.integers(0, 3, 300)])
ARM, WEIGHTS = RNG.integers(0, 2, 300) - 0.5, RNG.uniform(0.5, 2, 300)
Y = X[:, 0] * ARM + RNG.normal(size=300)
# More than one block of points, some of them on the trees' thresholds.
POINTS = np.vstack([X, np.column_stack([RNG.normal(size=(5000, 2)), RNG.integers(0, 5, 5000) / 2])])


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("forest", "responses"),
    [
        (RandomForestRegressor(12, max_features=0.4), [Y]),
        (RandomForestRegressor(12, max_samples=50, n_jobs=2), [np.column_stack([Y, ARM])]),
        (RandomForestRegressor(3, min_samples_leaf=200), [Y]),
        (CausalForest(12, n_jobs=2), [ARM, Y]),
        (CausalForest(12, fit_intercept=False, criterion="het", n_jobs=1), [ARM, Y]),
        # In one tree, some leaves hold a single arm, and their equations are singular.
        (CausalForest(1, inference=False, min_samples_leaf=1, min_samples_split=2), [ARM, Y]),
    ],
)
def test_a_quickened_forest_predicts_as_the_plain_one(forest, responses, weights):
    plain = clone(forest).set_params(random_state=3)
    quick = quickened(plain)
    assert type(quick) is not type(plain)
    expected, found = (
        model.fit(X, *responses, sample_weight=weights).predict(POINTS) for model in (plain, quick)
    )
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-10, strict=True)
