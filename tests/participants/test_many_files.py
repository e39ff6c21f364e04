"""A study in many files is the study of their stacked rows."""

from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal


def save_sites(trial, pattern="sites/{}.csv"):
    for site, rows in trial.rows.groupby("site"):
        path = trial.folder / pattern.format(site)
        path.parent.mkdir(exist_ok=True)
        rows.drop(columns="site").to_csv(path, index=False)
    return Path(pattern.format("*"))


@pytest.mark.parametrize("pattern", ["sites/{}.csv", "sites/{}.csv.gz", "{}/data.csv"])
def test_a_file_without_a_site_column_is_one_site(trial, clean, pattern):
    assert_frame_equal(trial.read(save_sites(trial, pattern)), clean)
    assert trial.notes == []


def test_formats_column_orders_and_codings_may_differ(trial, clean):
    first, second, third, fourth = (rows for _, rows in trial.rows.groupby("site"))
    first.iloc[:, ::-1].rename(columns=str.upper).to_excel(trial.folder / "a.xlsx")
    second.to_csv(trial.folder / "b.csv", sep=";", decimal=",")
    trial.coded("c.sav", third, arm={1: "coaching", 2: "control"}, gender={1: "female", 2: "male"})
    trial.coded("d.dta", fourth, arm={2: "coaching", 1: "control"}, gender={0: "male", 1: "female"})
    frame = trial.read(["a.xlsx", "b.csv", "c.sav", "d.dta"])
    frame["x:gender"] = frame["x:gender"].map(trial.participants.labels["gender"])
    assert_frame_equal(frame.astype(clean.dtypes), clean)


def test_a_code_with_two_meanings_is_refused(trial):
    trial.coded("a.sav", trial.rows[:48], gender={1: "female", 2: "male"})
    trial.coded("b.sav", trial.rows[48:].replace("male", "other"), gender={1: "female", 2: "other"})
    assert "the code 2 means 'other', but 'male'" in trial.refusal(["a.sav", "b.sav"])


def test_a_fault_names_its_file_and_row(trial):
    pattern = save_sites(trial)
    trial.rows[:5].drop(columns="site").assign(age=[1, 2, "x", 4, 5]).to_csv(
        trial.folder / "sites" / "Cork.csv"
    )
    with pytest.raises(ValueError, match="Cork.csv, column 'age', row 4: 'x' is not a number"):
        trial.read(pattern)
    assert "no column 'bmj'" in trial.refusal(pattern, covariates=["bmj"])


def test_a_site_that_never_ran_a_hypothesis_is_absent_from_it(trial):
    pattern = save_sites(trial)
    cork = trial.rows[trial.rows["site"] == "Cork"].drop(columns=["site", "bmi"])
    cork.assign(extra=cork["score"]).to_csv(trial.folder / "sites" / "Cork.csv")
    frame = trial.read(pattern, hypotheses={"main": trial.main, "extra": {"outcome": "extra"}})
    assert trial.participants.sites_of("extra") == ["Cork"]
    assert len(trial.participants.sites_of("main")) == 4
    assert len(trial.participants.population().frame) == 96
    assert frame["x:bmi"].isna().sum() == 24
    assert any("no column 'bmi' in 'Cork.csv'" in note for note in trial.notes)


@pytest.mark.parametrize("own_data", [False, True])
def test_a_file_for_each_hypothesis_counts_nobody_twice(trial, clean, own_data):
    other = trial.rows[30:].rename(columns={"score": "score" if own_data else "later"})
    other = other.assign(arm=(other["arm"] == "coaching").astype(int))
    other.to_csv(trial.folder / "other.csv")
    second = {"treatment": "arm", "outcome": "score" if own_data else "later"}
    second |= {"data": {"path": "other.csv"}} if own_data else {}
    files = [trial.files / "clean.csv", *([] if own_data else ["other.csv"])]
    trial.read(files, hypotheses={"main": trial.main, "second": second})
    rows = trial.participants
    assert_frame_equal(rows.population().frame[clean.columns], clean)
    assert_frame_equal(rows.of_hypothesis("main").frame[clean.columns], clean)
    own = rows.of_hypothesis("second").responses("second")
    assert own["y"].tolist() == clean["y:main"][30:].tolist()
    assert own["t"].tolist() == clean["t:main"][30:].tolist()
    assert "Aarhus" not in rows.sites_of("second")


def test_sites_with_identical_rows_get_a_note(trial):
    pattern = save_sites(trial)
    copy = trial.rows[trial.rows["site"] == "Cork"].drop(columns="site")[::-1]
    copy.to_excel(trial.folder / "sites" / "Cork final.xlsx")
    trial.read(pattern.with_suffix(".*"))
    assert "The sites 'Cork', 'Cork final' have identical rows" in trial.notes[0]
