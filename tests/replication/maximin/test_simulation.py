import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from metahunt.estimators.maximin.resampling import maximin_weights
from metahunt.replication.maximin.simulation import m_out_of_n
from metahunt.replication.maximin.simulation.centres import simulate_centres
from metahunt.replication.maximin.simulation.intervals import simulate_intervals
from metahunt.replication.maximin.simulation.report import write_simulation_report
from metahunt.replication.maximin.simulation.scores import interval_scores, survival_scores
from metahunt.replication.maximin.simulation.settings import load_settings
from metahunt.study.replications import MaximinSimulation

REFERENCE = Path(__file__).parents[2] / "reference" / "maximin" / "settings.json"


@pytest.fixture(scope="module")
def resampling():
    return m_out_of_n.compare_resampling(["I-1", "I-10"], range(60), 60, seed=0)


def test_the_true_effects_are_the_authors():
    expected = json.loads(REFERENCE.read_text())
    found = {setting.name: setting.truth for setting in load_settings(list(expected), 500)}
    assert found == pytest.approx({name: row["truth"] for name, row in expected.items()}, abs=1e-9)


@pytest.mark.parametrize(
    "run",
    [
        lambda names, repetitions: simulate_intervals(names, repetitions, 100, 0),
        lambda names, repetitions: m_out_of_n.compare_resampling(names, repetitions, 40, 0),
    ],
)
def test_a_result_does_not_depend_on_its_batch(run):
    together = run(["I-1", "I-7"], [1, 2]).tail(1).reset_index(drop=True)
    pd.testing.assert_frame_equal(run(["I-7"], [2]), together)


@pytest.mark.parametrize("scheme", ["bootstrap", "subsample"])
def test_resamples_have_their_size_and_only_the_bootstrap_repeats_rows(scheme):
    indicators = np.eye(500)[None]
    for size, moments in m_out_of_n.resampled_moments(
        indicators, scheme, 2, np.random.default_rng(0)
    ):
        counts = np.diagonal(moments[0], axis1=1, axis2=2) * size
        assert_allclose(counts.sum(axis=1), size)
        assert (counts.max() > 1.5) == (scheme == "bootstrap")


def test_the_shared_solve_equals_least_squares_on_the_outcomes():
    (setting,) = load_settings(["I-5"], 30)
    data = np.random.default_rng(0).standard_normal((4, 200, 31))
    Xs = data[:, :, :-1]
    ys = setting.outcomes(Xs, data[:, :, -1])
    coefs = np.array([np.linalg.lstsq(X, y)[0] for X, y in zip(Xs, ys, strict=True)])
    fitted = np.vstack(Xs) @ coefs.T
    expected = maximin_weights(fitted.T @ fitted, 0) @ coefs @ setting.loading
    moments = (data.swapaxes(1, 2) @ data / 200)[:, None]
    assert m_out_of_n.plug_in([setting], moments).item() == pytest.approx(expected)


def test_only_the_proposed_interval_covers_when_weights_are_unstable(resampling):
    scores = interval_scores(resampling)
    assert scores.coverage.min() > 0.9
    assert scores.loc["I-1", m_out_of_n.SCHEMES].max() < 0.85
    assert scores.loc["I-10", "bootstrap_1000"] > 0.85


def test_scores_by_hand():
    columns = {"estimate": [-1.0, 1], "lower": [-2.0, 0.5], "upper": [1.0, 1.5], "instability": 2}
    row = interval_scores(pd.DataFrame(columns).assign(setting="I-1", truth=0.0)).loc["I-1"]
    assert_allclose(row[["coverage", "coverage_se", "length", "length_se"]], [0.5, 0.5, 2, 1])
    assert row.normality_length == pytest.approx(2 * 1.959964 * np.sqrt(2))


def test_survmaximin_protects_the_contrary_centre():
    pytest.importorskip("sksurv")
    worst = survival_scores(simulate_centres(range(2), 10, seed=0)).worst["Contrary minority"]
    assert worst["SurvMaximin"] > worst["Average of the others"]


def test_the_report_sets_our_rows_beside_the_talks(resampling, tmp_path):
    study = MaximinSimulation(
        analysis="maximin_simulation",
        intervals={"covariates": 30, "repetitions": 60},
        resampling={"repetitions": 60, "resamples": 60},
    )
    write_simulation_report(tmp_path, study, resampling, resampling)
    table = pd.read_csv(tmp_path / "tables" / "intervals.csv", index_col=["Setting", "Source"])
    assert table.Length["I-10", "talk"] == 0.315
    regular = resampling[resampling.setting == "I-10"]
    assert table.Length["I-10", "ours"] == pytest.approx((regular.upper - regular.lower).mean())
    assert "too few repetitions" in (tmp_path / "report.html").read_text()
