"""Every format, and every program's way of saving one, gives the clean file's participants."""

import csv
import gzip
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

from metahunt.core.download import file_name
from metahunt.participants.formats import compressed
from metahunt.participants.table import read_participants


@pytest.mark.parametrize(
    "name",
    ["format-por.por", "format-rds.rds", "format-xpt.xpt", "merged-site-cells.xlsx"],
)
def test_stored_formats(trial, clean, name):
    assert_frame_equal(trial.read(trial.files / name), clean)
    assert trial.notes == []


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip", "zst"])
def test_compressed_text(trial, clean, suffix):
    path = trial.folder / f"rows.csv.{suffix}"
    if suffix == "zst":
        with pa.output_stream(path) as stream:
            stream.write(trial.text.encode())
    else:
        trial.rows.to_csv(path, index=False)
    assert_frame_equal(trial.read(path), clean)


def test_an_archive_holds_one_file_of_any_format(trial, clean, monkeypatch):
    path = trial.folder / "rows.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(trial.files / "format-xpt.xpt", "export/rows.xpt")
        archive.writestr("__MACOSX/._rows.xpt", "")
    assert_frame_equal(trial.read(path), clean)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.csv", trial.text)
    assert "'more.csv', not one file" in trial.refusal(path)
    (path := trial.folder / "rows.csv.gz").write_bytes(gzip.compress(trial.text.encode()))
    monkeypatch.setattr(compressed, "MAX_BYTES", path.stat().st_size + 1)
    assert "over the limit" in trial.refusal(path)


@pytest.mark.parametrize(
    "name, data", [("tibble.rds", {}), ("workspace.RData", {"sheet": "trial"})]
)
def test_the_types_of_r(trial, name, data):
    frame = trial.read(
        trial.files / name,
        data=data,
        covariates=["visits", "smoker", "town", "enrolled", "seen", "female"],
        columns={"female": {"from": "sex", "groups": {1: "female", 0: "male"}}},
        hypotheses={"h": {"treatment": "treated1", "outcome": "outcome1"}},
    )
    assert frame["site"].tolist() == ["007", "007", "NA", "None"]
    assert frame["x:town"].dropna().tolist() == ["łódź", "oslo", "oslo"]
    np.testing.assert_array_equal(
        frame[["x:visits", "x:smoker", "x:enrolled", "x:seen", "x:female", "t:h"]].T,
        [
            [1, np.nan, 3, 4],
            [1, np.nan, 0, 1],
            [10, np.nan, 18262, -1],
            [1.5, np.nan, 0, 2],
            [1, 0, np.nan, 1],
            [0, 1, 1, 0],
        ],
    )


def test_one_of_several_tables_must_be_named(trial):
    assert "'trial', 'lookup'. Name one in data.sheet" in trial.refusal(
        trial.files / "workspace.RData"
    )
    book = trial.files / "sheet-wider-wins.xlsx"
    assert "'wave1', 'wave2'. Name one in data.sheet" in trial.refusal(book)
    assert len(trial.read(book, data={"sheet": "wave2"})) == 72


@pytest.mark.parametrize("separator", ["\t", " ", ",", ";"])
@pytest.mark.parametrize("row_names", [False, True])
def test_write_table(trial, clean, separator, row_names):
    rows = trial.rows.assign(remark='a 13" screen').rename(index=lambda row: str(row + 1))
    text = rows.to_csv(
        sep=separator,
        index=row_names,
        index_label=False,
        quoting=csv.QUOTE_NONNUMERIC,
        doublequote=separator != " " and not row_names,
        escapechar="\\",
    )
    assert_frame_equal(trial.read(text), clean)


def test_unquoted_decimal_commas_are_not_taken_for_row_names(trial):
    rows = trial.rows.assign(score=trial.rows["score"].map("{:.2f}".format).str.replace(".", "@"))
    text = rows.rename_axis("id").to_csv().replace("@", ",")
    assert "row 2: there are more values than column names" in trial.refusal(text)


@pytest.mark.parametrize("name", ["q.csv", "q.tsv", "q.xlsx"])
def test_qualtrics(trial, clean, name):
    rows = trial.rows.assign(ResponseId="R_1")
    above = [["What is your\nanswer, please?"] * 7 + ["Response ID"]]
    above += [['{"ImportId":"QID1"}'] * 8] if name != "q.xlsx" else []
    export = pd.concat([pd.DataFrame(above, columns=rows.columns), rows])
    path = trial.folder / name
    if name == "q.xlsx":
        export.to_excel(path, index=False)
    else:
        options = {"sep": "\t", "encoding": "utf-16"} if name == "q.tsv" else {}
        export.to_csv(path, index=False, **options)
    assert_frame_equal(trial.read(path), clean)


