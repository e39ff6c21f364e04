"""The readings of the MetaHunt talk, on a small simulated study."""

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import METAHUNT, ROOT, SMALL, analysed, shell, small_data, write_study

from metahunt import InputError
from metahunt.analysis.evidence import gather
from metahunt.analysis.preparation import prepare, site_results
from metahunt.replication.readings.cases import ShiftedCases
from metahunt.replication.readings.choices import CHOICES, OURS, under
from metahunt.replication.readings.recipe import chosen_candidate
from metahunt.replication.readings.scoring import standardised_errors
from metahunt.study.loading import load_study, read_settings, resolve_study

ROWS = {
    "causal": ["metahunt_published", "dr", "ebal", "diff_means", "pooled_ml"],
    "prediction": ["metahunt_published", "minimax_regret", "pooled_ml"],
}
FIGURES = ["std_mse", "coverage", "relative_length"]
STUDY = {
    "covariates": ["age", "majority"],
    "site_covariates": ["age"],
    "covariate_shift": True,
    "validation_sites": 4,
    "trees": {"causal": 4, "prediction": 4},
}


def rows_with_race():
    """One site is too small for the compared methods, but not for the default."""
    rows = small_data(sites=9, size=50)
    rows = rows.drop(rows.index[rows["site"] == "simulated_03"][16:])
    race = np.random.default_rng(0).choice(list("abc"), len(rows), p=[0.6, 0.3, 0.1])
    return rows.assign(race=race, majority=(race == "a").astype(int))


def test_the_workflow_finds_the_reading_that_made_the_published_figures(tmp_path):
    """The figures come from an ordinary study that has every level of race, and no shift."""
    theirs = STUDY | {"covariates": ["age", "race"], "covariate_shift": False}
    results = analysed(write_study(tmp_path, rows_with_race(), **theirs))
    scores = {task: results.scores(task).set_index("method")[FIGURES] for task in ROWS}
    published = {
        task: {name: scores[task].loc[name].tolist() for name in ROWS[task]} for task in ROWS
    }
    settings = {
        "analysis": "readings",
        "name": "small",
        "study": SMALL | STUDY | {"report": {"published": published}},
        "race": {"grouped": "majority", "levels": "race"},
        "other_fits": [{"race": "levels"}],
    }
    (tmp_path / "readings.yaml").write_text(yaml.safe_dump(settings))
    out = tmp_path / "out"
    printed = shell(METAHUNT, "run", tmp_path / "readings.yaml", "--out", out, "--cores", 1)

    table = pd.read_csv(out / "tables" / "readings.csv").rename(columns=str.lower)
    assert len(table) == len(table.drop_duplicates(CHOICES)) == 2 * 3 * 2 * 3 * 2 * 3
    assert ((table["sees target"] == "yes") == (table["tuning"] == "once")).all()
    found = under(table, OURS | {"race": "levels", "shift": "none"})
    assert found["distance"].item() < 1e-9 < under(table, OURS)["distance"].item()
    assert table["distance"].is_monotonic_increasing
    assert "race: levels; shift: none" in printed
    for method in ("dr, causal", "metahunt (published), prediction"):
        assert table.groupby("shift")[method].mean().round(9).nunique() == 3
    errors = pd.read_csv(out / "tables" / "std_mse.csv").set_index(["Task", "Method"])
    for task in ROWS:
        expected = scores[task].loc["metahunt", "std_mse"]
        assert errors.loc[(task, "MetaHunt"), "Nearest"] == pytest.approx(expected)


def test_the_shift_is_scaled_by_each_source_and_tuning_once_sees_every_site(tmp_path):
    rows = rows_with_race().dropna(subset="age")
    rows.loc[(rows["site"] == "simulated_02") & (rows["race"] == "c"), "race"] = "b"
    study = load_study(write_study(tmp_path, rows, **STUDY | {"covariates": ["age", "race"]}))
    participants, layout = prepare(rows, study)
    evidence = gather(layout, site_results(participants, layout, study))
    cases = ShiftedCases(study, evidence, "source SD")
    target = cases.targets[-1]
    case = cases.case("causal", "first", target).without_small_sites()
    sources, own = case.covariates_with_shift()

    sites = pd.get_dummies(rows[["age", "race"]], dtype=float).groupby(rows["site"])
    gaps = (sites.mean() - sites.mean().loc[target]) / sites.std(ddof=0).replace(0, np.nan)
    expected = (gaps**2).mean(axis=1).drop([target, "simulated_03"]) ** 0.5
    np.testing.assert_allclose(sources["covariate shift"], expected)
    np.testing.assert_allclose(case.shifts()[-1, :-1], expected)
    assert own["covariate shift"].item() == 0
    assert cases.of_all_sites("causal", "first").sources == layout.sources


def test_k_is_chosen_without_denoising_and_then_kept():
    curve = pd.DataFrame(
        {
            "denoise": ["none", "none", "wide", "wide", "narrow"],
            "n_bases": [2, 3, 2, 3, 3],
            "cv_error": [5, 4, 1, 3, np.nan],
            "chosen": [False, False, True, False, False],
        }
    )
    picked = [chosen_candidate(curve, way).index.item() for way in ("with K", "after K", "none")]
    assert picked == [2, 3, 1]


@pytest.mark.parametrize("weights", ["equal", "size"])
def test_the_mean_of_the_other_sites_scores_one_against_its_own_error(weights):
    benchmark, n = np.array([1.0, 4, 2, 8, 3]), np.array([10, 200, 30, 40, 50])
    w = n if weights == "size" else np.ones(5)
    others = [np.average(np.delete(benchmark, i), weights=np.delete(w, i)) for i in range(5)]
    frame = pd.DataFrame(
        {"hypothesis": "h", "method": "m", "estimate": others, "benchmark": benchmark, "n": n}
    )
    squares = (others - benchmark) ** 2
    assert standardised_errors(frame, "leave-one-out mean", weights).item() == pytest.approx(1)
    assert standardised_errors(frame, "variance", weights).item() == pytest.approx(
        np.average(squares, weights=w) / np.cov(benchmark, aweights=w)
    )
    assert standardised_errors(frame, "variance", "size, errors only").item() == pytest.approx(
        np.average(squares, weights=n) / benchmark.var(ddof=1)
    )


@pytest.mark.parametrize(
    "change, message",
    [
        ("left_out=[ait]", "left_out: the study has no 'ait'"),
        ("race={grouped: whit}", "Did you mean 'white'"),
        ("other_fits=[{race: grouped}]", "other_fits must differ"),
        ("study=manylab1", "Did you mean 'manylabs1'"),
    ],
)
def test_mistakes_in_the_settings_are_named(change, message):
    settings = read_settings([ROOT / "config" / "manylabs1-readings.yaml"], [change])
    with pytest.raises(InputError, match=message):
        resolve_study(settings, ROOT, "readings")
