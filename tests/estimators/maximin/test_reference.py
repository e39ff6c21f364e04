"""Each stage against MaximinInfer 2.0.0, given that package's conventions and constants."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from metahunt import Maximin
from metahunt.estimators.maximin import resampling
from metahunt.estimators.maximin.directions import Dual, site_directions
from metahunt.estimators.maximin.effects import debias
from metahunt.estimators.maximin.gamma import estimate_gamma
from metahunt.estimators.maximin.summaries import summarise_site
from metahunt.estimators.maximin.target import known_target, target_from_rows
from metahunt.estimators.simplex import minimise_on_simplex

REFERENCE = Path(__file__).parents[2] / "reference" / "maximin"
EIGENVALUE_FLOOR = 0.001
CASES = [
    (name, block) for name in ("lowdim", "highdim") for block in ("known_cov", "estimated_cov")
]


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X - X.mean(axis=0)])


def their_site(X, y, coef):
    """Their intercept is one more coefficient, and their lasso has not quite converged."""
    X, coef = with_ones(X), np.array(coef)
    residuals = y - X @ coef
    freedom = max(0.7 * len(y), len(y) - np.sum(np.abs(coef) > 1e-4))
    site = summarise_site(X, y, "lasso", fit_intercept=False, penalty=1.0)
    score = X.T @ residuals / len(y)
    return replace(site, coef=coef, score=score, noise_variance=residuals @ residuals / freedom)


def their_directions(sites, loadings, slacks):
    if slacks is None:
        return np.array([site_directions(site, loadings) for site in sites])
    directions = []
    for site, row in zip(sites, slacks, strict=True):
        dual = Dual(site.covariance, exact=np.zeros(len(site.coef) + 1, bool))
        for loading, slack in zip(loadings, row, strict=True):
            dual.aim_at(loading)
            dual.solve(slack, np.inf, precision=1e-10)
            directions.append(dual.direction())
    return np.reshape(directions, (len(sites), len(loadings), -1))


def their_weights(gammas, delta):
    ridge = delta * np.eye(gammas.shape[-1])
    return minimise_on_simplex(resampling.positive_part(gammas, EIGENVALUE_FLOOR) + ridge)


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def case(request):
    name, block = request.param

    def read(file):
        return np.loadtxt(REFERENCE / name / f"{file}.csv", delimiter=",", skiprows=1)

    answers = json.loads((REFERENCE / name / "expected.json").read_text())
    expected = answers[block]
    tables = [read(f"site{number + 1}") for number in range(answers["L"])]
    Xs, ys = [table[:, 1:] for table in tables], [table[:, 0] for table in tables]
    sites = list(map(their_site, Xs, ys, expected["lasso_coef"], strict=True))
    coefs = np.array(expected["lasso_coef"])
    if block == "known_cov":
        given = {"target_covariance": read("target_cov")}
        target = known_target(block_diag(1, read("target_cov")), None, answers["p"] + 1)
    else:
        given = {"target": read("target")}
        target = target_from_rows(with_ones(read("target")), coefs, centre=False)
    directions = their_directions(sites, coefs @ target.covariance, expected.get("mu_Gamma"))
    gamma, covariance = estimate_gamma(sites, [], target, directions)
    padded = np.pad(read("loadings"), ((0, 0), (1, 0)))
    directions = their_directions(sites, padded, expected.get("mu_loading"))
    return SimpleNamespace(
        Xs=Xs,
        ys=ys,
        given=given,
        loadings=read("loadings"),
        answers=answers,
        expected=expected,
        gamma=gamma,
        inflated=resampling.inflate(covariance, answers["tau"], min(answers["n"]), 1.0),
        effects=debias(sites, [], padded, directions),
    )


def test_lasso_and_noise_variance(case):
    for number, (X, y) in enumerate(zip(case.Xs, case.ys, strict=True)):
        site = summarise_site(X, y, "lasso", penalty=case.answers["lasso_lambda"])
        assert_allclose(site.coef, case.expected["lasso_coef"][number][1:], atol=1.5e-3)
        assert_allclose(site.noise_variance, case.expected["sigma2"][number], rtol=0.02)


def test_debiased_site_estimates(case):
    errors = np.sqrt(np.diagonal(case.effects.covariance, axis1=1, axis2=2))
    assert_allclose(case.effects.estimates.T, case.expected["site_estimate"], atol=1e-8)
    assert_allclose(errors.T, case.expected["site_se"], atol=1e-8)


def test_gamma_and_its_covariance(case):
    assert_allclose(case.gamma, case.expected["Gamma"], atol=1e-8)
    assert_allclose(case.inflated, case.expected["V_inflated"], atol=1e-8)


def test_weights_reward_and_estimate(case):
    for expected in case.expected["by_delta"]:
        weights = resampling.maximin_weights(case.gamma, expected["delta"])
        assert_allclose(weights, expected["weights"], atol=1e-6)
        assert_allclose(resampling.reward(case.gamma, weights), expected["reward"], atol=1e-6)
        assert_allclose(case.effects.estimates @ weights, expected["estimate"], atol=1e-6)


def test_interval_ends_and_instability_agree_on_average(case):
    draws = [resampling.draw_gammas(case.gamma, case.inflated, 500, seed) for seed in range(20)]
    for expected in case.expected["by_delta"]:
        delta = expected["delta"]
        ends = np.array([case.effects.interval(their_weights(d, delta), 0.05) for d in draws])
        found = {
            "ci_lower": ends[:, 0],
            "ci_upper": ends[:, 1],
            "instability": np.array(
                [resampling.instability(case.gamma, d, delta, 1) for d in draws]
            ),
        }
        for name, values in found.items():
            spread = np.hypot(values.std(axis=0), expected[f"{name}_sd"])
            gap = np.abs(values.mean(axis=0) - expected[f"{name}_mean"])
            assert (gap < spread + 1e-7).all(), name


def test_the_defaults_land_close_to_the_package(case):
    fit = Maximin().fit(case.Xs, case.ys, **case.given)
    expected = case.expected["by_delta"][0]
    assert_allclose(fit.weights_, expected["weights"], atol=0.1)
    errors = np.max(case.expected["site_se"], axis=0)
    assert (np.abs(fit.estimate(case.loadings) - expected["estimate"]) < errors).all()
