"""Names, tables, scikit-learn's conventions, and refusals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from metahunt import InputError, Maximin, MetaHuntWarning
from metahunt.estimators.maximin.summaries import SiteSummary, summarise_site

NAMES = list("abcdef")


@pytest.fixture
def frames(simulate):
    Xs, ys, _, _ = simulate(0)
    sites = ["Oslo", "Lima", "Pune"]
    Xs = [pd.DataFrame(X, columns=NAMES) for X in Xs]
    return dict(zip(sites, Xs, strict=True)), dict(zip(sites, ys, strict=True))


def test_columns_and_sites_are_matched_by_name(frames):
    Xs, ys = frames
    target, backwards = Xs["Oslo"] * np.arange(1, 7), NAMES[::-1]
    fit = Maximin().fit(Xs, ys, target)
    mixed = Maximin().fit(
        Xs | {"Lima": Xs["Lima"][backwards]}, dict(reversed(ys.items())), target[backwards]
    )
    pd.testing.assert_frame_equal(mixed.to_frame(), fit.to_frame())
    assert list(fit.to_frame().index) == NAMES
    assert_allclose(fit.predict(target[backwards]), fit.predict(target.to_numpy()))
    known = Maximin().fit(Xs, ys, target_covariance=target[backwards].cov(ddof=0))
    assert_allclose(known.weights_, fit.weights_)


def test_every_form_of_a_loading_agrees(frames):
    fit = Maximin().fit(*frames)
    expected = fit.confidence_interval([0, 1, 0, 0, 0, 0])
    assert all(isinstance(end, float) for end in expected)
    for loading in ("b", {"b": 1}, pd.Series({"c": 0, "b": 1})):
        assert fit.confidence_interval(loading) == expected
    named = fit.to_frame(pd.DataFrame({"b": [1, 0]}, index=["only b", "nothing"]))
    assert_allclose(named.loc["only b", ["lower", "upper"]], expected)
    assert named.loc["nothing"].tolist() == [0, 0, 0, 1, 1]


def test_the_table_and_the_summary(frames):
    fit = Maximin().fit(*frames)
    table = fit.to_frame()
    assert_allclose(table.estimate, fit.coef_)
    assert ((table.lower < table.estimate) & (table.estimate < table.upper)).all()
    assert table.q_value.min() == pytest.approx(6 * table.p_value.min(), rel=1e-9, abs=0)
    assert_allclose(fit.site_frame().loc["Lima", "estimate"], fit.site_coef_[1])
    assert "Pune" in fit.summary()
    assert "90% intervals" in fit.summary(alpha=0.1)


def test_a_clone_keeps_the_settings_and_is_unfitted(frames):
    copy = clone(Maximin(delta=0.5).fit(*frames))
    assert copy.get_params()["delta"] == 0.5
    with pytest.raises(NotFittedError):
        copy.to_frame()


def test_a_duplicated_covariate_gets_an_infinite_interval(simulate):
    Xs, ys, _, _ = simulate(0, 80, 40)
    Xs[0][:, 11] = Xs[0][:, 10]
    with pytest.warns(MetaHuntWarning, match="'x10', 'x11'"):
        table = Maximin().fit(Xs, ys).to_frame()
    assert table.loc["x10", ["lower", "upper", "p_value"]].tolist() == [-np.inf, np.inf, 1]
    assert np.isfinite(table.drop(["x10", "x11"]).to_numpy()).all()


def test_very_wide_sites_still_get_weights(simulate):
    Xs, ys, _, _ = simulate(0, 15, 300)
    fit = Maximin().fit(Xs, [3 * X[:, 0] + y for X, y in zip(Xs, ys, strict=True)], Xs[0])
    assert fit.weights_.sum() == pytest.approx(1)
    assert fit.coef_.argmax() == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.assign(c=1.0), "At Lima: The covariate.s. 'c' do not vary"),
        (lambda X: X.assign(f=X.a - X.b), "'f' is a linear combination"),
        (lambda X: X.assign(a=np.nan), "missing or infinite"),
        (lambda X: X.assign(a="text"), "numbers"),
        (lambda X: X.drop(columns="d"), "Lima lacks the covariate.s. 'd'"),
        (lambda X: X.assign(g=X.a**2), "unexpected covariate.s. 'g'"),
        (lambda X: X.rename(columns={"a": "b"}), "repeats"),
        (lambda X: X[:50], "50 rows, but y has 200"),
    ],
)
def test_bad_covariates_are_named(frames, change, message):
    Xs, ys = frames
    with pytest.raises(InputError, match=message):
        Maximin().fit(Xs | {"Lima": change(Xs["Lima"])}, ys)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda Xs, ys: Maximin(delta=-1).fit(Xs, ys), "delta"),
        (lambda Xs, ys: Maximin(method="ridge").fit(Xs, ys), "method"),
        (lambda Xs, ys: Maximin(n_draws=10**9).fit(Xs, ys), "n_draws"),
        (lambda Xs, ys: Maximin().fit(Xs["Oslo"], ys), "one entry per site"),
        (lambda Xs, ys: Maximin().fit([Xs["Oslo"]] * 126, [ys["Oslo"]] * 126), "1 to 125 sites"),
        (lambda Xs, ys: Maximin().fit([np.ones((10, 3001))], [range(10)]), "3000"),
        (lambda Xs, ys: Maximin().fit(Xs, ys | {"Pune": np.ones(200)}), "y is constant"),
        (lambda Xs, ys: Maximin().fit(Xs, ys, np.eye(6), np.eye(6)), "not both"),
        (lambda Xs, ys: Maximin().fit(Xs, ys, np.ones((1, 6))), "two rows"),
        (lambda Xs, ys: Maximin().fit(Xs, ys, target_covariance=-np.eye(6)), "semi-definite"),
        (lambda Xs, ys: Maximin().fit(Xs, ys, individuals=[[1] * 200] * 3), "repeats a label"),
        (lambda Xs, ys: Maximin().fit(Xs, ys).confidence_interval([1, 0]), "2 covariate"),
        (lambda Xs, ys: Maximin().fit(Xs, ys).confidence_interval("z"), "names 'z'"),
        (lambda Xs, ys: Maximin().fit(Xs, ys).confidence_interval("a", 95), "alpha"),
    ],
)
def test_bad_arguments_are_named(frames, call, message):
    with pytest.raises(InputError, match=message):
        call(*frames)


@pytest.mark.parametrize(
    "damage",
    [{"coef": [1.0]}, {"rows": "many"}, {"noise_variance": -1}, {"score": None}, {"extra": 1}],
)
def test_a_damaged_summary_is_refused(frames, damage):
    content = summarise_site(frames[0]["Oslo"], frames[1]["Oslo"]).to_dict()
    with pytest.raises(InputError, match="summary"):
        SiteSummary.from_dict(content | damage)
