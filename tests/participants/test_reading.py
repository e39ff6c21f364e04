"""Files as people save them give the clean file's participants, or a message with the cause."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import ROOT, SHARED, SMALL, needs_shared
from pandas.testing import assert_frame_equal

from metahunt import InputError, MetaHuntError
from metahunt.analysis.preparation import prepare, site_results
from metahunt.core.download import download
from metahunt.participants.formats import cells
from metahunt.participants.table import read_participants
from metahunt.sites.aggregates import results_frame
from metahunt.study.loading import load_study, resolve_study

CLEAN = pd.DataFrame(
    {
        "site": ["007", "007", "NA", "None"],
        "age": [20.5, np.nan, 31.25, 40],
        "gender": ["f", "m", "NA", "f"],
        "setting": ["lab", "lab", "web", "web"],
        "treated1": [0, 1, 1, 0],
        "outcome1": [1.5, -2.0, np.nan, 0.25],
    }
)
TEXT = CLEAN.to_csv(index=False)


def read(path, **changes):
    return read_participants(path, resolve_study(SMALL | changes, path.parent, "study"))[0].frame


@pytest.fixture
def from_text(tmp_path):
    def load(text, encoding="utf-8", **changes):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return read(tmp_path / "data.csv", **changes)

    return load


def test_names_stay_text(from_text):
    frame = from_text(TEXT)
    assert frame["site"].tolist() == ["007", "007", "NA", "None"]
    assert frame["x:gender"].tolist() == ["f", "m", "na", "f"]


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace(",", "\t"),
        TEXT.replace(",", ";").replace(".", ","),
        TEXT.replace(",", " , "),
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        "My study, 2024\n\n" + TEXT,
        TEXT.replace("\n", "\n\n,,,,,\n"),
        TEXT.replace("site,age", "SITE, Age").replace(",f,", ",F,", 1),
        TEXT.replace(",,", ",NA,").replace(",\n", ",n/a\n"),
        CLEAN.assign(treated1=["No", "YES", "y", "false"]).to_csv(),
    ],
)
def test_variants_of_a_text_file(from_text, text):
    assert_frame_equal(from_text(text), from_text(TEXT))


def test_spaces_may_group_thousands(from_text):
    text = CLEAN.assign(age=["1 980,5", "12\u00a0000", "", "7"]).to_csv(index=False, sep=";")
    assert from_text(text)["x:age"].dropna().tolist() == [1980.5, 12000, 7]


def test_both_encodings_of_an_accent_are_one_name(from_text):
    names = ["Z\u00fcrich", "Zu\u0308rich"] * 2
    frame = from_text(CLEAN.assign(site=names, gender=names).to_csv(index=False))
    assert frame["site"].nunique() == frame["x:gender"].nunique() == 1


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "sav", "dta"])
def test_formats(from_text, tmp_path, suffix):
    path = tmp_path / f"data.{suffix}"
    writers = {
        "xlsx": lambda: CLEAN.to_excel(path, startrow=2, index=False),
        "parquet": lambda: CLEAN.to_parquet(path),
        "sav": lambda: pyreadstat.write_sav(CLEAN.assign(site=CLEAN["site"] + "  "), path),
        "dta": lambda: pyreadstat.write_dta(
            CLEAN, path, variable_value_labels={"treated1": {0: "same", 1: "same"}}
        ),
    }
    writers[suffix]()
    assert_frame_equal(read(path), from_text(TEXT))


def test_declared_missing_codes(from_text, tmp_path):
    pyreadstat.write_sav(
        CLEAN.fillna(9), tmp_path / "data.sav", missing_ranges={"age": [9], "outcome1": [9]}
    )
    assert_frame_equal(read(tmp_path / "data.sav"), from_text(TEXT))
    coded = from_text(CLEAN.fillna(-99).to_csv(index=False), data={"missing": [-99]})
    assert_frame_equal(coded, from_text(TEXT))


def test_more_arms_narrow_to_a_contrast(from_text):
    text = CLEAN.assign(treated1=["small", "Big", "aide", "big"]).to_csv(index=False)
    contrast = {"first": SMALL["hypotheses"]["first"] | {"treated": "small", "control": "big"}}
    np.testing.assert_array_equal(
        from_text(text, hypotheses=contrast)["t:first"], [1, 0, np.nan, 0]
    )
    with pytest.raises(InputError, match="arms 'aide', 'big', 'small'.*hypotheses.first"):
        from_text(text)


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "is empty"),
        (TEXT.splitlines()[0], "no rows"),
        (TEXT.replace("outcome1", "outcom"), "no column 'outcome1'. Did you mean 'outcom'"),
        (TEXT.replace("31.25", "31 yrs"), "column 'age', row 4: '31 yrs' is not a number"),
        (TEXT.replace("0.25", "inf"), "'inf' is not a number"),
        (TEXT.replace("20.5", '"1,234"'), "data.decimal"),
        (TEXT.replace("20.5", "20,5"), "row 2: there are more values"),
        (TEXT.replace("None", "na"), "'NA', 'na' differ only in letter case"),
        (TEXT.replace("setting", "age"), "2 columns called 'age'"),
    ],
)
def test_faults_are_named(from_text, text, message):
    with pytest.raises(InputError, match=message):
        from_text(text)


def test_another_encoding_is_declared(from_text):
    text = TEXT.replace("None", "Zürich")
    with pytest.raises(InputError, match="data.encoding"):
        from_text(text, "cp1252")
    assert from_text(text, "cp1252", data={"encoding": "cp1252"})["site"][3] == "Zürich"


def test_the_row_limit(from_text, monkeypatch):
    monkeypatch.setattr(cells, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="limit of 3 rows"):
        from_text(TEXT)


def test_download_verifies_and_caches(from_text, tmp_path, monkeypatch):
    monkeypatch.setenv("METAHUNT_CACHE", str(tmp_path / "cache"))
    pyreadstat.write_sav(CLEAN, tmp_path / "Cleaned.sav")
    content = (tmp_path / "Cleaned.sav").read_bytes()
    checksum = "git-blob:" + hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/Cleaned.sav"
        assert_frame_equal(read(download(url, checksum)), from_text(TEXT))
        with pytest.raises(MetaHuntError, match="does not match"):
            download(url, "sha256:00")
        with pytest.raises(
            MetaHuntError, match="Could not download .*absent.* pass it with --data"
        ):
            download(url + "absent", "sha256:00")
        server.shutdown()
    assert download(url, checksum).read_bytes() == content
    assert not list((tmp_path / "cache" / "00").iterdir())


@needs_shared
@pytest.mark.parametrize("as_spss", [False, True])
def test_many_labs_benchmarks(as_spss, tmp_path):
    path = SHARED / "manylabs1" / "manylabs1.csv"
    if as_spss:
        frame = pd.read_csv(path, dtype={"race": str})
        padded = {name: frame[name].fillna("-") + "   " for name in ("referrer", "sex", "race")}
        pyreadstat.write_sav(frame.assign(**padded), path := tmp_path / "official.sav")
    study = load_study(ROOT / "config" / "manylabs1.yaml", path)
    results = results_frame(list(site_results(*prepare(path, study), study, fit=False)))
    expected = pd.read_csv(SHARED / "manylabs1" / "site_benchmarks.csv")
    for task, column in (("causal", "ate"), ("prediction", "mean")):
        both = results[results["task"] == task].merge(expected, on=["hypothesis", "site", "n"])
        assert len(both) == 540
        np.testing.assert_allclose(
            both[["estimate", "se"]], both[[column, f"{column}_se"]], rtol=1e-8, atol=1e-9
        )
