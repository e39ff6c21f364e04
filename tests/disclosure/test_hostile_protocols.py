"""No number describes one person, whatever the protocol asks."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from disclosure.federation import SIZE, STUDY, people, protocol, rewrite, site, summary
from helpers import invoke, small_data, write_study

BOOSTING = "sklearn.ensemble.GradientBoostingRegressor"
TWO_OUTCOMES = {name: {"treatment": "arm", "outcome": name} for name in ("y", "y2")}


def with_points(content, points):
    size = len(points)
    grid = {"size": size, "points": points.to_dict("list")}
    grid |= {"indices": {"clinic": list(range(size))}, "weights": {"clinic": [1 / size] * size}}
    return content | {"grid": grid}


@pytest.mark.parametrize(
    ("name", "params", "named"),
    [
        ("random_forest", {"max_samples": 1}, "max_samples"),
        ("random_forest", {"bootstrap": False}, "bootstrap"),
        ("sklearn.dummy.DummyRegressor", {"strategy": "quantile", "quantile": 1}, "quantile"),
        (BOOSTING, {"n_estimators": 3000, "learning_rate": 1}, "n_estimators"),
        ("sklearn.linear_model.QuantileRegressor", {}, "QuantileRegressor"),
        ("sklearn.neighbors.KNeighborsRegressor", {}, "KNeighborsRegressor"),
    ],
)
def test_learners_that_return_outcomes_are_refused(tmp_path, name, params, named):
    own = {"clinic": {"prediction": {"name": name, "params": params}}}
    protocol(tmp_path, people(), site_learners=own)
    assert named in site(tmp_path, people(), "--allow-weaker", fails=True)
    assert not (tmp_path / "summary.json").exists()


@pytest.mark.parametrize(
    "learner",
    [
        "linear",
        "random_forest",
        "sklearn.linear_model.LinearRegression",
        {"name": BOOSTING, "params": {"n_estimators": 200, "learning_rate": 0.3}},
    ],
)
def test_accepted_learners_do_not_return_outcomes_at_peoples_own_rows(tmp_path, learner):
    noise = np.random.default_rng(0).normal(size=(24, 31))
    names = [f"x{number}" for number in range(30)]
    rows = pd.DataFrame(noise, columns=[*names, "y"]).assign(site="clinic")
    settings = {"covariates": names, "site_covariates": [], "hypotheses": {"h": {"outcome": "y"}}}
    settings |= {"limits": {"min_leaf_size": 1, "min_cell_size": 1}}
    content = protocol(tmp_path, rows, learners={"prediction": learner}, **settings)
    rewrite(tmp_path, with_points(content, rows[names]))
    assert "min_leaf_size is 1" in site(tmp_path, rows, fails=True)
    values = summary(tmp_path, rows, "--allow-weaker")["results"][0]["values"]
    assert np.std(values - rows["y"]) > 0.35 * rows["y"].std()


def test_a_fine_grid_shows_no_midpoint_of_two_people(tmp_path):
    rows = people(size=40)
    content = protocol(tmp_path, rows, covariates=["age"], tasks=["prediction"])
    ages = np.linspace(rows["age"].min(), rows["age"].max(), 40_000)
    rewrite(tmp_path, with_points(content, pd.DataFrame({"age": ages})))
    assert "40,000 points" in site(tmp_path, rows, fails=True)
    values = summary(tmp_path, rows, "--allow-weaker")["results"][0]["values"]
    steps, own = ages[1:][np.diff(values) != 0], np.sort(rows["age"])
    midpoints = (own[1:] + own[:-1]) / 2
    assert len(steps) >= 3
    assert np.abs(steps[:, None] - midpoints).min() > ages[1] - ages[0]


@pytest.mark.parametrize(
    "conditions",
    [
        [[17]],
        [[person for person in range(SIZE) if person != 17]],
        [[*range(10)], [*range(11)]],
        [[*range(5)], [*range(5, 10)], [*range(11)]],
    ],
)
def test_conditions_that_single_someone_out_are_refused(tmp_path, conditions):
    columns = {
        f"y{number}": {"from": "y", "multiply": 2, "where": {"id": ids}}
        for number, ids in enumerate(conditions)
    }
    hypotheses = {name: {"outcome": name} for name in ["y", *columns]}
    protocol(tmp_path, people(), columns=columns, hypotheses=hypotheses)
    refusal = site(tmp_path, people(), "--allow-weaker", fails=True)
    assert "columns.y0.where" in refusal and "single out" in refusal


@pytest.mark.parametrize(
    "step",
    [
        lambda n: {"range": [None, 8 + n / 10]},
        lambda n: {"groups": {"1": [*range(20 * n, 20 * n + 20)]}, "otherwise": 0},
    ],
)
def test_recodes_that_search_for_a_value_are_refused(tmp_path, step):
    columns = {f"y{n}": {"from": "y"} | step(n) for n in range(6)}
    protocol(tmp_path, people(), columns=columns, hypotheses={n: {"outcome": n} for n in columns})
    assert "the column 'y'" in site(tmp_path, people(), "--allow-weaker", fails=True)


def test_a_condition_on_many_is_accepted_and_its_column_is_named(tmp_path):
    rows = people().assign(wave=np.arange(SIZE) % 3)
    columns = {"y2": {"from": "y", "multiply": -1, "where": {"wave": 1}}}
    protocol(tmp_path, rows, columns=columns, hypotheses=TWO_OUTCOMES)
    printed = site(tmp_path, rows)
    assert "withheld" not in printed
    assert all(f"'{name}'" in printed for name in ["wave", "y", "arm", *STUDY["covariates"]])


LARGEST, SECOND = people()["y"].nlargest(2)
SWAPPED = {"1": [*people().query("arm == 1")["id"], int(people()["arm"].idxmin())]}


@pytest.mark.parametrize("options", [(), ("--maximin",)])
@pytest.mark.parametrize(
    ("columns", "second"),
    [
        ({"y2": {"from": "y", "range": [None, SECOND]}}, {}),
        ({"y2": {"from": "y", "missing": [LARGEST], "multiply": 3}}, {}),
        ({"y2": {"from": "y", "groups": {"6.5": [LARGEST]}, "add": 1}}, {}),
        ({"arm2": {"from": "id", "groups": SWAPPED, "otherwise": 0}}, {"treatment": "arm2"}),
        (
            {"p": {"from": "id", "groups": {"0.4": [*range(6)]}, "otherwise": 0.5}},
            {"assignment_probability": "p", "treatment": "arm2"},
        ),
    ],
)
def test_the_second_of_two_nearly_equal_hypotheses_is_withheld(tmp_path, options, columns, second):
    rows = people()
    rows["arm2"] = rows["arm"].mask(rows["id"] == 17)
    second = TWO_OUTCOMES["y2" if "y2" in columns else "y"] | second
    hypotheses = TWO_OUTCOMES | {"y2": second}
    protocol(tmp_path, rows, *options, columns=columns, hypotheses=hypotheses)
    shared = {r["hypothesis"]: not r["excluded"] for r in summary(tmp_path, rows)["results"]}
    assert shared == {"y": True, "y2": False}


def test_the_second_of_two_nearly_equal_covariates_is_withheld(tmp_path):
    rows = people()
    columns = {"capped": {"from": "income", "range": [0, float(rows["income"].max() - 0.005)]}}
    protocol(tmp_path, people(1), columns=columns, covariates=["income", "capped"])
    assert set(summary(tmp_path, rows)["profile"]["means"]) == {"income", "age", "debt"}


def test_a_protocol_that_is_not_well_formed_is_refused(tmp_path):
    content = protocol(tmp_path, people())
    for change, message in [
        ({"estimator": "MetaHunt"}, "unknown estimator"),
        ({"grid": content["grid"] | {"size": 10**12}}, "no valid protocol"),
        ({"grid": None}, "no valid protocol"),
    ]:
        rewrite(tmp_path, content | change)
        assert message in site(tmp_path, people(), fails=True)


def test_a_site_column_of_personal_values_writes_no_summaries(tmp_path):
    content = protocol(tmp_path, people())
    rewrite(tmp_path, content | {"study": content["study"] | {"site": "id"}})
    files = [tmp_path / "protocol.json", tmp_path / "data.csv"]
    invoke("site", *files, "--each", "--out", tmp_path / "in")
    assert not list(tmp_path.glob("in/*"))


def test_grid_replaces_only_its_own_table(tmp_path):
    table = tmp_path / "protocol.grid.csv"
    protocol(tmp_path, people())
    first = table.read_text()
    protocol(tmp_path, people(1))
    assert table.read_text() != first
    before = (tmp_path / "protocol.json").read_text()
    table.write_text(mine := "point,age\n1,my notes\n")
    study = write_study(tmp_path, people(2), **STUDY)
    assert "is not the grid" in invoke(
        "grid", study, "--out", tmp_path / "protocol.json", fails=True
    )
    assert (table.read_text(), (tmp_path / "protocol.json").read_text()) == (mine, before)


def test_a_site_answers_a_version_1_protocol(tmp_path):
    shutil.copy(
        Path(__file__).parents[1] / "stored" / "protocol-1.json", tmp_path / "protocol.json"
    )
    answer = summary(tmp_path, small_data().query("site == 'simulated_06'"))
    assert answer["version"] == 2 and answer["protocol"].startswith("3cec29919e")
    assert len(answer["results"][0]["values"]) == 6
