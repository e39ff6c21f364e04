from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestRegressor

from metahunt import InputError, Maximin, MetaHunt, load_model, save_model, share_evidence
from metahunt.replication.hunt.regimes import Regime, simulate

SOURCES, OTHERS = simulate(Regime(sites=25, covariates=2), 20, seed=0)
W = pd.DataFrame({"x": SOURCES.covariates[:, 0], "code": ["007", "NA", "1", "2", "3"] * 5})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "model",
    [
        MetaHunt(),
        MetaHunt([2, 3], "cv", "log_ratio"),
        MetaHunt(3, weight_model=RandomForestRegressor(5)),
    ],
)
def test_a_loaded_model_gives_the_same_answers(model, tmp_path):
    model.fit(W, SOURCES.observed, np.arange(50), SOURCES.sizes).calibrate(W[:20], OTHERS.observed)
    if model.weight_model == "gaussian_process":
        share_evidence([model, MetaHunt().fit(W, SOURCES.true)])
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_allclose(loaded.predict(W), model.predict(W), atol=1e-9)
    assert_allclose(loaded.predict_interval(W), model.predict_interval(W), atol=1e-9)


def test_maximin_round_trip(tmp_path):
    rng = np.random.default_rng(0)
    Xs = [pd.DataFrame(rng.normal(size=(80, 2)), columns=["a", "b"]) for _ in range(2)]
    model = Maximin().fit(Xs, [X["a"] + rng.normal(size=80) for X in Xs])
    save_model(model, tmp_path / "model")
    assert load_model(tmp_path / "model").to_frame().equals(model.to_frame())


@pytest.mark.filterwarnings("error")
def test_version_1_files_open():
    stored = Path(__file__).parent / "stored"
    assert load_model(stored / "metahunt-1.npz").predict(W).shape == (25, 50)
    assert load_model(stored / "maximin-1.npz").to_frame().loc["a", "lower"] > 0


def test_a_truncated_file_is_refused(tmp_path):
    save_model(MetaHunt().fit(W, SOURCES.observed), path := tmp_path / "model")
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="model is damaged"):
        load_model(path)
