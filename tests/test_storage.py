import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, SplineTransformer

from metahunt import (
    InputError,
    Maximin,
    MetaHunt,
    SurvMaximin,
    load_model,
    save_model,
    share_evidence,
)
from metahunt.estimators.hunt.recipe import Recipe
from metahunt.estimators.hunt.weight_models import KernelDirichlet

pytestmark = pytest.mark.filterwarnings("error::metahunt.MetaHuntWarning", "ignore:The Dirichlet")
STORED = Path(__file__).parent / "stored"
RNG = np.random.default_rng(0)
W = pd.DataFrame({"x": RNG.normal(size=12), "code": pd.Categorical([1, 2, 30] * 4)})
F = np.outer(np.sin(2 * W.x) + (W.code == 2), range(4)) + RNG.normal(0, 0.3, (12, 4))
SIZES = RNG.integers(20, 200, 12)


def answers(model, targets):
    if isinstance(model, SurvMaximin):
        return {"predict": model.predict(targets)}
    if isinstance(model, Maximin):
        return {"predict": model.predict(targets), "table": model.to_frame().to_numpy()}
    found = {"predict": model.predict(targets), "held out": model.held_out_predictions()[:3]}
    for method in (None, "cross", "split", "jackknife+"):
        found[f"interval {method}"] = np.array(
            model.predict_interval(targets, 0.2, method=method, sample_sizes=60)
        )
    return found


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name in expected:
        assert_allclose(found[name], expected[name], rtol=1e-7, atol=1e-8, err_msg=name)


@pytest.fixture
def reloaded(tmp_path):
    def reload(model):
        save_model(model, tmp_path / "model")
        return load_model(tmp_path / "model")

    return reload


@pytest.mark.parametrize(
    "model",
    [
        MetaHunt(),
        MetaHunt(3),
        MetaHunt([2, 3], "cv", "log_ratio"),
        MetaHunt(2, (0.1, 0.3), "dirichlet"),
        MetaHunt(3, weight_model=KernelDirichlet(length=2.0)),
        MetaHunt(2, weight_model="softmax_network"),
        MetaHunt(3, weight_model=RandomForestRegressor(3)),
        MetaHunt(2, weight_model=make_pipeline(SplineTransformer(), Ridge())),
    ],
    ids=range(8),
)
def test_a_loaded_model_gives_the_same_answers_without_fitting(model, reloaded, monkeypatch):
    expected = answers(model.fit(W, F, np.arange(4), SIZES), W[:3])
    loaded = reloaded(model)
    monkeypatch.delattr(Recipe, "hull")
    loaded = reloaded(loaded)
    assert_same(answers(loaded, W[:3]), expected)
    assert (loaded.summary(), repr(loaded)) == (model.summary(), repr(model))
    assert loaded.to_frame().equals(model.to_frame())
    assert str(loaded.cv_results_) == str(model.cv_results_)


def test_an_integer_category_stays_a_category(reloaded):
    with pytest.warns(match="outside the sources' values of 'code'"):
        reloaded(MetaHunt().fit(W, F)).predict({"x": 0, "code": 15})


def test_calibration_and_shared_evidence_survive_and_can_follow_loading(reloaded):
    model, other = (MetaHunt().fit(W, f, None, SIZES) for f in (F, F**2))
    share_evidence([model.calibrate(W, F[::-1]), other])
    loaded = reloaded(model)
    assert_same(answers(loaded, W), answers(model, W))
    share_evidence([loaded, reloaded(other)])
    share_evidence([model, other])
    assert_same(answers(loaded, W), answers(model, W))
    model.calibrate_relative("x", np.subtract.outer(W.x.values, W.x.values))
    assert_allclose(reloaded(model).held_out_predictions(), model.held_out_predictions())


def test_maximin_models_round_trip(reloaded):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["a", "b"])
    ys = [X.a + np.sin(number * X.index) for number in (1, 2)]
    for model in (
        Maximin().fit([X, X], ys, individuals=[X.index] * 2),
        SurvMaximin().fit_coefficients([[1, 2], [2, -1]], X),
    ):
        assert_same(answers(reloaded(model), X[["b", "a"]]), answers(model, X))


@pytest.mark.parametrize("path", sorted(STORED.glob("*.npz")), ids=lambda path: path.stem)
def test_stored_files_give_the_values_of_the_release_that_saved_them(path):
    targets = pd.DataFrame({"x": [0.3, -1], "code": ["007", "NA"], "a": [1, 2], "b": [0, -1]})
    model = load_model(path)
    found = answers(model, targets if isinstance(model, MetaHunt) else targets[["a", "b"]])
    assert_same(found, json.loads((STORED / "model-values.json").read_text())[path.stem])


def test_a_file_names_no_module_of_ours(tmp_path):
    save_model(MetaHunt().fit(W, F), tmp_path / "model")
    with np.load(tmp_path / "model") as archive:
        assert b"metahunt." not in archive["model"].item()


def test_a_regressor_that_holds_other_code_is_refused(tmp_path):
    model = MetaHunt(2, weight_model=make_pipeline(FunctionTransformer(lambda x: x), Ridge()))
    with pytest.raises(InputError, match="cannot be saved without pickle"):
        save_model(model.fit(W, F), tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "part, old, new",
    [("header", "2", "3"), ("model", b'"hull", "f', b'"new", "f'), ("model", b'"folds"', b'"new"')],
)
def test_a_file_from_a_later_release_asks_for_an_upgrade(part, old, new, tmp_path):
    save_model(MetaHunt().fit(W[:3], F[:3]), path := tmp_path / "model.npz")
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez(path, **arrays | {part: arrays[part].item().replace(old, new)})
    with pytest.raises(InputError, match="Upgrade metahunt"):
        load_model(path)


def test_a_truncated_file_is_refused(tmp_path):
    save_model(MetaHunt().fit(W[:3], F[:3]), path := tmp_path / "model")
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="model is damaged"):
        load_model(path)
