"""Wall time and peak memory of what users run.

python benchmarks/commands.py bundled|scale|library [--hypotheses N] [--grow sites]
python benchmarks/commands.py time -- metahunt run manylabs1 --data FILE
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import yaml

METAHUNT = str(Path(sys.executable).with_name("metahunt"))
DIRECTIONS = ["site_size", "hypotheses", "sites"]
LIBRARY = """
import numpy as np
from metahunt import MetaHunt
rng = np.random.default_rng(0)
W = rng.normal(size=(2000, 6))
weights = np.exp(W[:, :2] @ rng.normal(size=(2, 4)) + rng.normal(size=(2000, 4)) / 2)
F = weights / weights.sum(axis=1, keepdims=True) @ rng.normal(size=(4, 10_000))
F += rng.normal(size=F.shape) / 4
model = MetaHunt({settings}).fit(W, F, sample_sizes=rng.integers(50, 500, 2000))
model.predict(W[:10]), model.predict_interval(W[:10])
"""


def measure(label: str, *command: object, folder: str | None = None) -> None:
    """Memory is the largest sum over the command's processes, sampled five times a second."""
    started, peak = time.perf_counter(), 0
    process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL)
    while True:
        try:
            status = process.wait(0.2)
            break
        except subprocess.TimeoutExpired:
            with contextlib.suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                family = [parent, *parent.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
    if status:
        sys.exit(f"{label} failed")
    print(f"{label:<44}{time.perf_counter() - started:8.2f} s{peak / 2**20:8.0f} MB", flush=True)


def bundled(folder: str) -> None:
    data = "results/simulated/data/simulated.csv"
    measure("metahunt --help", METAHUNT, "--help")
    measure("bundled study", METAHUNT, "run", folder=folder)
    measure("rerun with nothing to do", METAHUNT, "run", folder=folder)
    measure("the report alone", METAHUNT, "run", "--forcerun", "write_report", folder=folder)
    measure("check", METAHUNT, "check", "simulated", folder=folder)
    measure("maximin", METAHUNT, "maximin", "simulated", folder=folder)
    measure("grid", METAHUNT, "grid", "simulated", "--target", "simulated_36", folder=folder)
    site = [METAHUNT, "site", "protocol.json", data]
    measure("site, 3 hypotheses", *site, "--name", "simulated_01", folder=folder)
    measure("site --each, 36 sites", *site, "--each", "--out", "in", folder=folder)
    measure("predict, 35 sites", METAHUNT, "predict", "protocol.json", "in", folder=folder)


def scale(folder: str, hypotheses: int, directions: list[str]) -> None:
    base = {"sites": 36, "site_size": 120, "hypotheses": hypotheses}
    for grown in (None, *directions):
        shape = {key: value * (10 if key == grown else 1) for key, value in base.items()}
        study = {
            "name": str(grown),
            "data": {"simulate": shape},
            "site": "site",
            "covariates": ["age", "gender", "politics"],
            "site_covariates": ["setting", "abroad", "age", "gender", "politics"],
            "covariate_shift": True,
            "randomised": True,
            "batches": {"sites": 2} if shape["hypotheses"] == 1 else {},
            "hypotheses": {
                f"h{n}": {"treatment": f"treated{n}", "outcome": f"outcome{n}"}
                for n in range(1, shape["hypotheses"] + 1)
            },
        }
        Path(folder, "study.yaml").write_text(yaml.safe_dump(study))
        label = ", ".join(f"{key} {value}" for key, value in shape.items())
        measure(label, METAHUNT, "run", "study.yaml", folder=folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["bundled", "scale", "library", "time"])
    parser.add_argument("command", nargs="*")
    parser.add_argument("--hypotheses", type=int, default=15, help="of the study that is scaled")
    parser.add_argument("--grow", nargs="+", choices=DIRECTIONS, default=DIRECTIONS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "bundled":
            bundled(folder)
        elif arguments.what == "scale":
            scale(folder, arguments.hypotheses, arguments.grow)
        elif arguments.what == "time":
            measure("command", *arguments.command)
        else:
            for label, settings in (("default", ""), ("published", "None, True, 'dirichlet'")):
                script = LIBRARY.format(settings=settings)
                measure(
                    f"2,000 sites by 10,000 points, {label}",
                    sys.executable,
                    "-W",
                    "ignore",
                    "-c",
                    script,
                )


if __name__ == "__main__":
    main()
