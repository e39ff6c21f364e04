"""Simulated trials with a design or a special outcome, and quick ways to analyse them."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from metahunt import analyse
from metahunt.analysis.preparation import prepare, site_results
from metahunt.study.settings import Study

QUICK = {"site": "site", "learners": {"causal": "linear", "prediction": "linear"}, "methods": []}
NEW = {"targets": {"sites": ["new"]}}


def people(rng, sites, size):
    """The last site is called "new"."""
    names = [*(f"s{number:02}" for number in range(sites - 1)), "new"]
    rows = pd.DataFrame({"site": np.repeat(names, size), "number": np.repeat(range(sites), size)})
    count = len(rows)
    return rows.assign(
        x=rng.normal(size=count), old=rng.integers(2, size=count), arm=rng.integers(2, size=count)
    )


def cluster_trial(rng, sites=8, clusters=10, spread=0.5, between=0.2):
    """Half of each site's clusters are treated. `effect` is the truth at each row's site."""
    sizes = rng.integers(8, 40, sites * clusters)
    village = np.repeat(np.arange(len(sizes)), sizes)
    rows = people(rng, sites, np.bincount(village // clusters))
    rows = rows.assign(village=village % clusters, arm=village % 2)
    rows["effect"] = (0.5 + between * rng.normal(size=sites))[rows["number"]]
    noise = spread * rng.normal(size=len(sizes))[village] + rng.normal(size=len(rows))
    return rows.assign(y=rows["arm"] * rows["effect"] + rows["x"] / 2 + noise)


def run(rows, hypothesis, **settings):
    hypotheses = {"h": {"outcome": "y", "treatment": "arm"} | hypothesis}
    with warnings.catch_warnings(action="ignore"):
        return analyse(rows, **QUICK | {"hypotheses": hypotheses} | settings)


def own_results(rows, hypothesis, **settings):
    """Each site's counts and own estimates for the first task, with no model fitted."""
    study = {"name": "study", "site": "site", "hypotheses": {"h": hypothesis}} | settings
    study = Study.checked(study, Path(), "the study")
    study = study.changed(tasks=study.tasks_of("h")[:1])
    return list(site_results(*prepare(rows, study, for_fitting=False), study, fit=False))


def predicted(results, task="causal"):
    return results.predictions.query("task == @task").set_index("method")
