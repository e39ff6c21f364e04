import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVR

from metahunt import InputError, MetaHunt, MetaHuntWarning, share_evidence
from metahunt.estimators.hunt.weight_models import WEIGHT_MODELS
from metahunt.replication.hunt.regimes import REGIMES, Regime, simulate

pytestmark = pytest.mark.filterwarnings("ignore:Target rows", "ignore:The Dirichlet")
SOURCES, TARGETS = simulate(Regime(sites=40, covariates=3), 50, seed=0)
W, F, SIZES, NEW = SOURCES.covariates, SOURCES.observed, SOURCES.sizes, TARGETS.covariates


def error(model, targets=TARGETS):
    return np.mean((model.predict(targets.covariates) - targets.expected) ** 2)


@pytest.mark.parametrize("denoise", [False, "shrink"])
@pytest.mark.parametrize("count", [2, 3, 5])
def test_pure_sites_without_noise_give_the_bases_exactly(count, denoise):
    rng = np.random.default_rng(count)
    bases = rng.normal(size=(count, 30))
    weights = rng.permutation(np.vstack([np.eye(count), rng.dirichlet(np.ones(count), 25)]))
    model = MetaHunt(count, denoise).fit(None, weights @ bases, rng.random(30))
    order = weights[model.basis_sites_].argmax(axis=1)
    assert_allclose(model.bases_, bases[order], atol=1e-9)
    assert_allclose(model.weights_, weights[:, order], atol=1e-7)


@pytest.mark.parametrize("choice", [*WEIGHT_MODELS, RandomForestRegressor(30), SVR()], ids=str)
def test_every_weight_model_stays_on_the_simplex_and_beats_the_mean(choice):
    model = MetaHunt(4, weight_model=choice).fit(W, F, sample_sizes=SIZES)
    weights = model.predict_weights(NEW)
    assert weights.min() >= 0
    assert_allclose(weights.sum(axis=1), 1)
    assert error(model) < np.mean((F.mean(axis=0) - TARGETS.expected) ** 2)


def test_the_default_has_well_under_the_tuned_published_error():
    errors = []
    for seed in range(8):
        sources, targets = simulate(REGIMES["baseline"], 50, seed)
        data = sources.covariates, sources.observed
        default = MetaHunt().fit(*data, sample_sizes=sources.sizes)
        published = MetaHunt(denoise="cv", weight_model="dirichlet").fit(*data)
        errors.append([error(default, targets), error(published, targets)])
    ours, theirs = np.mean(errors, axis=0)
    assert ours < 0.8 * theirs  # the simulation study measures the ratio


def test_useless_covariates_cost_little():
    ours, plain = 0, 0
    for seed in range(10):
        sources, targets = simulate(REGIMES["absent effects"], 50, seed)
        model = MetaHunt().fit(sources.covariates, sources.observed, sample_sizes=sources.sizes)
        ours += np.mean((model.predict(targets.covariates) - targets.true) ** 2)
        plain += np.mean((sources.observed.mean(axis=0) - targets.true) ** 2)
    assert ours < 1.02 * plain


def test_units_origins_and_order_change_nothing():
    def answers(W, F, sizes, new):
        model = MetaHunt().fit(W, F, sample_sizes=sizes)
        return np.array([model.predict(new), *model.predict_interval(new)])

    order, units = np.random.default_rng(0).permutation(len(F)), np.array([1e-4, 7, 1e5])
    changed = answers(
        (W * units + 3)[order], (F * 1e-5 + 1)[order], 10 * SIZES[order], NEW * units + 3
    )
    assert_allclose((changed - 1) * 1e5, answers(W, F, SIZES, NEW), atol=1e-6)


def test_tuning_does_not_depend_on_the_order_of_sites():
    model = MetaHunt([2, 3, 4], "cv", "dirichlet")
    forward = clone(model).fit(W, F).cv_results_["cv_error"]
    assert_allclose(model.fit(W[::-1], F[::-1]).cv_results_["cv_error"], forward, rtol=1e-4)


def test_cross_validation_finds_the_number_of_bases():
    sources, _ = simulate(Regime(sites=120, bases=3, strength=2.5, noise=0.02), 1, seed=1)
    model = MetaHunt([1, 2, 3], False, "dirichlet").fit(sources.covariates, sources.observed)
    assert model.n_bases_ == 3


def test_one_basis_is_the_centre_of_the_sites():
    assert_allclose(MetaHunt(1).fit(W, F).predict(NEW[:1])[0], F.mean(axis=0))


