"""Each reading's scores, and its distance from the talk's."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from metahunt.analysis.benchmarks import with_benchmarks
from metahunt.analysis.evidence import Evidence
from metahunt.analysis.running import KEYS
from metahunt.analysis.scores import scores_by_hypothesis
from metahunt.replication.readings.choices import (
    ALL_HYPOTHESES,
    BY_SIZE,
    CHOICES,
    DENOMINATORS,
    EQUAL,
    OURS,
    OURS_IN_ESTIMATES,
    VARIANCE,
    WEIGHTS,
    Reading,
    sees_target,
    under,
)
from metahunt.study.readings import Readings
from metahunt.study.settings import Study

FIGURES = ["std_mse", "coverage", "relative_length"]  # the talk's columns
ROW = ["task", "method"]


def beside_benchmarks(estimates: pd.DataFrame, study: Study, evidence: Evidence) -> pd.DataFrame:
    """Adds each target's benchmark and size, which are the same under every reading."""
    sites = with_benchmarks(evidence.table(), study)[[*KEYS, "benchmark", "n"]]
    return estimates.drop(columns="details").merge(sites.dropna(subset="benchmark"), on=KEYS)


def standardised_errors(estimates: pd.DataFrame, denominator: str, weights: str) -> pd.Series:
    """By hypothesis and method, for one task.

    With weights w that sum to 1 and the benchmarks' weighted mean b̄, the variance is
    Σ w (b − b̄)² / (1 − Σ w²). A site differs from the mean of the others by (b − b̄) / (1 − w).
    """
    groups = estimates.groupby(["hypothesis", "method"], sort=False)
    group, benchmark = groups.ngroup().to_numpy(), estimates["benchmark"].to_numpy()

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, values)

    def shares(by_size: bool) -> np.ndarray:
        sizes = estimates["n"].to_numpy(float) if by_size else np.ones(len(group))
        return sizes / total(sizes)[group]

    error = total(shares(weights != EQUAL) * (estimates["estimate"].to_numpy() - benchmark) ** 2)
    w = shares(weights == BY_SIZE)
    squares = w * (benchmark - total(w * benchmark)[group]) ** 2
    if denominator == VARIANCE:
        scale = total(squares) / (1 - total(w**2))
    else:
        scale = total(squares / (1 - w) ** 2)
    return pd.Series(error / np.where(scale > 0, scale, np.nan), groups.size().index)


def score_readings(estimates: pd.DataFrame, readings: Readings) -> pd.DataFrame:
    """A row for each reading, task and method. The published recipe depends on every choice."""
    tried = estimates[list(OURS_IN_ESTIMATES)].dropna().drop_duplicates()
    return pd.concat(
        [
            scores
            for _, choices in tried.iterrows()
            for scores in scores_under(estimates, choices.to_dict(), readings)
        ],
        ignore_index=True,
    )


def scores_under(
    estimates: pd.DataFrame, reading: Reading, readings: Readings
) -> Iterator[pd.DataFrame]:
    """The estimates of one reading, scored in every way."""
    subsets: dict[str, list[str]] = {ALL_HYPOTHESES: []}
    subsets |= {f"without {name}": [name] for name in readings.left_out}
    for task, own in under(estimates, reading).groupby("task"):
        usual = scores_by_hypothesis(own, readings.study.alpha).set_index(["hypothesis", "method"])
        for denominator, weights in product(DENOMINATORS, WEIGHTS):
            scores = usual[FIGURES].assign(std_mse=standardised_errors(own, denominator, weights))
            for label, dropped in subsets.items():
                kept = scores.drop(dropped, level="hypothesis", errors="ignore")
                ways = {"denominator": denominator, "weights": weights, "hypotheses": label}
                means = kept.groupby("method", sort=False).mean().reset_index()
                yield means.assign(**(reading | ways), task=task)[[*CHOICES, *ROW, *FIGURES]]


def talks_figures(readings: Readings) -> pd.DataFrame:
    """Indexed by task and method."""
    published = readings.study.report.published
    rows = [(task, name, *own) for task, table in published.items() for name, own in table.items()]
    return pd.DataFrame(rows, columns=[*ROW, *FIGURES]).set_index(ROW)


def ranked(scores: pd.DataFrame, talk: pd.DataFrame) -> pd.DataFrame:
    """A row for each reading, nearest first.

    `distance` is the root mean square of log(ours / the talk's), over all the talk's figures.
    `mse_distance` takes only its standardised MSEs. A figure that is missing counts as far off.
    """
    ours = scores.set_index([*CHOICES, *ROW])[FIGURES]
    ours = ours[ours.index.droplevel(CHOICES).isin(talk.index)]
    with np.errstate(divide="ignore"):
        ratios = ours / talk.loc[ours.index.droplevel(CHOICES)].to_numpy()
        squares = (ratios.map(np.log) ** 2).fillna(np.inf)
    means = squares.groupby(CHOICES, sort=False).mean()
    distances = pd.DataFrame({"distance": means.mean(axis=1), "mse_distance": means["std_mse"]})
    table = (distances**0.5).reset_index().sort_values("distance", kind="stable", ignore_index=True)
    table.insert(len(CHOICES), "sees_target", [sees_target(own) for own in readings_of(table)])
    return table


def readings_of(table: pd.DataFrame) -> list[Reading]:
    return [dict(zip(CHOICES, row, strict=True)) for row in table[CHOICES].to_numpy()]


def featured(ranking: pd.DataFrame) -> dict[str, Reading]:
    """The readings that are shown in full, and under which our default is scored."""
    blind = ranking[~ranking["sees_target"]]
    return {
        "Nearest": readings_of(ranking)[0],
        "Nearest blind": readings_of(blind)[0],
        "Ours": OURS,
    }
