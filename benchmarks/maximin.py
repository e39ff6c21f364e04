"""Time one fit and one interval, beside MaximinInfer if the Rscript on PATH has it.

Both get the same two sites of 500 rows, 500 target rows and 500 draws, on one thread. Neither
time includes starting the interpreter or loading packages.
"""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from metahunt import Maximin
from metahunt.core.arrays import Array
from metahunt.replication.maximin.simulation.settings import load_settings
from metahunt.reporting.tables import as_text

ROWS = 500
REPEATS = 5


def time_ours(Xs: Array, ys: Array, target: Array, loading: Array) -> list[float]:
    """Seconds, the estimate, and the interval's ends."""
    with threadpool_limits(1):
        started = time.perf_counter()
        fit = Maximin().fit(Xs, ys, target=target)
        lower, upper = fit.confidence_interval(loading)
        return [time.perf_counter() - started, fit.estimate(loading), lower, upper]


def time_r(Xs: Array, ys: Array, target: Array, loading: Array) -> list[float]:
    tables = {f"site{k + 1}": np.column_stack([ys[k], Xs[k]]) for k in range(len(Xs))}
    with tempfile.TemporaryDirectory() as folder:
        for name, table in (tables | {"target": target, "loading": loading}).items():
            np.savetxt(Path(folder, f"{name}.csv"), table, delimiter=",")
        output = subprocess.check_output(
            ["Rscript", Path(__file__).with_suffix(".R"), folder],
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            text=True,
        )
    return [float(word) for word in output.splitlines()[-1].split()]


def r_is_installed() -> bool:
    if not shutil.which("Rscript"):
        return False
    probe = subprocess.run(["Rscript", "-e", "library(MaximinInfer)"], capture_output=True)
    return probe.returncode == 0


def main() -> None:
    with_r, rows = r_is_installed(), []
    for covariates in (30, 500):
        (setting,) = load_settings(["I-7"], covariates)
        generator = np.random.default_rng(covariates)
        Xs = generator.standard_normal((2, ROWS, covariates))
        ys = setting.outcomes(Xs, generator.standard_normal((2, ROWS)))
        work = Xs, ys, generator.standard_normal((ROWS, covariates)), setting.loading
        first, *later = [time_ours(*work) for _ in range(1 + REPEATS)]
        runs = {"metahunt, first call": first, "metahunt, median": np.median(later, axis=0)}
        if with_r:
            runs["MaximinInfer"] = time_r(*work)
        for name, (seconds, *answer) in runs.items():
            speed_up = runs["MaximinInfer"][0] / seconds if with_r else np.nan
            rows.append([covariates, name, seconds, speed_up, *answer])
    columns = ["p", "Program", "Seconds", "Speed-up", "Estimate", "Lower", "Upper"]
    print(as_text(pd.DataFrame(rows, columns=columns)))
    if not with_r:
        print("MaximinInfer is not installed, so there is no comparison.")


if __name__ == "__main__":
    main()
