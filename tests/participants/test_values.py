"""Codes are compared as values, an unclear type stops the run, and every setting must match."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from metahunt import InputError
from metahunt.participants.table import read_participants
from metahunt.participants.targets import read_targets

GENDER = {1: "female", 2: "male"}
FEMALE = {"female": {"from": "gender", "groups": {1: "female"}, "otherwise": 0}}


def with_cells(rows, column, value, count=10):
    return rows.assign(**{column: rows[column].astype(object).mask(rows.index < count, value)})


@pytest.mark.parametrize(
    "cell, code, decimal",
    [
        ("99.90", 99.9, None),
        ("99.9", "99.90", None),
        ("99,9", 99.9, None),
        ("99,9", "99,9", ","),
        ("-99,000", -99, ","),
        ("9.99e2", 999, None),
        ("99.90000152587891", 99.9, None),
        ("Refused", "refused", None),
    ],
)
def test_a_missing_code_matches_by_value(trial, clean, cell, code, decimal):
    mark = "," if "," in cell else "."
    rows = with_cells(trial.rows, "bmi", "CELL").to_csv(index=False, sep=";").replace(".", mark)
    frame = trial.read(rows.replace("CELL", cell), data={"missing": [code], "decimal": decimal})
    assert_frame_equal(frame, clean.assign(**{"x:bmi": clean["x:bmi"][10:]}))


def test_stored_numbers_are_never_parsed_again(trial):
    frame = trial.read(trial.files / "missing-code-stata-float.dta", data={"missing": [99.9]})
    assert frame["x:bmi"].isna().sum() == 10 and frame["x:bmi"].max() == 32.6
    rows = trial.rows.assign(bmi=np.resize([1.234, 0.125], 96))
    rows.to_parquet(trial.folder / "a.parquet")
    with_cells(rows, "bmi", "1,234", 1).to_excel(trial.folder / "a.xlsx")
    for path in (trial.folder / "a.parquet", trial.folder / "a.xlsx", trial.coded("a.dta", rows)):
        assert set(trial.read(path, data={"decimal": ","})["x:bmi"]) == {1.234, 0.125}


def test_a_gap_does_not_rename_numbered_sites(trial):
    numbers = pd.Series(trial.rows["site"].factorize()[0] + 1, dtype=object).mask(
        lambda s: s.index < 1
    )
    frame = trial.read(trial.coded("a.dta", trial.rows.assign(site=numbers)))
    assert set(frame["site"]) == {"1", "2", "3", "4"}
    trial.rows.assign(site=4.0).to_csv(trial.folder / "new.csv")
    refusal = trial.refusal(trial.folder / "a.dta", targets={"path": "new.csv"})
    assert "'4', '4.0' differ only in zeros" in refusal


@pytest.mark.parametrize(
    "column, values, separator, message",
    [
        ("bmi", ["1", "2", "1,2", "2,3"], ",", "row 4: '1,2' could be a number or a list"),
        ("bmi", ["1", "2", "3", "3,1", "1,2,3"], "\t", "row 5: '3,1' could be a number or a list"),
        ("bmi", ["refused"] * 5 + ["21.5", "30"], ",", "row 2: 'refused' is not a number"),
        ("bmi", [f"{share}%" for share in range(20)], ",", "row 2: '0%' is not a number"),
        ("score", ["None", "1", "2"], ",", "row 2: 'None' is not a number"),
        ("score", ["Yes", "No", "UNK"], ",", "row 4: 'UNK' is neither yes nor no"),
    ],
)
def test_an_unclear_type_is_refused(trial, column, values, separator, message):
    rows = trial.rows.assign(**{column: np.resize(values, 96)})
    assert message in trial.refusal(rows.to_csv(index=False, sep=separator))


def test_a_point_among_decimal_commas_is_unclear(trial):
    text = trial.rows.assign(age="AGE").to_csv(index=False, sep=";", decimal=",")
    text = text.replace("AGE", "1.250", 5).replace("AGE", "980")
    assert "'1.250' could have a decimal point or a thousands" in trial.refusal(text)
    assert set(trial.read(text, data={"decimal": ","})["x:age"]) == {1250, 980}


@pytest.mark.parametrize(
    "values, categorical, expected",
    [
        (["None", "Yes"], [], ["none", "yes"]),
        (["1", "1,2", "2,1"], ["bmi"], ["1", "1,2", "2,1"]),
        (["#NULL!", "#NULL!", "21.5"], [], [np.nan, np.nan, 21.5]),
        (["Checked", "Unchecked"], [], [1, 0]),
    ],
)
def test_a_clear_type_is_kept(trial, values, categorical, expected):
    frame = trial.read(trial.rows.assign(bmi=np.resize(values, 96)), categorical=categorical)
    np.testing.assert_equal(frame["x:bmi"][: len(values)].tolist(), expected)


def test_value_labels_work_wherever_codes_do(trial):
    rows = with_cells(trial.rows, "gender", "refused", 3)
    settings = {
        "covariates": ["female", "age"],
        "data": {"missing": ["refused"]},
        "columns": FEMALE | {"age": {"add": 100, "where": {"gender": "male"}}},
    }
    expected = trial.read(rows, **settings)
    path = trial.coded(rows=rows, gender=GENDER | {9: "refused"}, arm={1: "control", 0: "coaching"})
    assert_frame_equal(trial.read(path, **settings), expected)
    plain = {"main": {"treatment": "arm", "outcome": "score"}}
    assert "'0 = coaching', '1 = control'" in trial.refusal(path, hypotheses=plain)
    trial.read(path, categorical=["gender"])
    assert trial.participants.labels["gender"] == {"1": "female", "2": "male", "9": "refused"}


def test_an_outcome_coded_one_for_yes_and_two_for_no_gets_a_note(trial):
    rows = trial.rows.assign(score=np.resize(["Yes", "No", "No"], 96))
    assert "{1: 1, 0: 2}" in trial.check(trial.coded(rows=rows, score={1: "Yes", 2: "No"}))


@pytest.mark.parametrize(
    "rule, key",
    [
        ({"groups": {1: "woman"}, "otherwise": 0}, "groups: 'woman'"),
        ({"groups": {1: ["female", "mael"]}}, "groups: 'mael'"),
        ({"missing": [9]}, "missing: '9'"),
        ({"groups": {1: "male"}, "where": {"gender": 3}}, "where.gender: '3'"),
    ],
)
def test_a_code_that_matches_nothing_is_refused(trial, rule, key):
    message = trial.refusal(columns={"gender": rule})
    assert f"columns.gender.{key} matches no value" in message and "'female', 'male'" in message


def test_an_arm_that_matches_nothing_is_refused(trial):
    hypotheses = {"main": trial.main | {"treated": "coach"}}
    message = trial.refusal(trial.files / "arm-labels-sav.sav", hypotheses=hypotheses)
    assert "'coach' matches no value" in message and "'1 = coaching', '2 = control'" in message


def test_a_mistyped_missing_code_is_refused_where_the_real_one_shows(trial):
    assert "uses holds '-999'" in trial.check(data={"missing": [-999]})
    rows = with_cells(trial.rows, "score", -99)
    assert "'-99', in 10 rows" in trial.refusal(rows, data={"missing": [-999]})


def test_one_site_may_lack_a_code_but_not_use_other_ones(trial):
    rule = FEMALE["female"] | {"missing": [9]}
    study = trial.study(covariates=["female"], columns={"female": rule})
    men = trial.rows[trial.rows["gender"] == "male"]
    rows, notes = read_participants(men, study, lone_site="Cork")
    assert set(rows.frame["x:female"]) == {0} and "no row has 'female'" in notes[0]
    with pytest.raises(InputError, match="'female' matches no value"):
        read_participants(men.assign(gender=2), study, lone_site="Cork")


def test_a_site_takes_the_levels_of_the_study(trial, clean):
    known = {"gender": {"female": "female", "male": "male"}}
    agreed = {"lone_site": "a", "categorical": ["gender", "setting"], "labels": known}
    rows, _ = read_participants(trial.coded(gender=GENDER), trial.study(), **agreed)
    assert_frame_equal(rows.frame, clean)
    with pytest.raises(InputError, match="the study's levels are 'female', 'male'"):
        read_participants(trial.rows.assign(gender=1), trial.study(), **agreed)


@pytest.mark.parametrize("categorical", [[], ["gender"]])
def test_targets_are_coded_as_the_sources_are(trial, categorical):
    new = trial.rows.assign(site="Faro")
    new.to_csv(trial.folder / "new.csv")
    trial.coded("new.sav", new, gender={1: "male", 2: "female"})
    for source in (trial.coded(gender=GENDER), trial.rows):
        for target in ("new.csv", "new.sav"):
            expected = trial.read(source, categorical=categorical)["x:gender"]
            study = trial.study(source, categorical=categorical, targets={"path": target})
            targets = read_targets(study, trial.participants)
            assert targets.frame["x:gender"].tolist() == expected.tolist()


def test_a_target_level_that_no_source_has_is_refused(trial):
    new = with_cells(trial.rows.assign(site="Faro"), "gender", "F")
    trial.read()
    sources = trial.participants
    with pytest.raises(InputError, match="level 'F', which no source has.*'female', 'male'"):
        read_targets(trial.study(), sources, new)
    new.to_csv(trial.folder / "new.csv")
    merged = {"columns": {"gender": {"groups": {"female": "F"}}}, "targets": {"path": "new.csv"}}
    trial.read(**merged)
    assert set(read_targets(trial.study(**merged), sources).frame["x:gender"]) == {"female", "male"}


def test_a_site_is_known_by_its_label(trial):
    path = trial.coded(site=dict(enumerate(sorted(set(trial.rows["site"])), start=1)))
    trial.read(path)
    by_name = trial.study(path, targets={"sites": ["Aarhus"]})
    assert read_targets(by_name, trial.participants).sites == ["1"]
    assert read_targets(trial.study(path), trial.participants, trial.rows[:5]).sites == ["1"]


@pytest.mark.parametrize("bounds, gone", [([18, 110], 2), ([None, 110], 1), ([18, None], 1)])
def test_values_outside_a_range_are_missing_and_counted(trial, bounds, gone):
    rows = with_cells(with_cells(trial.rows, "age", 9999, 2), "age", -1, 1)
    assert trial.read(rows, columns={"age": {"range": bounds}})["x:age"].isna().sum() == gone
    assert f"age: {gone} value" in trial.notes[0]


@pytest.mark.parametrize("column, value", [("age", 9999), ("score", -99), ("bmi", 99.9)])
def test_a_lone_wild_value_is_named(trial, column, value):
    assert f"{column}: '{value}', in 1 row" in trial.check(with_cells(trial.rows, column, value, 1))


@pytest.mark.parametrize("value, side", [(73219.5, "above"), (1750, "above"), (-412, "below")])
def test_a_wild_value_that_may_be_a_persons_own_is_placed_but_not_quoted(trial, value, side):
    trial.read(with_cells(trial.rows, "age", value, 1))
    (note,) = trial.notes
    what, where = note.split("; the first is in ")
    assert what == f"age: a value, in 1 row, lies far {side} all the others"
    assert "column 'age', row" in where


def test_a_spreadsheets_errors_are_read_as_in_its_csv(trial):
    path = trial.folder / "a.xlsx"
    with_cells(trial.rows, "bmi", "#N/A", 1).to_excel(path, index=False)
    assert trial.read(path)["x:bmi"].isna().sum() == 1
    with_cells(trial.rows, "bmi", "#DIV/0!", 1).to_excel(path, index=False)
    with pytest.raises(InputError, match="#DIV/0!"):
        trial.read(path)


def test_a_skewed_column_has_no_wild_value(trial):
    trial.read(trial.rows.assign(bmi=np.random.default_rng(1).lognormal(size=96)))
    assert trial.notes == []


def test_a_mistyped_arm_does_not_vanish_unannounced(trial):
    assert "'contol' is neither treated nor control" in trial.check(
        with_cells(trial.rows, "arm", "contol", 2)
    )
