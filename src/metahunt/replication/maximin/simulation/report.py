"""The report of the simulations."""

from pathlib import Path

import pandas as pd

from metahunt.replication.maximin.outputs import Item, saved_figure, saved_table
from metahunt.replication.maximin.simulation import figures, tables
from metahunt.replication.maximin.simulation.m_out_of_n import SCHEMES
from metahunt.replication.maximin.simulation.scores import interval_scores, survival_scores
from metahunt.replication.maximin.simulation.settings import published
from metahunt.reporting.page import Report, Section
from metahunt.study.replications import Intervals, MaximinSimulation, Resampling, Survival

_NOTE = "Simulated data"
_FEW_REPETITIONS = 100


def write_simulation_report(
    folder: Path,
    study: MaximinSimulation,
    intervals: pd.DataFrame,
    resampling: pd.DataFrame,
    survival: pd.DataFrame | None = None,
) -> None:
    high, low = interval_scores(intervals), interval_scores(resampling)
    sections = [
        _intervals_section(folder, study.intervals, intervals, high, low),
        _resampling_section(folder, study.resampling, low),
    ]
    if survival is not None:
        sections.append(_survival_section(folder, study.survival, survival_scores(survival)))
    answer = [
        f"With {study.intervals.covariates} covariates, the proposed 95% interval covers "
        f"the maximin effect in {_span(high.coverage)} of repetitions, depending on the setting. "
        f"An interval that assumes normality covers it in {_span(high.normality_coverage)}. "
        f"Ours is {_span(high.length / published('intervals').length)} as long as the talk's.",
        f"With 30 covariates it covers in {_span(low.coverage)}, and subsampling and the "
        f"m-out-of-n bootstrap in {_span(low[SCHEMES].stack())}.",
    ]
    banner = "All data here are simulated."
    if min(study.intervals.repetitions, study.resampling.repetitions) < _FEW_REPETITIONS:
        banner += " This run has too few repetitions to judge coverage."
    title = "Maximin effects: the simulations"
    Report(title, answer, sections, banner).write(folder)


def _span(shares: pd.Series) -> str:
    return f"{shares.min():.1%} to {shares.max():.1%}"


def _intervals_section(
    folder: Path, part: Intervals, results: pd.DataFrame, high: pd.DataFrame, low: pd.DataFrame
) -> Section:
    size = f"p = {part.covariates}, {part.repetitions} repetitions"
    explanation = (
        "In I-1 to I-6, four sites are nearly alike, so their weights are unstable. In I-7 to I-9, "
        "one of two weights is nearly zero. I-10 is regular. The normality interval is the "
        "estimate ± 1.96 times its spread over the repetitions, which no real study knows."
    )
    beside = f"95% intervals ({size}), beside the talk's (p = 500). s.e. is Monte Carlo error."
    shorter = f"The proposed interval with inflation = 0 ({size})."
    bars = "Coverage and mean length. Bars are two Monte Carlo standard errors."
    skewed = "The estimate over the repetitions. Where it is skewed or off centre, normality fails."
    items: list[Item] = [
        saved_figure(folder, "intervals", figures.coverage_and_length(high), bars, _NOTE),
        saved_table(folder, "intervals", tables.intervals_table(high), beside, headline=True),
        saved_figure(folder, "estimates", figures.sampling_distributions(results), skewed, _NOTE),
        saved_table(folder, "intervals_uninflated", tables.uninflated_table(high, low), shorter),
    ]
    return Section("Coverage and length", [explanation, *items])


def _resampling_section(folder: Path, part: Resampling, scores: pd.DataFrame) -> Section:
    caption = (
        f"Coverage of 95% intervals at p = 30, with 1000 rows a site, {part.repetitions} "
        f"repetitions and {part.resamples} resamples. First comes the proposed interval, with "
        "its length over the normality interval's. Sub and Boot are subsampling and the "
        "bootstrap, by the rows resampled at each site."
    )
    by_size = "Coverage by the size of the resample."
    items: list[Item] = [
        saved_figure(folder, "resampling", figures.resampling_coverage(scores), by_size, _NOTE),
        saved_table(folder, "resampling", tables.resampling_table(scores), caption),
    ]
    return Section("Bootstrap and subsampling", items)


def _survival_section(folder: Path, part: Survival, scores: pd.DataFrame) -> Section:
    explanation = (
        f"Each of {part.centres} centres is the target in turn, and gets a risk score from the "
        "other centres' Cox coefficients. The centres' effects are the same (alike), differ at "
        "random (scattered), or are partly reversed at one centre in five (contrary minority). "
        "The model from the target's own outcomes is a yardstick: a new site would not have it."
    )
    caption = f"Uno's concordance on new patients, over {part.repetitions} simulated networks."
    bars = "Concordance. Bars are two Monte Carlo standard errors."
    items: list[Item] = [
        saved_figure(folder, "survival", figures.survival_concordance(scores), bars, _NOTE),
        saved_table(folder, "survival", tables.survival_table(scores), caption),
    ]
    return Section("SurvMaximin", [explanation, *items])
