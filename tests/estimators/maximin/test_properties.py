"""What the estimator recovers, how often it covers, and what leaves it unchanged."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Lasso, LassoCV

from metahunt import Maximin
from metahunt.estimators.maximin.lasso import cross_validated_penalty
from metahunt.estimators.maximin.resampling import maximin_weights, reward
from metahunt.estimators.maximin.summaries import SiteSummary, summarise_site
from metahunt.estimators.maximin.target import pairs


def answers(fit, loadings=None):
    loadings = np.eye(fit.n_features_in_)[:3] if loadings is None else loadings
    return fit.to_frame(loadings)[["estimate", "lower", "upper"]].to_numpy()


def true_coef(coefs, covariance):
    return maximin_weights(coefs @ covariance @ coefs.T, 0) @ coefs


def test_large_samples_recover_the_effect_for_each_kind_of_target(simulate):
    Xs, ys, coefs, covariance = simulate(0, rows=40_000)
    spread = np.array([1, 0.2, 3, 1, 1, 1])
    rows = np.random.default_rng(0).standard_normal((40_000, 6)) * spread
    shifted = true_coef(coefs, np.diag(spread**2))
    assert np.abs(shifted - true_coef(coefs, covariance)).max() > 0.1
    assert_allclose(Maximin().fit(Xs, ys).coef_, true_coef(coefs, covariance), atol=0.03)
    assert_allclose(Maximin().fit(Xs, ys, target=rows).coef_, shifted, atol=0.03)
    known = Maximin().fit(Xs, ys, target_covariance=np.diag(spread**2))
    assert_allclose(known.coef_, shifted, atol=0.03)


@pytest.mark.parametrize(("rows", "size", "repeats"), [(100, 6, 200), (120, 80, 60), (80, 120, 60)])
def test_intervals_cover_under_covariate_shift(simulate, rows, size, repeats):
    covered = []
    for seed in range(repeats):
        Xs, ys, coefs, _ = simulate(seed, rows, size)
        target = np.random.default_rng([seed, 1]).standard_normal((200, size))
        lower, upper = Maximin().fit(Xs, ys, target).confidence_interval(np.eye(size)[:5])
        truth = true_coef(coefs, np.eye(size))[:5]
        covered.append((lower <= truth) & (truth <= upper))
    assert np.mean(covered, axis=0).min() >= 0.93


def test_debiasing_gives_each_site_nominal_intervals(simulate):
    covered, shrunk, debiased = [], [], []
    for seed in range(40):
        Xs, ys, coefs, _ = simulate(seed, 150, 100)
        fit = Maximin().fit(Xs, ys)
        frame, truth = fit.site_frame(np.eye(100)[:5]), coefs[:, :5].ravel()
        covered.append((frame.lower <= truth) & (truth <= frame.upper))
        shrunk.append(fit.site_coef_[:, :5].ravel() - truth)
        debiased.append(frame.estimate - truth)
    assert 0.91 < np.mean(covered) < 0.98
    assert np.abs(np.mean(debiased, axis=0)).mean() < np.abs(np.mean(shrunk, axis=0)).mean() / 3


@pytest.mark.parametrize("kind", ["none", "rows", "known", "same individuals"])
def test_gamma_is_unbiased_with_the_stated_covariance(kind):
    generator = np.random.default_rng(3)
    coefs = np.pad([[1.0, 0.5], [0.2, -1.0]], ((0, 0), (0, 13)))
    stacked, stated = [], []
    for _ in range(600):
        Xs, errors = generator.standard_normal((2, 120, 15)), generator.standard_normal((2, 120))
        given = {
            "rows": {"target": generator.standard_normal((150, 15))},
            "known": {"target_covariance": np.eye(15)},
            "same individuals": {"individuals": [range(120)] * 2},
        }.get(kind, {})
        if kind == "same individuals":
            Xs[1], errors[1] = Xs[0], 0.8 * errors[0] + 0.6 * errors[1]
        fit = Maximin(n_draws=10).fit(Xs, np.einsum("lij,lj->li", Xs, coefs) + errors, **given)
        stacked.append(fit.gamma_[pairs(2)])
        stated.append(fit.gamma_covariance_)
    assert_allclose(np.mean(stacked, axis=0), (coefs @ coefs.T)[pairs(2)], atol=0.04)
    spread = np.cov(np.transpose(stacked))
    assert_allclose(np.mean(stated, axis=0), spread, atol=0.25 * spread.max())


def test_shared_individuals_need_and_get_wider_intervals():
    generator = np.random.default_rng(0)
    coefs = np.column_stack([np.full(4, 0.5), 2 * np.eye(4)])
    plain, linked = [], []
    for _ in range(200):
        X, common = generator.standard_normal((300, 5)), generator.standard_normal(300)
        kept = [generator.permutation(300)[:280] for _ in coefs]
        Xs = [X[rows] for rows in kept]
        ys = [
            X[rows] @ coef + common[rows] + 0.3 * generator.standard_normal(280)
            for rows, coef in zip(kept, coefs, strict=True)
        ]
        for found, individuals in ((plain, None), (linked, kept)):
            fit = Maximin(n_draws=50).fit(Xs, ys, individuals=individuals)
            lower, upper = fit.confidence_interval("x0")
            found.append(lower <= 0.5 <= upper)
    assert np.mean(plain) < 0.88
    assert np.mean(linked) >= 0.94


def test_disjoint_individuals_change_nothing(sites):
    ids = np.arange(3 * len(sites[1][0])).reshape(3, -1)
    assert_array_equal(
        answers(Maximin().fit(*sites, individuals=ids)), answers(Maximin().fit(*sites))
    )


@pytest.mark.parametrize("delta", [0, "auto"])
@pytest.mark.parametrize("factor", [1e-6, -1, 1e6])
def test_the_outcomes_units_and_origin_do_not_matter(sites, factor, delta):
    Xs, ys = sites
    fit = Maximin(delta).fit(Xs, ys)
    moved = Maximin(delta).fit(Xs, [factor * (y + 50 * site) for site, y in enumerate(ys)])
    assert_allclose(moved.weights_, fit.weights_, atol=1e-7)
    assert_allclose(np.sort(answers(moved) / factor), np.sort(answers(fit)), atol=1e-6)
    assert moved.instability() == pytest.approx(fit.instability())


def test_the_covariates_units_and_origin_do_not_matter(sites):
    Xs, ys = sites
    units = np.geomspace(1e-4, 1e4, Xs[0].shape[1])
    fit = Maximin().fit(Xs, ys, Xs[0])
    moved = Maximin().fit([(X + 7) * units for X in Xs], ys, (Xs[0] - 3) * units)
    assert_allclose(answers(moved, np.diag(units)[:3]), answers(fit), atol=1e-6)
    assert_allclose(moved.predict((Xs[1] + 7) * units), fit.predict(Xs[1]), atol=1e-6)


def test_the_order_of_sites_and_rows_does_not_matter(sites):
    Xs, ys = sites
    order = np.random.default_rng(0).permutation(len(ys[0]))
    shuffled = Maximin().fit([X[order] for X in Xs[::-1]], [y[order] for y in ys[::-1]])
    assert_allclose(answers(shuffled), answers(Maximin().fit(Xs, ys)), atol=1e-6)


def test_summaries_through_json_give_exactly_the_result_from_rows(sites):
    Xs, ys = sites
    sent = [json.dumps(summarise_site(X, y).to_dict()) for X, y in zip(Xs, ys, strict=True)]
    summaries = [SiteSummary.from_dict(json.loads(text)) for text in sent]
    for target in (None, Xs[0] * 2):
        federated = Maximin().fit_summaries(summaries, target)
        assert_array_equal(answers(federated), answers(Maximin().fit(Xs, ys, target)))


def test_the_seed_moves_only_the_interval(sites):
    first, again, other = (answers(Maximin(random_state=s).fit(*sites)) for s in (0, 0, 1))
    assert_array_equal(first, again)
    assert_array_equal(first[:, 0], other[:, 0])
    assert (first != other).any()


def test_a_p_value_is_the_level_at_which_the_interval_reaches_zero(simulate):
    fit = Maximin().fit(*simulate(0)[:2])
    lower, _ = fit.confidence_interval("x0", alpha=fit.p_values("x0"))
    assert lower == pytest.approx(0, abs=1e-9)
    assert fit.p_values("x1") == 1


def test_auto_adds_a_ridge_only_for_unstable_weights(simulate):
    alike = simulate(0, 1000, leading=np.array([[1.0, 0.5], [1.0, 0.52], [1.02, 0.5]]))[:2]
    plain, auto = Maximin().fit(*alike), Maximin("auto").fit(*alike)
    assert auto.delta_ > 0
    assert auto.instability() < 0.5 < plain.instability()
    assert reward(plain.gamma_, auto.weights_) > 0.95 * plain.reward_
    opposed = simulate(0, 1000, leading=np.array([[1.0, 1.0], [1.0, -1.0]]))[:2]
    assert Maximin("auto").fit(*opposed).delta_ == 0


def test_one_site_gives_the_textbook_interval(simulate):
    (X, *_), (y, *_), _, _ = simulate(0)
    design = np.column_stack([X, np.ones(len(y))])
    coef, (rss,), *_ = np.linalg.lstsq(design, y)
    margin = 1.959964 * np.sqrt(rss / (len(y) - 7) * np.diag(np.linalg.inv(design.T @ design)))
    fit = Maximin().fit([X], [y])
    assert_allclose(
        fit.confidence_interval(), [(coef - margin)[:6], (coef + margin)[:6]], atol=1e-7
    )
    assert_allclose(fit.predict(X), design @ coef)


def test_pure_noise_gives_no_discovery(simulate):
    Xs, ys, _, _ = simulate(0, 60, 40, leading=np.zeros((3, 1)))
    frame = Maximin().fit(Xs, ys).to_frame()
    assert np.isfinite(frame.to_numpy()).all()
    assert frame.q_value.min() > 0.1


def test_the_lasso_and_its_tuning_match_scikit_learn(simulate):
    (X, *_), (y, *_), _, _ = simulate(2, 100, 60)
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), y - y.mean()
    order = np.argsort(y)
    folds = [(np.delete(order, np.s_[k::10]), order[k::10]) for k in range(10)]
    path = np.abs(X.T @ y).max() / 100 * np.geomspace(1, 1e-4, 100)[:45]
    theirs = LassoCV(alphas=path, cv=folds).fit(X, y).alpha_
    assert cross_validated_penalty(X, y, X.T @ X / 100, True) == pytest.approx(theirs)
    assert_allclose(summarise_site(X, y).coef, Lasso(theirs, tol=1e-12).fit(X, y).coef_, atol=1e-7)
