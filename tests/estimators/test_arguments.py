"""An argument works or is refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from metahunt import (
    FunctionalMaximin,
    InputError,
    Maximin,
    MetaHunt,
    MetaHuntWarning,
    MetaRegression,
    SurvMaximin,
    elbow_curve,
)
from metahunt.estimators.hunt.weight_models import KernelDirichlet
from metahunt.estimators.maximin.summaries import summarise_site

pytestmark = pytest.mark.filterwarnings("ignore:Target rows")
RNG = np.random.default_rng(0)
W = pd.DataFrame({"shift": RNG.normal(size=24), "b": RNG.normal(size=24), "kind": ["x", "y"] * 12})
F = np.outer(W["shift"], range(5)) + RNG.normal(size=(24, 5))
SIZES, VIEWS = RNG.integers(5, 900, 24), RNG.normal(size=(24, 24))
XS = list(RNG.normal(size=(6, 120, 3)))
YS = [X[:, 0] + RNG.normal() * X[:, 1] + RNG.normal(size=120) for X in XS]


def hunt(**settings):
    return MetaHunt(**settings).fit(W, F)


def relative():
    return hunt().calibrate_relative("shift", VIEWS)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: hunt().predict_interval(W, sample_sizes=50), "Give those to fit too"),
        (lambda: hunt().calibrate(W, F, SIZES), "Give those to fit too"),
        (lambda: hunt().calibrate_relative("shfit", VIEWS), "Did you mean 'shift'"),
        (lambda: hunt().calibrate_relative("kind", VIEWS), "no numeric column 'kind'"),
        (lambda: hunt().calibrate_relative("shift", VIEWS[:, :1]), "24 × 24"),
        (lambda: relative().predict_interval(W, method="jackknife+"), "only with method='cross'"),
        (lambda: relative().calibrate(W, F).predict_interval(W), "only with method='cross'"),
        (lambda: hunt().predict_interval(W, simultaneous="no"), "True or False"),
        (lambda: hunt().predict_interval(W, "0.05"), "between 0 and 1"),
        (lambda: hunt().score(W, F[:, :1]), "5 grid points"),
        (lambda: hunt().score(W, F, -SIZES), "sample_weight"),
        (lambda: hunt(n_folds=2.5), "n_folds"),
        (lambda: hunt(random_state="seed"), "random_state"),
        (lambda: hunt(position="place"), "no column 'place'"),
        (lambda: hunt(denoise=[]), "denoise must be"),
        (lambda: hunt(denoise=(0.5, -1)), "radius"),
        (lambda: hunt(weight_model=KernelDirichlet), "weight_model must be"),
        (lambda: hunt(weight_model=LogisticRegression()), "weight_model must be"),
        (lambda: KernelDirichlet(length=0), "length"),
        (lambda: elbow_curve(F, denoise="cv"), "one denoising"),
        (lambda: FunctionalMaximin("no").fit(F), "centre"),
        (lambda: MetaRegression().fit(W, F[:, 0], SIZES).predict_interval(W, 0.1, -1), "from 0 up"),
        (lambda: Maximin(fit_intercept="no").fit(XS, YS), "fit_intercept"),
        (lambda: Maximin().fit(XS, YS, individuals=[[None, *range(119)]] * 6), "one label"),
        (
            lambda: Maximin(method="lasso").fit_summaries([summarise_site(XS[0], YS[0])]),
            "summarised with method='ols'",
        ),
    ],
)
def test_an_argument_that_cannot_work_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_second_relative_covariate_adds_to_the_first():
    both = relative().calibrate_relative("b", VIEWS.T).held_out_predictions()
    for one in (relative(), hunt().calibrate_relative("b", VIEWS.T)):
        assert not np.allclose(both, one.held_out_predictions())


def test_sizes_reach_the_last_step_of_a_pipeline():
    def predicted(regressor):
        return MetaHunt(2, False, regressor).fit(W, F, None, SIZES).predict(W)

    np.testing.assert_allclose(predicted(make_pipeline(Ridge())), predicted(Ridge()))
    with pytest.warns(MetaHuntWarning, match="takes no sample_weight"):
        predicted(KNeighborsRegressor())


def test_a_setting_that_had_to_give_way_is_announced():
    with pytest.warns(MetaHuntWarning, match="so the fit has none"):
        assert hunt(denoise=(9, 0.001)).denoise_ is None
    with pytest.warns(MetaHuntWarning, match="span 5 bases"):
        hunt(n_bases=8, denoise="cv", weight_model="log_ratio")


def test_grid_search_scores_maximin_at_the_worst_held_out_site():
    search = GridSearchCV(Maximin(), {"delta": [0, 5]}, cv=2, error_score="raise")
    search.fit(XS, YS, target=XS[0])
    fit = Maximin(5).fit(XS[3:], YS[3:], XS[0])
    explained = [y.var() - (y - X @ fit.coef_).var() for X, y in zip(XS[:3], YS[:3], strict=True)]
    assert search.cv_results_["split0_test_score"][1] == pytest.approx(min(explained))


def test_grid_search_scores_survival_at_the_worst_held_out_site():
    pytest.importorskip("sksurv")
    ys = [(np.exp(-y), np.ones(120)) for y in YS[:4]]
    search = GridSearchCV(SurvMaximin(), {"delta": [0.5]}, cv=2, error_score="raise")
    search.fit(XS[:4], ys, target=XS[0])
    fit = SurvMaximin(0.5).fit(XS[2:4], ys[2:], XS[0])
    worst = min(fit.score(XS[site], ys[site]) for site in (0, 1))
    assert search.cv_results_["split0_test_score"][0] == pytest.approx(worst)
