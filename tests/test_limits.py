"""`check` refuses each stated limit, and gives its number."""

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

from metahunt.cli import main

NAMES = [f"x{number}" for number in range(501)]


def refusal(folder, frame=None, **settings):
    if frame is not None:
        frame.to_csv(folder / "rows.csv", index=False)
    study = {"name": "a", "data": {"path": "rows.csv"}, "site": "site"}
    study |= {"hypotheses": {"h": {"outcome": "y"}}} | settings
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    result = CliRunner().invoke(main, ["check", str(folder / "study.yaml")])
    assert result.exit_code == 1
    return result.output


def people(rows, sites=4, covariates=0):
    values = np.random.default_rng(0).normal(size=(rows, covariates + 1))
    frame = pd.DataFrame(values, columns=["y", *NAMES[:covariates]])
    return frame.assign(site=[f"s{row % sites}" for row in range(rows)])


@pytest.mark.parametrize(
    ("frame", "settings", "number"),
    [
        (people(10_002, sites=5001), {}, "5,000"),
        (people(100), {"hypotheses": {f"h{n}": {"outcome": "y"} for n in range(1001)}}, "1,000"),
        (people(100), {"covariates": NAMES}, "500"),
        (people(100, covariates=201), {"site_covariates": NAMES[:201]}, "200"),
        (
            people(404).assign(town=[f"town {row % 101}" for row in range(404)]),
            {"covariates": ["town"]},
            "100",
        ),
    ],
    ids=["sites", "hypotheses", "covariates", "site covariates", "levels"],
)
def test_too_many(tmp_path, frame, settings, number):
    assert f"limit is {number}" in refusal(tmp_path, frame, **settings)


def test_too_many_bytes(tmp_path):
    with (tmp_path / "rows.csv").open("wb") as sparse:
        sparse.truncate(4 * 2**30 + 1)
    assert "limit of 4 GB" in refusal(tmp_path)


@pytest.mark.parametrize("files", [1, 2])
def test_too_many_rows(tmp_path, monkeypatch, files):
    monkeypatch.setattr("metahunt.participants.formats.cells.MAX_ROWS", 150)
    for number in range(files):
        people(200 // files).to_csv(tmp_path / f"rows{number}.csv", index=False)
    assert "limit of 150 rows" in refusal(tmp_path, data={"path": "rows*.csv"})
