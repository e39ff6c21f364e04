"""`check` stays short at any size, and points out a design that was not declared."""

import numpy as np
import pandas as pd
import pytest
from helpers import analysed, invoke

from metahunt.participants.table import read_participants


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def many_sites(count=120, size=24):
    rng = np.random.default_rng(2)
    rows = count * size
    return pd.DataFrame(
        {
            "site": np.repeat([f"s{number}" for number in range(count)], size),
            "arm": rng.choice(["coaching", "control"], rows, p=[0.2, 0.8]),
            "age": rng.normal(size=rows),
            "score": rng.normal(size=rows),
        }
    )


def test_the_detail_of_many_sites_goes_to_a_file_that_replaces_only_its_own(trial):
    limits = {"use_small_sites": False}
    study = trial.write(many_sites(), covariates=["age"], site_covariates=[], limits=limits)
    path = trial.folder / "case-check.txt"
    for _ in range(2):
        printed = invoke("check", study)
        assert len(printed.splitlines()) < 30 and "detail is in" in printed
    assert not (trial.folder / "results").exists()
    detail = path.read_text()
    assert "s119" in detail and detail.count("Excluded: ") > 30
    path.write_text("My remarks\n" + detail)
    assert "is kept" in invoke("check", study)
    assert path.read_text() == "My remarks\n" + detail


def test_a_short_check_writes_nothing(trial):
    assert "Aarhus" in trial.check()
    assert not list(trial.folder.rglob("*-check.txt"))


def test_groups_that_each_have_one_arm_are_pointed_out(trial):
    rows = many_sites(5, 60)
    position = rows.index % 60
    rows = rows.assign(village=position // 10, room=position % 7, id=rows.index)
    rows["arm"] = np.where(rows["village"] % 2, "coaching", "control")
    rows["arm_code"] = rows["arm"].str.len()
    rows["dose"] = (rows["arm"] == "coaching") * (1 + position % 4)
    printed = trial.check(rows, covariates=["age"], site_covariates=[])
    assert "set cluster: village" in printed and printed.count("set cluster") == 1


def test_a_site_that_never_ran_a_hypothesis_is_not_excluded_from_it(trial):
    trial.rows[trial.rows["site"] != "Cork"].to_csv(trial.folder / "other.csv")
    other = trial.main | {"data": {"path": "other.csv"}}
    settings = {"trees": {"causal": 8}, "tasks": ["causal"], "learners": {"causal": "linear"}}
    study = trial.write(hypotheses={"main": trial.main, "other": other}, **settings)
    printed = invoke("check", study)
    assert "96 participants" in printed and "not run" in printed
    assert "No site is excluded" in printed
    estimates = analysed(study).estimates
    scored = estimates[estimates["benchmark"].notna()].groupby("hypothesis")["site"].agg(set)
    assert scored["main"] - scored["other"] == {"Cork"}


def test_one_site_may_lack_the_columns_of_a_hypothesis(trial):
    study = trial.study(hypotheses={"main": trial.main, "other": {"outcome": "later"}})
    rows, notes = read_participants(trial.rows, study, lone_site="a")
    assert rows.sites_of("other") == [] and "no column 'later'" in notes[0]
    assert "no column 'later'" in invoke("check", trial.folder / "study.yaml", fails=True)
