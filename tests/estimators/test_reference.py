"""Agreement with the R packages MetaHunt and metafor, at the tolerances of tests/reference."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from metahunt import MetaHunt, MetaRegression, MinimaxRegret, elbow_curve

pytestmark = pytest.mark.filterwarnings("ignore:Target rows")


def reference(name):
    content = json.loads((Path(__file__).parents[1] / "reference" / f"{name}.json").read_text())
    given = {k: np.array(v) if isinstance(v, list) else v for k, v in content["input"].items()}
    return given, content["expected"]


@pytest.fixture(params=["metahunt_denoised", "metahunt_weighted_grid"])
def case(request):
    return reference(request.param)


def published(given, sites=slice(None)):
    model = MetaHunt(n_bases=given["n_bases"], denoise=given["denoise"], weight_model="dirichlet")
    W, F = given["site_covariates"][sites], given["functions"][sites]
    return model.fit(W, F, given["grid_weights"])


def test_bases_and_weights(case):
    given, expected = case
    model = published(given)
    assert model.kept_sites_.tolist() == expected["kept_sites"]
    assert model.basis_sites_.tolist() == expected["selected_sites"]
    assert_allclose(model.bases_, expected["bases"], rtol=0, atol=1e-8)
    assert_allclose(model.weights_, expected["weights"], rtol=0, atol=1e-6)


def test_dirichlet_regression(case):
    given, expected = case
    model = published(given)
    assert model.weight_model_.log_likelihood >= expected["dirichlet_log_likelihood"] - 1e-6
    assert_allclose(model.coef_, expected["dirichlet_coefficients"], rtol=0, atol=1e-3)
    assert_allclose(model.predict(given["target_covariates"]), expected["prediction"], atol=1e-3)


def test_elbow(case):
    given, expected = case
    curve = elbow_curve(
        given["functions"],
        expected["elbow_n_bases"],
        grid_weights=given["grid_weights"],
        denoise=given["denoise"],
    )
    assert_allclose(curve["error"], np.array(expected["elbow_error"], float), rtol=0, atol=1e-6)


@pytest.mark.parametrize("functional, key", [(None, "split_pointwise"), ("mean", "split_mean")])
def test_split_conformal(case, functional, key):
    given, expected = case
    held = given["calibration_sites"]
    model = published(given, np.delete(np.arange(len(given["functions"])), held))
    model.calibrate(given["site_covariates"][held], given["functions"][held])
    lower, upper = model.predict_interval(
        given["target_covariates"], given["alpha"], functional=functional
    )
    assert_allclose((lower + upper) / 2, expected[key]["prediction"], rtol=0, atol=1e-3)
    assert_allclose((upper - lower)[0] / 2, expected[key]["half_width"], rtol=0, atol=1e-3)


def test_minimax_regret(case):
    given, expected = case
    fit = MinimaxRegret().fit(given["functions"], given["grid_weights"])
    theirs = np.array(expected["minimax_regret_prediction"])
    assert_allclose(fit.predict(), theirs, rtol=0, atol=1e-3)

    def regret(function):
        return ((given["functions"] - function) ** 2 @ given["grid_weights"]).max()

    # R's solver stops short of the optimum, which is all of the difference.
    assert regret(fit.predict()) <= regret(theirs)


@pytest.mark.parametrize("method, tolerance", [("FE", 1e-8), ("DL", 1e-8), ("REML", 1e-4)])
def test_meta_regression(method, tolerance):
    given, expected = reference("meta_regression")
    fit = MetaRegression(method).fit(
        given["site_covariates"], given["estimates"], given["variances"]
    )
    targets, table = given["target_covariates"], fit.to_frame()
    ours = {
        "coefficients": table["coefficient"],
        "standard_errors": table["standard_error"],
        "tau2": fit.tau2_,
        "prediction": fit.predict(targets),
    }
    ours["ci_lower"], ours["ci_upper"] = fit.confidence_interval(targets)
    ours["pi_lower"], ours["pi_upper"] = fit.predict_interval(targets)
    for key, value in expected[method].items():
        assert_allclose(ours[key], value, rtol=0, atol=tolerance, err_msg=key)
