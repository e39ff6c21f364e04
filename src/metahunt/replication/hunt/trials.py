"""Simulated studies of participants, run through a real study's stages and judged by the truth."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from metahunt.analysis import prediction
from metahunt.analysis.cases import Cases
from metahunt.analysis.evidence import gather
from metahunt.analysis.prediction import Predicted
from metahunt.analysis.preparation import prepare, site_results
from metahunt.core.arrays import Array
from metahunt.core.seeds import derive_seed
from metahunt.estimators.meta_regression import MetaRegression
from metahunt.methods.case import Case
from metahunt.replication.hunt.populations import COVARIATES, POPULATIONS, SITE_COVARIATES, World
from metahunt.replication.hunt.study import ALPHA
from metahunt.study.settings import Study

TARGETS, TARGET_ROWS = 6, 50
PAIRS_OF_TRUTHS = 200
BASELINES = ["metahunt_published", "pooled_ml", "minimax_regret", "maximin"]
# The costly baselines run in one study of every few. Errors need fewer studies than coverage.
COMPARED_EVERY = 5
_FEWEST_STUDIES = 2  # for a Monte Carlo error
_FEWEST_FOR_MODERATORS = 10  # sites; the usual advice is against a meta-regression of fewer


def study_numbers(regime: str, repetition: int, repetitions: int) -> range:
    """The regime's studies that fall to one repetition, which may be none."""
    count = max(round(POPULATIONS[regime].effort * repetitions), _FEWEST_STUDIES)
    return range(repetition, count, repetitions)


def run_trial(seed: int, regime: str, number: int, trees: int) -> pd.DataFrame:
    """One row per method, averaged over the new sites and the truths that each could have."""
    seed = derive_seed(seed, "participants", regime, number)
    world = World(POPULATIONS[regime], seed)
    compared = number % COMPARED_EVERY == 0 or number < _FEWEST_STUDIES
    study = _study(world.population.task, seed, trees, BASELINES if compared else [])
    sources, targets = world.sources(), world.targets(TARGETS, TARGET_ROWS)
    cases, predicted = _predicted(study, sources, targets)
    scores = [
        row
        for site in cases.targets
        for row in _judged(world, cases.case(study.tasks[0], "outcome", site), cases, predicted)
    ]
    means = pd.DataFrame(scores).groupby("method", sort=False).mean().reset_index()
    return means.assign(regime=regime, repetition=number)


def _study(task: str, seed: int, trees: int, methods: list[str]) -> Study:
    arms = {"treatment": "treated"} if task == "causal" else {}
    settings = {
        "name": "simulation",
        "seed": seed,
        "site": "site",
        "covariates": COVARIATES,
        "site_covariates": SITE_COVARIATES,
        "hypotheses": {"outcome": {"outcome": "outcome"} | arms},
        "tasks": [task],
        "randomised": True,
        "alpha": ALPHA,
        "methods": methods,
        "trees": {"causal": trees, "prediction": trees},
        "validation_sites": 3,
    }
    return Study.checked(settings, Path(), "simulation")


def _predicted(
    study: Study, sources: pd.DataFrame, targets: pd.DataFrame
) -> tuple[Cases, Predicted]:
    rows, layout = prepare(sources, study, targets)
    evidence = gather(layout, site_results(rows, layout, study))
    # The truth is known, so no source need be held out.
    layout = replace(layout, held_out=[])
    cases = Cases(study, replace(evidence, layout=layout, targets=layout.new))
    parts = [
        prediction.leave_one_site_out(cases, pd.DataFrame()),
        prediction.baselines(cases),
        prediction.row_baselines(cases, rows, study.hypotheses),
    ]
    return cases, Predicted.combined(parts)


def _judged(
    world: World, case: Case, cases: Cases, predicted: Predicted
) -> Iterator[dict[str, Any]]:
    grid, weights = cases.layout.grid, case.grid_weights
    people = grid.points.iloc[grid.indices[case.target]].assign(**case.covariates.iloc[-1])
    truths = world.possible_functions(people, PAIRS_OF_TRUTHS)
    expected, averages = truths.mean(axis=0), truths @ weights

    def of_average(lower: float, upper: float) -> dict[str, float]:
        covered = (lower <= averages) & (averages <= upper)
        return {"coverage": covered.mean(), "length": upper - lower}

    for row in predicted.estimates[predicted.estimates["site"] == case.target].to_dict("records"):
        scores = {"method": row["method"], "error": weights @ (row["function"] - expected) ** 2}
        if row["method"] == "metahunt":
            band = predicted.functions[predicted.functions["site"] == case.target]
            inside = (band["lower"].to_numpy() <= truths) & (truths <= band["upper"].to_numpy())
            scores |= of_average(row["lower"], row["upper"])
            scores["pointwise"] = inside.mean(axis=0) @ weights
            scores["variation"] = weights @ (expected - weights @ expected) ** 2
        yield scores
    yield {"method": "meta_analysis"} | of_average(*t_interval(case.estimates, case.variances))
    if len(case.estimates) >= _FEWEST_FOR_MODERATORS:
        interval = t_interval(case.estimates, case.variances, case.covariates.to_numpy())
        yield {"method": "meta_regression"} | of_average(*interval)


def t_interval(
    estimates: Array, variances: Array, moderators: Array | None = None
) -> tuple[float, float]:
    """The prediction interval of metafor's `predict(rma(yi, vi, mods, test = "t"))`.

    `moderators` has a row for each source, and then the target's.
    """
    W = np.empty((len(estimates) + 1, 0)) if moderators is None else moderators
    lower, upper = (
        MetaRegression().fit(W[:-1], estimates, variances).predict_interval(W[-1:], ALPHA)
    )
    freedom = len(estimates) - W.shape[1] - 1
    half = (upper - lower).item() / 2 * stdtrit(freedom, 1 - ALPHA / 2) / ndtri(1 - ALPHA / 2)
    centre = (upper + lower).item() / 2
    return centre - half, centre + half
