from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from metahunt.core.errors import InputError
from metahunt.replication.hunt.plan import run_repetitions
from metahunt.replication.hunt.populations import POPULATIONS, World
from metahunt.replication.hunt.report import write_simulation_report
from metahunt.replication.hunt.trials import t_interval
from metahunt.study.replications import HuntSimulation


def simulation(*regimes):
    return HuntSimulation(
        analysis="metahunt_simulation", name="s", repetitions=2, trees=8, regimes=list(regimes)
    )


@pytest.mark.parametrize("task", ["causal", "prediction"])
@pytest.mark.parametrize("outcome", ["normal", "skewed", "rare"])
def test_the_truth_is_what_the_participants_estimate(task, outcome):
    population = replace(POPULATIONS["80 × 50, steps"], sites=3000, task=task, outcome=outcome)
    world = World(population, 1)
    rows = world.sources()
    scores = rows["outcome"] * (4 * rows["treated"] - 2 if task == "causal" else 1)
    errors = scores - world.possible_functions(rows, 20).mean(axis=0)
    by_site = errors.groupby([rows["age"] > 55, rows["site"]]).mean().groupby(level=0)
    assert (by_site.mean().abs() < 4 * by_site.sem()).all()
    assert (by_site.sem() < 0.15 * scores.mean()).all()


def test_the_yardstick_is_metafors_prediction_interval():
    """metafor 4.8.0: predict(rma(y, v, mods, test = "t"), newmods)."""
    y = np.array([0.1, 0.55, -0.2, 0.8, 0.35, 0.05, 0.6, -0.1, 0.4, 0.95, 0.2])
    v = np.array([2, 5, 3, 4, 1, 8, 2, 6, 3, 5, 2]) / 100
    first = [-0.5, 0.8, 0, 0.3, -1, 0.4, 1.2, -0.9, 0.1, 0.6, 1.5, 0.5]
    second = [1, 0, -1, 0.5, 0.2, -0.6, 1.1, 0.3, -1.4, 0.7, -0.2, -0.5]
    assert_allclose(t_interval(y, v), [-0.3553005, 1.0299087], atol=1e-5)
    assert_allclose(t_interval(y[:3], v[:3]), [-1.448511, 1.707518], atol=1e-5)
    moderators = np.column_stack([first, second])
    assert_allclose(t_interval(y, v, moderators), [-0.4325135, 0.9924749], atol=1e-5)


def test_batches_change_nothing_and_both_parts_are_reported(tmp_path):
    study = simulation("10 × 200", "10 sites")
    runs = run_repetitions(study, [0, 1])
    second = run_repetitions(study, [1])
    pd.testing.assert_frame_equal(second, runs[runs["repetition"] == 1].reset_index(drop=True))
    write_simulation_report(runs, study.seed, tmp_path)
    errors = pd.read_csv(tmp_path / "tables" / "participants_error.csv", index_col="method")
    assert set(errors.index) == {"metahunt", "metahunt_published", "pooled_ml", "site_mean"}
    assert errors.loc["metahunt", "error"] < errors.loc["metahunt", "variation"]
    intervals = pd.read_csv(tmp_path / "tables" / "participants_intervals.csv").iloc[0]
    assert intervals["studies"] == 2 and intervals["covers average"] > 0.8
    assert pd.read_csv(tmp_path / "tables" / "error.csv")["regime"][0] == "10 sites"


def test_an_unknown_regime_is_refused():
    with pytest.raises(InputError, match="10 × 200"):
        run_repetitions(simulation("10 x 200"), [0])
