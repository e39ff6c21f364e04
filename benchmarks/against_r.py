"""Time our stages beside R's, on the same input, tree counts and one thread.

R needs MetaHunt, grf, ranger and metafor, and Rscript on PATH. Without them, only we are timed.
"""

import os
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from metahunt import MetaHunt, MetaRegression
from metahunt.estimators.design import Design
from metahunt.replication.hunt.regimes import Regime, simulate
from metahunt.reporting.tables import as_text
from metahunt.sites.learners import Learner
from metahunt.sites.nuisance import Experiment
from metahunt.study.sections import LearnerChoice

TREES = 200, 100
COUNTS = [2, 3, 4, 5, 6]
# How often Many Labs needs each: 540 targets or site models in each task, and 3 baselines.
IN_MANY_LABS = {"tuning": 1080, "forests": 540, "meta_regression": 162}


def timed(work: Callable[[], object], times: int = 15) -> tuple[float, float]:
    """CPU seconds of the first call, which loads compiled code, and the median of the rest."""
    seconds = []
    for _ in range(times + 1):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return seconds[0], float(np.median(seconds[1:]))


def time_r(tables: dict[str, pd.DataFrame]) -> dict[str, float]:
    if not shutil.which("Rscript"):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_csv(Path(folder, f"{name}.csv"), index=False)
        command = ["Rscript", str(Path(__file__).with_name("metahunt.R")), folder, *map(str, TREES)]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        result = subprocess.run(command, capture_output=True, text=True, env=one_thread)
    if result.returncode:
        print(f"R did not finish: {result.stderr.strip()}")
    return {name: float(seconds) for name, seconds in map(str.split, result.stdout.splitlines())}


def main() -> None:
    sample, _ = simulate(Regime(sites=36, covariates=6), 1, seed=2027)
    W, F, rng = sample.covariates, sample.observed, np.random.default_rng(0)
    X, grid = (
        rng.integers(0, 9, (170, 5)).astype(float),
        rng.integers(0, 9, (2800, 5)).astype(float),
    )
    arm, outcome = rng.random(170) < 0.5, rng.normal(size=170)
    trial = Experiment(X, arm, outcome, np.full(170, 0.5), Design.of(170, None, None, None))

    def default() -> object:
        model = MetaHunt().fit(W, F, sample_sizes=sample.sizes)
        return model.predict(W[:1]), model.predict_interval(W[:1])

    def forests() -> object:
        effect = Learner(LearnerChoice(name="causal_forest"), TREES[0], 5, 0).fit_effect(trial)
        outcome = Learner(LearnerChoice(name="random_forest"), TREES[1], 5, 0).fit_regression(
            X, trial.y
        )
        return effect(grid), outcome(grid)

    work = {
        "published": lambda: MetaHunt(COUNTS, False, "dirichlet").fit(W, F).predict(W[:1]),
        "default": default,
        "tuning": lambda: MetaHunt(COUNTS, "cv", "dirichlet").fit(W, F).predict(W[:1]),
        "forests": forests,
        "meta_regression": lambda: [
            MetaRegression().fit(W, F.mean(axis=1), np.full(36, 0.01)).predict(W) for _ in range(10)
        ],
    }
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        ours = {name: timed(task) for name, task in work.items()}
    columns = [f"x{number}" for number in range(5)]
    rows = pd.DataFrame({"y": trial.y, "t": trial.treated * 1}).join(
        pd.DataFrame(X, columns=columns)
    )
    inputs = {"W": pd.DataFrame(W), "F": pd.DataFrame(F), "rows": rows}
    theirs = time_r(inputs | {"grid": pd.DataFrame(grid, columns=columns)})
    table = pd.DataFrame(ours, ["ours, first (s)", "ours (s)"]).T
    table["R (s)"] = pd.Series(theirs | {"default": theirs.get("published", np.nan)})
    table["speed-up"] = table["R (s)"] / table["ours (s)"]
    print(as_text(table.rename_axis("work").reset_index()))
    total = (table["R (s)"] * pd.Series(IN_MANY_LABS)).sum(min_count=len(IN_MANY_LABS))
    print(f"\nMany Labs in R, extrapolated from these samples alone: {total / 60:.0f} minutes")


if __name__ == "__main__":
    main()
