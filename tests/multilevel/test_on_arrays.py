"""The multilevel model on arrays: agreement with plain algebra, coverage and invariance."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from metahunt import MetaHunt, load_model, save_model
from metahunt.estimators.covariates import CovariateEncoder
from metahunt.estimators.multilevel.data import Summary, Target
from metahunt.estimators.multilevel.mixture import Mixture
from metahunt.estimators.multilevel.model import Sources
from metahunt.estimators.multilevel.screening import Library
from metahunt.sites.basis import Basis
from metahunt.sites.moments import site_moments

# The BCG vaccine trials (Colditz et al. 1994).
LATITUDE = np.array([44, 55, 42, 52, 13, 44, 19, 13, 27, 42, 18, 33, 33.0])
LOG_RATIO = np.array(
    [-889, -1585, -1348, -1442, -218, -786, -1621, 12, -469, -1371, -339, 446, -17]
)
ERROR = np.array([571, 441, 644, 141, 226, 83, 472, 63, 238, 270, 111, 730, 267]) / 1000
NOWHERE = Target(np.zeros(0))
POINTS = pd.DataFrame(np.random.default_rng(9).normal(size=(300, 2)), columns=["a", "b"])
BASIS = Basis(POINTS)
GRID = BASIS.on_grid(POINTS, np.ones(len(POINTS)))


def fitted(summaries, W=None, grid=None):
    encoder = CovariateEncoder(np.empty((len(summaries), 0)) if W is None else W)
    return Sources(Library(encoder.design), summaries, grid).fit()


def average(estimates, variances):
    return fitted(list(map(Summary, estimates, variances, strict=True))).predict(NOWHERE).average()


def site(rng, function, size=100, shift=0.0):
    rows = pd.DataFrame(rng.normal(shift, size=(size, 2)), columns=["a", "b"])
    return summarised(rows, function(rows).to_numpy() + rng.normal(size=size))


def summarised(rows, y):
    return Summary(y.mean(), y.var(ddof=1) / len(y), len(y), site_moments(*BASIS.at_site(rows), y))


def test_the_average_agrees_with_brute_force_integration():
    y, v = np.array([0.1, 0.5, 0.3, 0.8, 0.2, 0.45]), np.array([1, 2, 4, 3, 1, 2]) / 100
    tau = np.linspace(0, 10, 20_000)
    w = 1 / (tau[:, None] ** 2 + v)
    mean = w @ y / w.sum(axis=1)
    misfit = (w * (y - mean[:, None]) ** 2).sum(axis=1)
    prior = ((np.median(v) + tau**2) * (100 * (y.var() + np.median(v)) + tau**2)) ** -0.5
    posterior = prior * np.sqrt(w.prod(axis=1) / w.sum(axis=1)) * np.exp(-misfit / 2)
    posterior /= posterior.sum()
    found, wild = average(y, v), 1.5 / 24
    below = sum(
        chance * posterior @ stats.norm.cdf(found.quantile(0.975), mean, np.sqrt(variance))
        for chance, factor in ((1 - wild, 1), (wild, 9))
        for variance in [1 / w.sum(axis=1) + factor * tau**2]
    )
    assert_allclose([found.mean, below], [posterior @ mean, 0.975], atol=0.002)


@pytest.mark.parametrize(("sites", "tau"), [(3, 0.1), (3, 2.0), (8, 0.3), (30, 0.3)])
def test_the_true_average_is_covered(sites, tau):
    rng, covered = np.random.default_rng(sites), []
    for _ in range(300):
        variances = rng.uniform(0.003, 0.03, sites)
        lower, upper = average(rng.normal(0, np.sqrt(tau**2 + variances)), variances).interval()
        covered.append(np.diff(stats.norm.cdf([lower, upper], 0, tau)))
    assert np.mean(covered) > 0.92 and (sites < 8 or np.mean(covered) < 0.98)


def test_a_wild_site_is_discounted():
    y, v = np.random.default_rng(0).normal(0, 0.15, 15), np.full(15, 0.01)
    clean, wild = average(y, v), average([*y, 50], [*v, 0.01])
    assert abs(wild.mean - clean.mean) < 0.01
    assert np.ptp(wild.interval()) < 1.3 * np.ptp(clean.interval())


def test_sites_that_a_covariate_explains_are_not_wild():
    group = np.arange(24) < 3
    y = 3 * group + np.random.default_rng(0).normal(0, 0.1, 24)
    model = MetaHunt().fit(group[:, None] * 1.0, y[:, None], standard_errors=0.1)
    assert_allclose(model.predict([[0.0], [1.0]], "mean"), [0, 3], atol=0.15)


@pytest.mark.parametrize(("size", "spread"), [(30, 0), (150, 0.4)])
def test_sites_with_few_events_do_not_drag_a_risk_down(size, spread):
    rng = np.random.default_rng(0)
    outcomes = rng.random((300, size)) < 0.04 * rng.lognormal(0, spread, (300, 1))
    summaries = [Summary(y.mean(), y.var(ddof=1) / size, size) for y in outcomes]
    assert_allclose(fitted(summaries).predict(NOWHERE).average().mean, outcomes.mean(), rtol=0.03)


def test_latitude_is_found_in_the_bcg_trials(tmp_path):
    model = MetaHunt().fit(LATITUDE[:, None], LOG_RATIO[:, None] / 1000, standard_errors=ERROR)
    assert abs(model.predict([[40]], "mean") + 0.9126) < 0.1  # metafor's REML meta-regression
    assert model.relevance_.iloc[0] > 0.7
    save_model(model, tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    assert_allclose(loaded.predict_interval([[40]]), model.predict_interval([[40]]))


@pytest.mark.parametrize("errors", [None, 0.1])
def test_a_function_given_as_values_is_covered_from_five_sites(errors):
    rng, x, covered = np.random.default_rng(0), np.linspace(0, 1, 5), []
    for _ in range(100):
        true = rng.normal(size=(25, 1)) * x  # so that level and shape vary together
        model = MetaHunt().fit(None, true[:5] + rng.normal(0, 0.1, (5, 1)), standard_errors=errors)
        lower, upper = model.predict_interval(None)
        covered.append(((lower <= true[5:]) & (true[5:] <= upper)).mean(axis=0))
    assert np.isfinite(upper).all() and np.mean(covered, axis=0).min() > 0.92


def test_no_variation_is_invented():
    rng = np.random.default_rng(0)
    studies = [[site(rng, lambda rows: 0 * rows["a"]) for _ in range(15)] for _ in range(8)]
    shapes = [fitted(own, grid=GRID).predict(NOWHERE).values().var() for own in studies]
    assert np.mean(shapes) < 0.05 * len(BASIS) / 1500  # what least squares would invent


def test_slopes_follow_site_covariates():
    rng, W = np.random.default_rng(0), np.random.default_rng(1).normal(size=(30, 3))
    summaries = [site(rng, lambda rows, w=w: (0.5 + 0.4 * w[0]) * rows["a"]) for w in W]
    target = Target(CovariateEncoder(W).transform([[1.5, 0, 0]])[0])
    error = fitted(summaries, W, GRID).predict(target).values() - 1.1 * POINTS["a"]
    assert np.mean(error**2) < 0.02


def test_the_average_follows_the_targets_people():
    rng = np.random.default_rng(0)
    summaries = [site(rng, lambda rows: rows["a"], shift=s) for s in np.linspace(-1.5, 0, 10)]
    weights = (POINTS["a"] > 0.5).to_numpy(float)
    posterior = fitted(summaries, grid=GRID)
    found = posterior.predict(Target(np.zeros(0), weights)).average()
    assert abs(found.mean - np.average(POINTS["a"], weights=weights)) < 0.15
    described = Target(np.zeros(0), means=weights @ GRID.columns / weights.sum())
    assert_allclose(posterior.predict(described).average().interval(), found.interval())


def test_units_and_the_order_of_sites_change_nothing():
    rng, W = np.random.default_rng(0), np.random.default_rng(1).normal(size=(10, 2))
    rows = [pd.DataFrame(rng.normal(size=(60, 2)), columns=["a", "b"]) for _ in W]
    ys = [
        w[0] + own["a"].abs().to_numpy() + rng.normal(size=60)
        for w, own in zip(W, rows, strict=True)
    ]
    target = Target(np.array([0.5, 0.5]))
    plain = fitted(list(map(summarised, rows, ys, strict=True)), W, GRID).predict(target).function()
    other = fitted(
        [summarised(r, 1e6 * y + 5e6) for r, y in zip(rows, ys, strict=True)][::-1], W[::-1], GRID
    )
    assert_allclose(
        np.array(other.predict(target).function().interval()) / 1e6 - 5, plain.interval(), atol=1e-6
    )


def test_a_site_without_a_covariate_does_not_credit_its_effect_to_another():
    rng = np.random.default_rng(0)

    def draw(size):
        a = rng.normal(size=size)
        return pd.DataFrame({"a": a, "b": 0.8 * a + 0.6 * rng.normal(size=size)})

    points = draw(1000)
    basis, summaries = Basis(points), []
    for number in range(20):
        y = (rows := draw(300))["b"].to_numpy() + rng.normal(size=300)
        moments = site_moments(*basis.at_site(rows.assign(b=np.nan) if number > 3 else rows), y)
        summaries.append(Summary(y.mean(), y.var() / 300, 300, moments))
    values = fitted(summaries, grid=basis.on_grid(points, np.ones(1000))).predict(NOWHERE).values()
    assert np.mean((values - points["b"]) ** 2) < 0.02


def test_the_sites_models_carry_what_the_basis_cannot():
    def ripple(rows):
        return np.sign(np.sin(4 * rows["a"] * rows["b"]))

    rng, truth = np.random.default_rng(0), ripple(POINTS).to_numpy()
    summaries = [site(rng, ripple) for _ in range(20)]

    def error(values):
        own = [replace(s, values=values + rng.normal(size=len(truth))) for s in summaries]
        return np.var(fitted(own, grid=GRID).predict(NOWHERE).values() - truth)

    alone = np.var(fitted(summaries, grid=GRID).predict(NOWHERE).values() - truth)
    assert error(truth) < 0.2 * alone
    assert error(0) < 1.02 * alone  # mere noise gets no weight


def test_shrunk_values_count_only_where_moments_are_scarce():
    rng, truth = np.random.default_rng(0), POINTS["a"].to_numpy()
    shrunk = [Summary(0.0, 0.01, 100, values=0.3 * truth)] * 20

    def slope(summaries):
        return np.polyfit(truth, fitted(summaries, grid=GRID).predict(NOWHERE).values(), 1)[0]

    assert_allclose(slope(shrunk), 0.3)
    assert slope(shrunk + [site(rng, lambda rows: rows["a"]) for _ in range(10)]) > 0.9


def test_a_large_pilot_decides_the_targets_average_and_slope():
    rng = np.random.default_rng(0)
    own = rng.normal(size=(20, 2))
    before = fitted([site(rng, lambda r, u=u: u[0] + u[1] * r["a"]) for u in own], grid=GRID)
    predictive = before.predict(NOWHERE)
    after = predictive.given(site(rng, lambda rows: 1 - rows["a"], size=5000))
    assert np.mean((after.values() - (1 - POINTS["a"])) ** 2) < 0.005
    assert after.average().variance < 0.01 * predictive.average().variance
    assert_allclose(before.site_effects().mean, own[:, 0], atol=0.45)


def test_a_mixtures_quantiles_invert_its_tail():
    mixture = Mixture(np.array([0.9, 0.1]), np.array([0.0, 30]), np.array([1e-4, 100]))
    for level in (0.01, 0.5, 0.95):
        assert_allclose(mixture.above(mixture.quantile(level)), 1 - level)


def test_whole_weights_act_as_repeated_rows():
    rows, times = POINTS[:40], np.arange(40) % 3 + 1
    columns, values = BASIS.at_site(rows)
    weighted = site_moments(columns, values, rows["a"] ** 3, times, design_effect=2)
    repeated = site_moments(columns, values.repeat(times, 0), rows["a"].repeat(times) ** 3)
    for name in ("means", "covariance", "cross", "variance"):
        assert_allclose(getattr(weighted, name), getattr(repeated, name), atol=1e-12)
    assert_allclose(weighted.size, times.sum() ** 2 / (times**2).sum() / 2)


def test_the_basis_is_bounded():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 500))).add_prefix("x")
    assert (len(Basis(wide)), len(Basis(wide, sites=5000))) == (120, 63)


def test_cell_means_of_a_yes_no_covariate_get_no_curves():
    assert Basis(pd.DataFrame({"female": [0, 0, 0.2, 0.6, 1, 1]})).names == ["female"]


def test_sites_at_high_risk_count_towards_the_slope_although_they_are_noisier():
    rng, summaries = np.random.default_rng(0), []
    for risk in np.tile([0.01, 0.03, 0.2], 10):
        rows = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
        events = rng.random(400) < risk * (1 + 0.8 * np.tanh(rows["a"]))
        summaries.append(replace(summarised(rows, events.to_numpy(float)), bounds=(0, 1)))
    values = fitted(summaries, grid=GRID).predict(NOWHERE).slopes(GRID.columns).mean
    assert_allclose(np.polyfit(np.tanh(POINTS["a"]), values, 1)[0], 0.8 * 0.08, rtol=0.25)