def test_a_tiny_wild_site_barely_matters():
    wild = np.vstack([F, F[0] + 8])
    model = MetaHunt().fit(np.vstack([W, W[0]]), wild, sample_sizes=[*SIZES, 0.3])
    clean = MetaHunt().fit(W, F, sample_sizes=SIZES)
    assert error(model) < 1.5 * error(clean)
    assert (
        np.ptp(model.predict_interval(NEW), axis=0).mean()
        < 1.5 * np.ptp(clean.predict_interval(NEW), axis=0).mean()
    )


def test_hypotheses_learn_from_each_other_which_covariates_matter():
    alone, together = 0, 0
    for seed in range(3):
        rng = np.random.default_rng(seed)
        covariates = rng.normal(size=(130, 5))
        truths = [rng.choice([-0.6, 0.6]) * covariates[:, :1] for _ in range(10)]
        models = [
            MetaHunt().fit(covariates[:30], t[:30] + rng.normal(size=(30, 1))) for t in truths
        ]

        def total(models=models, truths=truths, new=covariates[30:]):
            return sum(
                np.mean((m.predict(new) - t[30:]) ** 2) for m, t in zip(models, truths, strict=True)
            )

        alone += total()
        share_evidence(models)
        together += total()
    assert together < 0.85 * alone


@pytest.mark.parametrize("sites", [2, 3, 7])
@pytest.mark.parametrize(
    "functions", [F, F[:, :1], np.zeros_like(F), F[[0] * 40], F[[0, 1] * 20]], ids=range(5)
)
@pytest.mark.parametrize("settings", [{}, {"denoise": "cv", "weight_model": "dirichlet"}])
def test_degenerate_input_still_gets_an_answer(sites, functions, settings):
    frame = pd.DataFrame(
        {"a": W[:, 0], "twin": 2 * W[:, 0], "flat": 1.0, "kind": list("xyzw") * 10}
    )
    model = MetaHunt(**settings).fit(frame[:sites], functions[:sites], sample_sizes=SIZES[:sites])
    assert np.isfinite(model.predict(frame)).all()
    assert np.isfinite(model.predict_interval(frame, alpha=0.5)).all()
    assert "'flat', 'twin'" in model.summary()


def test_columns_are_matched_by_name():
    frame = pd.DataFrame(W, columns=["a", "b", "c"])
    model = MetaHunt().fit(frame, F)
    assert_allclose(model.predict(frame[["c", "a", "b"]]), model.predict(frame))
    with pytest.raises(InputError, match="lack the covariate 'b'"):
        model.predict(frame[["a", "c"]])


def test_a_target_outside_the_sources_is_named():
    frame = pd.DataFrame({"size": W[:, 0], "kind": ["urban", "rural"] * 20})
    model = MetaHunt().fit(frame, F)
    targets = pd.DataFrame({"size": [0, 99, 0], "kind": ["urban", "urban", "island"]})
    with pytest.warns(MetaHuntWarning, match="'1', '2' lie outside .* 'size', 'kind'"):
        model.predict(targets)
    assert model.outside_sources(targets).sum(axis=1).tolist() == [0, 1, 1]


def test_a_dirichlet_fit_without_a_maximum_is_reported():
    with pytest.warns(MetaHuntWarning, match="no maximum"):
        model = MetaHunt([3, 4], False, "dirichlet").fit(np.eye(8), F[:8])
    assert model.cv_results_["unconverged_folds"].str.contains("1").all()


def test_exact_zeros_do_not_stop_the_dirichlet_fit():
    with warnings.catch_warnings(action="error"):
        model = MetaHunt(4, False, "dirichlet").fit(W, F)
    assert (model.weights_ == 0).sum() > 10
    assert model.converged_


def test_grid_search():
    search = GridSearchCV(MetaHunt(weight_model="log_ratio"), {"n_bases": [1, 4]}, cv=3).fit(W, F)
    assert search.best_params_ == {"n_bases": 4}


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: MetaHunt().fit(W[:5], F), "W has 5 rows but F has 40"),
        (
            lambda: MetaHunt().fit(W, F * [np.nan, *[1] * 49]),
            r"missing or infinite value at \[0, 0\]",
        ),
        (lambda: MetaHunt().fit(W * [1, np.nan, 1], F), "'w1' is missing"),
        (lambda: MetaHunt().fit(W, F, sample_sizes=-SIZES), "positive"),
        (lambda: MetaHunt().fit(W, F, np.ones(3)), "grid_weights must be 50"),
        (lambda: MetaHunt(weight_model="dirichlt").fit(W, F), "Did you mean 'dirichlet'"),
        (lambda: MetaHunt(30, (3, 0.01), "dirichlet").fit(W, F), "cannot supply 30 bases"),
        (lambda: MetaHunt().fit(None, np.zeros((10_001, 1))), "10,000 sites"),
        (lambda: MetaHunt().fit(W, F).predict_interval(NEW, alpha=95), "between 0 and 1"),
    ],
)
def test_bad_arguments_are_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()
