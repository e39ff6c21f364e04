import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from metahunt import analyse
from metahunt.reporting.study.outputs import write_tables

pytestmark = pytest.mark.filterwarnings("ignore::metahunt.core.errors.MetaHuntWarning")
STUDY = {
    "site": "site",
    "covariates": ["x", "kind"],
    "hypotheses": {"h": {"outcome": "y", "treatment": "t"}},
    "randomised": True,
    "trees": {"causal": 8, "prediction": 12},
    "methods": [],
}


def people(sites=5, size=150, effect=2.0):
    rng = np.random.default_rng(3)
    count = sites * size
    frame = pd.DataFrame(
        {
            "site": np.repeat([f"s{number}" for number in range(sites)], size),
            "x": rng.normal(size=count).round(2),
            "kind": rng.choice(["a", "b", "c"], count),
            "t": rng.integers(2, size=count),
        }
    )
    signal = (frame["kind"] == "a") + (1 + effect * frame["t"]) * frame["x"]
    return frame.assign(y=signal + rng.normal(size=count))


def scores(frame, **changes):
    return analyse(frame, **STUDY | changes).function_scores.set_index(["task", "method"])


def test_score_is_that_of_predicting_each_site_as_a_new_one():
    """A new site's outcomes are never read, so this also shows that a held-out site's are not."""
    frame, study = people(4, 60), STUDY | {"tasks": ["prediction"]}
    frame.loc[::7, "y"] = np.nan
    frame = frame.assign(x=np.tile(frame["x"][:60], 4), kind=np.tile(frame["kind"][:60], 4))
    sums = []
    for site, own in frame.dropna().groupby("site"):
        function = analyse(frame, **study, targets={"sites": [site]}).predicted_functions
        fitted = own.merge(function, on=["x", "kind"])
        residuals = fitted["y"] - fitted["estimate"]
        sums.append(len(own) * np.array([residuals.var(ddof=0), own["y"].var(ddof=0)]))
    r2 = 100 * (1 - np.divide(*np.sum(sums, axis=0)))
    without_each = 100 * (1 - np.divide(*(np.sum(sums, axis=0) - sums).T))
    found = scores(frame, tasks=["prediction"]).loc["prediction", "metahunt"]
    assert found["r2"] == pytest.approx(r2, rel=1e-6)
    assert found["standard_error"] == pytest.approx(np.sqrt(3 * without_each.var()), rel=1e-4)
    assert (found["sites"], found["scored_on"]) == (4, "participants")


def test_every_method_is_scored_and_an_average_explains_nothing(tmp_path):
    results = analyse(people(), **STUDY | {"methods": None, "n_bases": [2]})
    table = results.function_scores.set_index(["task", "method"])
    assert set(table.index) == set(results.estimates.set_index(["task", "method"]).index)
    constant = table.index.isin(["dr", "ebal", "diff_means"], "method")
    assert (table.loc[constant, "r2"] == 0).all() and (table.loc[~constant, "r2"] > 10).all()
    # The effect 2x has variance 4, and the noise of a doubly robust score has variance 4.
    assert table.loc[("causal", "metahunt"), "r2"] == pytest.approx(50, abs=6)
    gaps = table["r2"] - table["r2"].xs("metahunt", level="method")
    assert_allclose(table["less_metahunt"], gaps.loc[table.index], atol=1e-9)
    write_tables(results, tmp_path)
    written = pd.read_csv(tmp_path / "tables" / "functions.csv")
    pd.testing.assert_frame_equal(written, results.function_scores)


def test_a_covariate_of_the_outcome_alone_explains_nothing_of_the_effect():
    r2 = scores(people(effect=0))["r2"]
    assert abs(r2["causal", "metahunt"]) < 1 and r2["prediction", "metahunt"] > 40


@pytest.mark.parametrize(
    ("grid", "scored_on"), [({"max_points": 80}, "participants"), ({"private": True}, "moments")]
)
def test_a_sampled_or_private_grid_gives_much_the_same_score(grid, scored_on):
    whole, partial = (scores(people(), grid=own).xs("metahunt", level=1) for own in ({}, grid))
    assert_allclose(partial["r2"], whole["r2"], atol=5)
    assert set(partial["scored_on"]) == {scored_on}


@pytest.mark.parametrize("whose", ["study", "hypothesis"])
def test_people_count_by_their_sampling_weights(whose):
    frame = people()
    ignored = frame.index % 2 == 0
    frame = frame.assign(y=frame["y"].mask(ignored, 3 * np.sin(frame.index)), w=1 - 0.999 * ignored)
    weighted = {"hypotheses": {"h": {"outcome": "y", "weights": "w"}}}
    weighted = weighted if whose == "hypothesis" else {"weights": "w"}
    found, expected = (
        scores(rows, tasks=["prediction"], **keys).loc[("prediction", "metahunt"), "r2"]
        for rows, keys in ((frame, weighted), (frame[~ignored], {}))
    )
    assert found == pytest.approx(expected, abs=2)


def test_a_ratio_is_not_scored_against_differences():
    frame = people().assign(y=lambda frame: (frame["y"] > 0).astype(float))
    hypotheses = {"h": STUDY["hypotheses"]["h"] | {"scale": "ratio"}}
    table = scores(frame, hypotheses=hypotheses).xs("metahunt", level="method")
    assert table["scored_on"].to_dict() == {"causal": "nothing", "prediction": "participants"}


def test_nothing_is_scored_where_the_gate_lets_nothing_out(tmp_path):
    frame = people().assign(y=lambda frame: (frame.index % 75 == 0).astype(float))
    results = analyse(frame, **STUDY | {"grid": {"private": True}})
    assert results.function_scores["r2"].isna().all()
    write_tables(results, tmp_path)
    assert "not scored" in (tmp_path / "tables" / "functions.md").read_text()
