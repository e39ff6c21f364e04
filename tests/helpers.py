"""Small studies, and ways to run them."""

import contextlib
import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

from metahunt import analyse
from metahunt.cli import main
from metahunt.participants.simulated import simulate_study

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
METAHUNT = str(Path(sys.executable).with_name("metahunt"))
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real data are not here")

SMALL = {
    "name": "small",
    "data": {"path": "data.csv"},
    "site": "site",
    "covariates": ["age", "gender"],
    "site_covariates": ["setting", "age"],
    "hypotheses": {"first": {"treatment": "treated1", "outcome": "outcome1"}},
    "alpha": 0.2,
    "trees": {"causal": 8, "prediction": 8},
    "n_bases": [2, 3],
    "batches": {"targets": 1},
    "report": {"detailed_hypotheses": 1},
}


def small_data(sites=9, size=60):
    data = simulate_study(5, sites, size, 2)[0]
    return data.assign(setting=data["site"].str[-1].astype(int).mod(2).map({0: "lab", 1: "online"}))


def write_study(folder, rows=None, /, **changes):
    folder.mkdir(exist_ok=True)
    (small_data() if rows is None else rows).to_csv(folder / "data.csv", index=False)
    (folder / "study.yaml").write_text(yaml.safe_dump(SMALL | changes, sort_keys=False))
    return folder / "study.yaml"


def analysed(study_file):
    """The study in this process, which spares a test Snakemake and the figures."""
    with contextlib.chdir(study_file.parent), warnings.catch_warnings(action="ignore"):
        results = analyse(**yaml.safe_load(study_file.read_text()))
    assert results.estimates["estimate"].notna().all()
    return results


def invoke(*arguments, fails=False):
    """Run a command in this process, and return what it printed."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.output


def shell(*command, fails=False, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    output = result.stdout + result.stderr
    assert bool(result.returncode) == fails, output
    assert "Traceback" not in output, output
    return output


def read_output(path):
    return pd.read_csv(path, dtype={"site": str}, keep_default_na=False, na_values=[""])
