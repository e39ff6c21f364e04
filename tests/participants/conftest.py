"""A small trial, and ways to read it as a study after a change to its rows or its settings."""

from pathlib import Path

import pandas as pd
import pytest
import yaml
from helpers import invoke

from metahunt.participants.table import read_participants
from metahunt.study.loading import load_study

FILES = Path(__file__).parent / "files"
STUDY = {
    "name": "case",
    "site": "site",
    "covariates": ["age", "gender", "bmi"],
    "site_covariates": ["setting"],
    "randomised": True,
    "hypotheses": {
        "main": {
            "treatment": "arm",
            "treated": "coaching",
            "control": "control",
            "outcome": "score",
        }
    },
}


class Trial:
    """96 simulated people at four sites. `rows` is a DataFrame, a file's text, or a path."""

    files = FILES
    main = STUDY["hypotheses"]["main"]

    def __init__(self, folder):
        self.folder = folder
        self.text = (FILES / "clean.csv").read_text()
        self.rows = pd.read_csv(FILES / "clean.csv")

    def write(self, rows=None, data=None, **changes):
        rows = self.text if rows is None else rows
        if isinstance(rows, pd.DataFrame):
            rows = rows.to_csv(index=False)
        if isinstance(rows, str):
            (self.folder / "data.csv").write_bytes(rows.encode())
            rows = "data.csv"
        path = list(map(str, rows)) if isinstance(rows, list) else str(rows)
        settings = STUDY | {"data": {"path": path} | (data or {})} | changes
        (self.folder / "study.yaml").write_text(yaml.safe_dump(settings))
        return self.folder / "study.yaml"

    def study(self, rows=None, **changes):
        return load_study(self.write(rows, **changes))

    def read(self, rows=None, **changes):
        study = self.study(rows, **changes)
        self.participants, self.notes = read_participants(study.data.files(), study)
        return self.participants.frame

    def check(self, rows=None, fails=False, **changes):
        return invoke("check", self.write(rows, **changes), fails=fails)

    def refusal(self, rows=None, **changes):
        return self.check(rows, fails=True, **changes)

    def coded(self, name="coded.sav", rows=None, **labels):
        """A file in which each column of `labels` holds codes with these value labels."""
        import pyreadstat

        rows = self.rows if rows is None else rows
        codes = {
            column: rows[column].map({label: code for code, label in own.items()})
            for column, own in labels.items()
        }
        write = pyreadstat.write_sav if name.endswith("sav") else pyreadstat.write_dta
        write(rows.assign(**codes), self.folder / name, variable_value_labels=labels)
        return self.folder / name


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


@pytest.fixture
def clean(trial):
    return trial.read()
