import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from metahunt import (
    FunctionalMaximin,
    InputError,
    MetaHunt,
    MetaHuntWarning,
    MetaRegression,
    MinimaxRegret,
)
from metahunt.estimators.conformal import conformal_quantile
from metahunt.replication.hunt.regimes import Regime, simulate

pytestmark = pytest.mark.filterwarnings("ignore:Target rows")


def test_the_quantile_is_corrected_for_few_sites():
    assert conformal_quantile(np.arange(1.0, 7), 0.3) == 5  # ⌈0.7 × 7⌉
    assert conformal_quantile(np.arange(1.0, 20), 0.05) == 19


def test_too_few_sites_give_an_infinite_interval_and_the_number_needed():
    sources, targets = simulate(Regime(sites=18), 2, seed=0)
    model = MetaHunt().fit(sources.covariates, sources.observed)
    with pytest.warns(MetaHuntWarning, match="needs 19 calibration sites, and there are 18"):
        lower, upper = model.predict_interval(targets.covariates, method="cross")
    assert (lower == -np.inf).all() and (upper == np.inf).all()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "split"},
        {"simultaneous": True},
        {"functional": "mean"},
        {"functional": np.max},
    ],
    ids=["cross", "split", "band", "mean", "max"],
)
@pytest.mark.parametrize("settings", [(), (3, False, "dirichlet")], ids=["default", "published"])
def test_coverage(settings, options):
    covered = []
    for seed in range(40):
        sources, targets = simulate(Regime(sites=39, covariates=2, size_spread=1.2), 50, seed)
        model = MetaHunt(*settings).fit(sources.covariates, sources.observed, None, sources.sizes)
        lower, upper = model.predict_interval(
            targets.covariates, 0.2, sample_sizes=targets.sizes, **options
        )
        truth = targets.observed
        if "functional" in options:
            truth = truth.mean(axis=1) if options["functional"] == "mean" else truth.max(axis=1)
        inside = (lower <= truth) & (truth <= upper)
        covered.append(inside.all(axis=1).mean() if "simultaneous" in options else inside.mean())
    assert 0.75 < np.mean(covered) < 0.9


def test_jackknife_plus_covers():
    covered = []
    for seed in range(12):
        sources, targets = simulate(Regime(sites=19, covariates=2), 30, seed)
        model = MetaHunt().fit(sources.covariates, sources.observed)
        lower, upper = model.predict_interval(targets.covariates, 0.2, method="jackknife+")
        covered.append((lower <= targets.observed) & (targets.observed <= upper))
    assert 0.76 < np.mean(covered) < 0.92


def test_closed_form_held_out_predictions_are_close_to_refits():
    sources, _ = simulate(Regime(sites=30, covariates=2), 1, seed=3)
    W, F = sources.covariates, sources.observed
    refits = [
        MetaHunt().fit(np.delete(W, i, 0), np.delete(F, i, 0)).predict(W[i])[0] for i in range(30)
    ]
    closed = MetaHunt().fit(W, F).held_out_predictions()
    assert np.mean((closed - F) ** 2) == pytest.approx(np.mean((refits - F) ** 2), rel=0.12)


def test_smaller_targets_get_longer_intervals():
    sources, targets = simulate(Regime(noise=1, size_spread=1.2), 1, seed=0)
    model = MetaHunt().fit(sources.covariates, sources.observed, sample_sizes=sources.sizes)
    bounds = model.predict_interval(
        targets.covariates[[0, 0]], functional="mean", sample_sizes=[20, 2000]
    )
    small, large = np.ptp(bounds, axis=0)
    assert small > 2 * large


def test_a_relative_covariate_is_recomputed_for_each_calibration_site():
    sources, _ = simulate(Regime(sites=30), 1, seed=0)
    place = sources.covariates[:, 0]
    views = np.abs(place[:, None] - place)
    model = MetaHunt(2, False, "dirichlet", n_folds=30).fit(
        pd.DataFrame({"shift": np.abs(place)}), sources.observed
    )
    held_out = model.calibrate_relative("shift", views).held_out_predictions()
    as_target = MetaHunt(2, False, "dirichlet").fit(views[0, 1:], sources.observed[1:])
    assert_allclose(held_out[0], as_target.predict([0.0])[0], atol=1e-4)


@pytest.mark.parametrize("kind", [MinimaxRegret, FunctionalMaximin])
def test_worst_case_mixtures_calibrate_by_true_refits(kind):
    F = simulate(Regime(sites=19), 1, seed=0)[0].observed
    residuals = [F[i].mean() - kind().fit(np.delete(F, i, 0)).predict("mean") for i in range(19)]
    fit = kind().fit(F)
    assert_allclose(np.ptp(fit.predict_interval(functional="mean")), 2 * np.abs(residuals).max())
    assert_allclose(kind().fit(5 * F + 100).weights_, fit.weights_, atol=1e-7)


@pytest.mark.parametrize("kind", [MinimaxRegret, FunctionalMaximin])
def test_worst_case_mixtures_cover_with_many_sites(kind):
    sources, targets = simulate(Regime(sites=300), 1000, seed=0)
    lower, upper = kind().fit(sources.observed).predict_interval(0.1)
    assert np.mean((lower <= targets.observed) & (targets.observed <= upper)) == pytest.approx(
        0.9, abs=0.04
    )


def test_functional_maximin_keeps_what_the_sites_share():
    x = np.linspace(-1, 1, 21)
    fit = FunctionalMaximin().fit([x + x**2, x - x**2])
    assert_allclose(fit.predict(), x, atol=1e-9)


def test_meta_regression_names_a_site_without_variance():
    with pytest.raises(InputError, match="not for site 'Lima'"):
        MetaRegression().fit(None, [1, 2, 3], pd.Series([1, 0, 1], ["Oslo", "Lima", "Pune"]))


def test_meta_regression_names_aliased_terms_and_still_predicts():
    W = pd.DataFrame({"a": list("xxyyzz"), "b": list("ppqqqq")})
    fit = MetaRegression("FE").fit(W, [1, 1, 2, 2, 5, 5], np.ones(6))
    assert fit.aliased_ == ["b"]
    assert_allclose(fit.predict(W[4:5]), 5)
