"""The installed package, away from the checkout, and the tutorial on its bundled study."""

import os
import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, shell

pytestmark = pytest.mark.xdist_group("package")
PIP = [sys.executable, "-m", "pip", "--quiet"]


def installed(source, folder):
    """The environment in which this copy, and not the checkout, is the package."""
    shell(*PIP, "install", "--no-deps", "--target", folder, source)
    path = os.pathsep.join(
        [str(folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
    )
    return os.environ | {"PYTHONPATH": str(folder), "PATH": path}


@pytest.fixture(scope="module")
def wheel_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shell(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    options = {"env": installed(next(folder.glob("*.whl")), folder / "package"), "cwd": folder}
    return shell("metahunt", "run", **options), options


def test_the_wheel_runs_the_bundled_study(wheel_run):
    printed, options = wheel_run
    out = options["cwd"] / "results" / "simulated"
    assert str(ROOT / "scripts") not in "".join(p.read_text() for p in out.glob(".snakemake/log/*"))
    for text in (
        printed,
        *((out / n).read_text() for n in ("report.html", "estimates.csv", "tables/causal.tex")),
    ):
        assert "simulated" in text.lower()
    truth = pd.read_csv(out / "data" / "simulated_truth.csv").query("outcome == 'outcome1'")
    estimates = (
        pd.read_csv(out / "estimates.csv")
        .query("task == 'causal' and hypothesis == 'simulated_score'")
        .merge(truth)
    )
    errors = (
        ((estimates["estimate"] - estimates["effect"]) ** 2).groupby(estimates["method"]).mean()
    )
    assert errors["metahunt"] < 0.6 * errors["site_mean"]


def test_the_tutorial(wheel_run):
    options = wheel_run[1]
    first, *blocks = re.findall(
        r"```bash\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.S
    )
    assert first.strip() == "metahunt run"  # the fixture has run it
    shell("bash", "-euc", "\n".join(blocks), **options)
    pooled, federated = (
        pd.read_csv(options["cwd"] / "results" / name / "predictions.csv").query(
            "method == 'metahunt'"
        )["estimate"]
        for name in ("tutorial", "tutorial-federated")
    )
    assert federated.tolist() == pytest.approx(pooled.tolist())


@pytest.mark.skipif(not (ROOT / ".git").exists() or not shutil.which("git"), reason="needs git")
def test_a_git_install_starts_the_replications_by_name(tmp_path):
    options = {"env": installed(f"git+{ROOT.as_uri()}", tmp_path / "package"), "cwd": tmp_path}
    assert "download_data" in shell("metahunt", "run", "manylabs1", "--dry-run", **options)
    small = ["--config", "repetitions=2", "regimes=[baseline]"]
    assert "geometric mean" in shell("metahunt", "run", "simulation", *small, **options)
