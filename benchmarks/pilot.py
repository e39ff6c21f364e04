"""What a pilot is worth on real data: python benchmarks/pilot.py STUDY [--data FILE].

Each site is the target in turn. A random pilot is drawn from its people, and every method is
scored on the estimate of those who are left. The sources are summarised once, and the model is
fitted once for each target.
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from metahunt.analysis.additions import Additions
from metahunt.analysis.cases import Cases
from metahunt.analysis.evidence import gather
from metahunt.analysis.pilot import with_pilot
from metahunt.analysis.pilot_data import error_correlations, results_of_rows
from metahunt.analysis.preparation import prepare, site_results
from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.mixture import Mixture
from metahunt.methods.metahunt import Forecast, forecasts
from metahunt.participants.sources import data_file
from metahunt.participants.table import Participants
from metahunt.reporting.tables import as_text
from metahunt.study.loading import load_analysis
from metahunt.study.sections import LearnerChoice
from metahunt.study.settings import Study

FEWEST_LEFT = 20


def random_effects(estimates: Array, variances: Array, pilot: tuple[float, float]) -> Mixture:
    """The plain update: a flat prior on the mean, and a half-Cauchy on τ over 60 values."""
    scale = 1.5 * np.median(np.sqrt(variances))
    between = (scale * np.tan(np.pi / 2 * (np.arange(60) + 0.5) / 60))[:, None] ** 2
    precisions = 1 / (between + variances)
    total = precisions.sum(axis=1)
    means = precisions @ estimates / total
    misfit = (precisions * (estimates - means[:, None]) ** 2).sum(axis=1)
    prior, (estimate, noise) = between[:, 0] + 1 / total, pilot
    misfit += (estimate - means) ** 2 / (prior + noise) + np.log(prior + noise)
    logs = 0.5 * (np.log(precisions).sum(axis=1) - np.log(total) - misfit)
    weights, trust = np.exp(logs - logs.max()), prior / (prior + noise)
    return Mixture(weights / weights.sum(), means + trust * (estimate - means), trust * noise)


def plain(rows: Participants, hypothesis: str, task: str) -> tuple[float, float, int]:
    """A mean or a difference in means, its variance, and its size. NaN with an arm under 2."""
    responses = rows.responses(hypothesis)
    y = responses["y"]
    arms = [y[responses["t"] == arm] for arm in (1, 0)] if task == "causal" else [y]
    arms = [arm[np.isfinite(arm)] for arm in arms]
    if min(map(len, arms)) < 2:
        return np.nan, np.nan, 0
    variance = sum(arm.var(ddof=1) / len(arm) for arm in arms)
    return arms[0].mean() - sum(arm.mean() for arm in arms[1:]), variance, sum(map(len, arms))


def scored(
    before: list[Forecast],
    additions: Additions,
    pilot: Participants,
    rest: Participants,
    study: Study,
) -> Iterator[dict[str, Any]]:
    """Every interval is for the estimate of the `rest`, with that estimate's own variance."""
    after = with_pilot(before, additions, study)[0]
    unknown = with_pilot(before, replace(additions, errors={}), study)[0]
    for forecast, together, federated in zip(before, after, unknown, strict=True):
        case = forecast.case
        estimate, variance, size = plain(pilot, case.hypothesis, case.task)
        benchmark, noise, left = plain(rest, case.hypothesis, case.task)
        if not size or left < FEWEST_LEFT:
            continue
        # A pilot without variation would otherwise count as exact.
        variance = variance or np.median(case.variances * case.sizes) / size
        alone = with_pilot([forecast], replace(additions, errors={}), study)[0][0]
        methods = {
            "no pilot": forecast.predictive.average(),
            "the pilot alone": Mixture(np.ones(1), np.array([estimate]), np.array([variance])),
            "random-effects update": random_effects(
                case.estimates, case.variances, (estimate, variance)
            ),
            "MetaHunt, each hypothesis alone": alone.predictive.average(),
            "MetaHunt, without the sources' rows": federated.predictive.average(),
            "MetaHunt": together.predictive.average(),
        }
        for method, average in methods.items():
            chance = float(average.with_noise(noise).above(benchmark))
            yield {
                "task": case.task,
                "hypothesis": case.hypothesis,
                "site": case.target,
                "method": method,
                "benchmark": benchmark,
                "error": float(average.mean - benchmark) ** 2,
                "coverage": study.alpha / 2 <= chance <= 1 - study.alpha / 2,
            }


def draws(study: Study, size: int, repeats: int) -> Iterator[dict[str, Any]]:
    with data_file(study) as data:
        rows, layout = prepare(data, study)
    cases = Cases(study, gather(layout, site_results(rows, layout, study)))
    rng = np.random.default_rng(study.seed)
    for site in layout.held_out:
        own, others = rows.at([site]), rows.at([name for name in rows.sites if name != site])
        if len(own.frame) < size + FEWEST_LEFT:
            continue
        errors = {task: error_correlations(others, study, task) for task in study.active_tasks}
        found = [forecasts(next(cases.by_target(task, [site]))) for task in study.active_tasks]
        for _ in range(repeats):
            chosen = rng.permutation(len(own.frame)) < size
            pilot, rest = (replace(own, frame=own.frame[mask]) for mask in (chosen, ~chosen))
            results = results_of_rows(pilot, study, cases.evidence.basis)
            additions = Additions([result for result in results if not result.excluded], errors)
            for before in found:
                yield from scored(before, additions, pilot, rest, study)


def summarised(table: pd.DataFrame) -> pd.DataFrame:
    """Errors are relative to the benchmarks' variance. `se` is of the gain, over sites."""
    table["std_mse"] = table["error"] / table.groupby(["task", "hypothesis"])[
        "benchmark"
    ].transform("var")
    baseline = table["std_mse"].where(table["method"] == "random-effects update")
    table["gain"] = (
        baseline.groupby([table[key] for key in ("task", "site")]).transform("mean")
        - table["std_mse"]
    )
    scores = table.groupby(["task", "method"], sort=False)[["std_mse", "coverage", "gain"]].mean()
    by_site = table.groupby(["task", "method", "site"])["gain"].mean()
    return scores.assign(se=by_site.groupby(["task", "method"]).sem()).reset_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--size", type=int, default=40, help="people in each pilot")
    parser.add_argument("--repeats", type=int, default=2, help="pilots for each site")
    parser.add_argument(
        "--forests", action="store_true", help="the study's learners, not linear ones"
    )
    given = parser.parse_args()
    study = load_analysis(given.study, given.data)
    if not given.forests:
        linear = LearnerChoice(name="linear")
        study = study.changed(learners=study.learners.changed(causal=linear, prediction=linear))
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        table = pd.DataFrame(draws(study, given.size, given.repeats))
    print(as_text(summarised(table)))


if __name__ == "__main__":
    main()
