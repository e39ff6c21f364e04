"""Labelled rows and columns are matched by label, in every argument of every estimator."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

from metahunt import (
    FunctionalMaximin,
    InputError,
    Maximin,
    MetaHunt,
    MetaHuntWarning,
    MetaRegression,
    MinimaxRegret,
    SurvMaximin,
    elbow_curve,
    evaluate_models,
    share_evidence,
)
from metahunt.estimators.maximin.survival import concordance, cox_coefficients

pytestmark = pytest.mark.filterwarnings("ignore:Target rows")
RNG = np.random.default_rng(0)
SITES, POINTS = [f"s{number}" for number in range(24)], list("vwxyz")
W = pd.DataFrame(RNG.normal(size=(24, 2)), SITES, ["a", "b"])
F = pd.DataFrame(np.outer(2 * W.a, range(5)) + RNG.normal(size=(24, 5)), SITES, POINTS)
SIZES = pd.Series(RNG.integers(10, 500, 24), SITES)
GRID = pd.Series([5.0, 1, 1, 2, 0.1], POINTS)
VIEWS = pd.DataFrame(np.subtract.outer(W.b.to_numpy(), W.a.to_numpy()), SITES, SITES)
X = pd.DataFrame(RNG.normal(size=(90, 2)), range(100, 190), ["u", "v"])
Y, Z = (X.u + slope * X.v + RNG.normal(size=90) for slope in (1, -1))
IDS = pd.Series(range(90), X.index)


def shuffled(table):
    return table.sample(frac=1, random_state=1)


def both_ways(table):
    return shuffled(table).iloc[:, ::-1]


def fitted():
    return MetaHunt().fit(W, F, GRID, SIZES)


CALLS = {
    "F": lambda mix, _: MetaHunt().fit(W, mix(F)).predict(W),
    "W": lambda mix, _: MetaHunt().fit(mix(W), F, None, SIZES).to_frame().loc[SITES],
    "sizes": lambda mix, _: MetaHunt().fit(W, F, None, mix(SIZES)).predict(W),
    "sizes by dict": lambda mix, _: MetaHunt().fit(W, F, None, dict(mix(SIZES))).predict(W),
    "one size": lambda mix, _: MetaHunt().fit(W, mix(F), None, pd.Series([9])).predict(W),
    "grid": lambda mix, _: MetaHunt().fit(W, F, mix(GRID)).predict(W, "mean"),
    "target sizes": lambda mix, _: fitted().predict_interval(W, sample_sizes=mix(SIZES)),
    "calibrate": lambda mix, both: fitted().calibrate(W, both(F), mix(SIZES)).predict_interval(W),
    "views": lambda _, both: fitted().calibrate_relative("a", both(VIEWS)).held_out_predictions(),
    "score": lambda mix, both: fitted().score(W, both(F), mix(SIZES)),
    "elbow": lambda mix, _: elbow_curve(F, [1, 2], grid_weights=mix(GRID), denoise=False),
    "regret": lambda mix, _: MinimaxRegret().fit(F, mix(GRID)).predict("mean"),
    "functional maximin": lambda mix, _: FunctionalMaximin().fit(F, mix(GRID)).predict("mean"),
    "meta-regression": lambda mix, _: (
        MetaRegression().fit(W, mix(F.z), mix(9 / SIZES)).predict_interval(W, 0.1, mix(SIZES))
    ),
    "its score": lambda mix, _: MetaRegression().fit(W, F.z, SIZES).score(W, mix(F.z), mix(SIZES)),
    "maximin": lambda mix, _: Maximin().fit([X, X], [mix(Y), Z]).to_frame(),
    "individuals": lambda mix, _: (
        Maximin().fit([X, X], [Y, mix(Z)], individuals=[mix(IDS), IDS]).to_frame()
    ),
    "individuals by index": lambda mix, _: (
        Maximin().fit([X, X], [Y, z := mix(Z)], individuals=[X.index, z.index]).to_frame()
    ),
    "maximin's score": lambda mix, _: Maximin().fit([X, X], [Y, Z]).score(X, mix(Y)),
    "covariance": lambda mix, _: Maximin().fit([X, X], [Y, Z], None, mix((X * [1, 3]).cov())).coef_,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_the_order_of_a_labelled_argument_changes_nothing(call):
    assert_allclose(call(shuffled, both_ways), call(lambda x: x, lambda x: x), atol=1e-7)


def test_a_series_of_sites_is_matched_by_name():
    Xs, ys = {"p": X, "q": 2 * X}, pd.Series({"q": Z, "p": Y})
    assert_allclose(Maximin().fit(Xs, ys).coef_, Maximin().fit(Xs, [Y, Z]).coef_)


def test_survival_outcomes_and_coefficients_are_matched_by_label():
    pytest.importorskip("sksurv")
    y = pd.DataFrame({"time": np.exp(-Y), "event": Z > -1})
    assert cox_coefficients(X, shuffled(y)) == cox_coefficients(X, y)
    assert concordance(X.u, (shuffled(y.time), y.event)) == concordance(X.u, y)
    fit = SurvMaximin().fit_coefficients([{"u": 1, "v": 0}, {"v": 0, "u": 1}], X.to_numpy())
    assert_allclose(fit.coef_, [1, 0])
    assert fit.score(X, shuffled(y)) == concordance(X.u, y)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ((W, F.rename({"s3": "S3"})), "different labels: F lacks 's3'"),
        ((W, shuffled(F), None, SIZES.to_numpy()), "order of sample_sizes, which has none"),
        ((W.rename({"s3": "s4"}), shuffled(F.rename({"s3": "s4"}))), "'s4' is repeated"),
        ((W, F, GRID.rename({"v": "q"})), "grid_weights lacks 'v'"),
        ((W.reset_index(drop=True), shuffled(F.reset_index(drop=True))), "by label or by position"),
    ],
)
def test_labels_that_leave_the_order_in_doubt_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        MetaHunt().fit(*arguments)


@pytest.mark.parametrize("index", [range(24), range(50, 26, -1)])
def test_row_numbers_beside_names_are_positions(index):
    model = MetaHunt().fit(W.set_axis(index), F, GRID.reset_index(drop=True), SIZES)
    assert_allclose(model.predict(W), fitted().predict(W))
    assert list(model.to_frame().index) == SITES


def test_evidence_is_shared_between_columns_of_one_name():
    def relevance(columns):
        models = [
            MetaHunt().fit(W, F),
            MetaHunt().fit(W[columns], F[["v"]] + 0.1 * F[["w"]].values),
        ]
        share_evidence(models)
        return models[1].relevance_[["a", "b"]]

    assert_allclose(relevance(["b", "a"]), relevance(["a", "b"]), atol=1e-3)


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_a_site_model_without_column_names_is_pointed_out():
    models = {"Oslo": LinearRegression().fit(X, Y), "Lima": LinearRegression().fit(X.values, Y)}
    with pytest.warns(MetaHuntWarning, match="Model 'Lima' records no column names"):
        functions = evaluate_models(models, X[["v", "u"]])
    assert_allclose(functions.loc["Oslo"], models["Oslo"].predict(X))