def test_redcap_events_are_joined_by_record(trial, clean):
    rows = trial.rows.rename_axis("study_id").reset_index()
    baseline = rows.drop(columns="score").assign(redcap_event_name="baseline")
    later = rows[["study_id", "score"]].assign(redcap_event_name="month_6")
    export = pd.concat([baseline, later]).sort_index(kind="stable")
    assert_frame_equal(trial.read(export), clean)

    export = pd.concat([export, later.assign(score=0, redcap_event_name="month_12")])
    assert "Choose an event" in trial.refusal(export)
    chosen = {"score": {"where": {"redcap_event_name": "month_6"}}}
    assert_frame_equal(trial.read(export, columns=chosen), clean)

    visits = pd.concat([baseline, later.assign(site=rows["site"], arm=rows["arm"])])
    printed = trial.check(visits.drop(columns="redcap_event_name"))
    assert "no row with an outcome has a value of 'age', 'gender', 'bmi'" in printed


def test_declared_encodings(trial, clean):
    assert_frame_equal(trial.read("\ufeff" + trial.text, data={"encoding": "utf-8"}), clean)
    old = trial.read(trial.files / "stata13-encoding-ignored.dta", data={"encoding": "cp1250"})
    assert {"Łódź", "Poznań", "Gdańsk"} < set(old["site"])
    for name in ("unicode.dta", "unicode.sav"):
        path = trial.coded(name, trial.rows.replace("Cork", "Łódź"))
        assert "Łódź" in set(trial.read(path, data={"encoding": "cp1250"})["site"])


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("closing_row", [5, 60, None])
def test_a_stray_quote_swallows_no_rows(trial, separator, closing_row):
    lines = trial.rows.assign(remark="fine").to_csv(index=False, sep=separator).splitlines()
    lines[4] = lines[4].replace("fine", '"too long')
    if closing_row:
        lines[closing_row] += ' at 13"'
    assert "row 5: a quote" in trial.refusal("\n".join(lines))


def test_a_remark_may_have_line_breaks(trial, clean):
    assert_frame_equal(trial.read(trial.rows.assign(remark="fine,\nthanks,\n\nall, good")), clean)


def test_rows_that_are_left_out_or_cut_short_are_announced(trial, clean):
    header = trial.text.splitlines()[0]
    assert_frame_equal(trial.read(f"{trial.text}\n,,,,,,\n{header}\n"), clean)
    (note,) = trial.notes
    assert "repeat of the header" in note and "row 100" in note
    assert_frame_equal(trial.read(trial.text + "Total,,4000,,2352,,1280\n"), clean)
    assert "totals" in trial.notes[0]
    assert "fewer values than column names" in trial.check(trial.text + "Cork,control,4")
    rows = pd.concat([trial.rows, pd.DataFrame({"remark": ["withdrew"]})])
    assert "empty in every column used" in trial.check(rows)


def test_a_frame_gives_what_its_csv_gives(trial):
    rows = trial.rows.assign(
        site=trial.rows["site"].factorize()[0] + 1,
        age=trial.rows["age"].astype("Int32").mask(trial.rows.index == 3),
        bmi=trial.rows["bmi"].astype("float32"),
        gender=trial.rows["gender"].str.title().astype("category"),
        setting=trial.rows["setting"] == "urban",
        arm=trial.rows["arm"].astype(object),
    )
    before = rows.copy()
    participants, _ = read_participants(rows.set_index("site"), trial.study())
    assert_frame_equal(participants.frame, trial.read(rows), check_exact=True)
    assert participants.labels == {"gender": {"female": "Female", "male": "Male"}}
    assert_frame_equal(rows, before)
    coded = rows.assign(gender=rows["gender"].cat.rename_categories([1, 2]))
    assert set(read_participants(coded, trial.study())[0].frame["x:gender"]) == {"1", "2"}


def test_a_date_is_the_same_number_in_every_format(trial):
    days = 18262 + np.arange(96) % 40
    rows = trial.rows.assign(age=pd.to_datetime(days, unit="D").date)
    pyreadstat.write_dta(rows, trial.folder / "d.dta")
    pyreadstat.write_sav(rows, trial.folder / "d.sav")
    rows.to_excel(trial.folder / "d.xlsx")
    rows.to_parquet(trial.folder / "d.parquet")
    for source in [rows, *trial.folder.glob("d.*")]:
        np.testing.assert_array_equal(trial.read(source)["x:age"], days)
    unclear = rows.assign(age=[f"{day:%d/%m/%Y}" for day in rows["age"]])
    assert "'01/01/2020' looks like a date" in trial.refusal(unclear)


def test_a_download_is_named_without_its_query():
    assert file_name("https://example.org/a/trial.dta?raw=true#top") == "trial.dta"
