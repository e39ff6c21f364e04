"""The report's opening: the prediction in plain words, and what bears on trusting it."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.errors import listing
from metahunt.reporting.page import Table
from metahunt.reporting.study.contents import MOST_ROWS, MOST_SENTENCES, Contents, rows_of
from metahunt.reporting.study.names import QUANTITIES, capitalised
from metahunt.reporting.study.wording import Wording, chance

_MOST_NOTES, _MOST_ALIKE = 14, 3
_KIND_LENGTH = 24  # notes that open alike, but for their names and numbers, are of one kind


def predictions(
    contents: Contents, most: int = MOST_ROWS, *, leads: bool = True
) -> list[str | Table]:
    """For the targets or, without any, for a new site like the study's."""
    answers = contents.leading(contents.answers, leads=leads)
    if len(answers) <= MOST_SENTENCES:
        return [_sentences(contents, *pair) for pair in contents.worded(answers)]
    targets = contents.layout.new

    def cells(wording: Wording, row: Any) -> dict[str, Any]:
        threshold = "" if np.isnan(row.threshold) else f"{_threshold(wording, row)}: "
        return (
            {"Site": row.site if len(targets) > 1 else ""}
            | contents.estimate_cells(wording, row)
            | {
                "Chance positive": chance(row.chance_positive),
                "Chance above": threshold and threshold + chance(row.chance_above_threshold),
                "Outcome": ""
                if is_common or wording.outcome == row.hypothesis
                else wording.outcome,
                "Treatment": wording.comparison if len(arms) > 1 else "",
            }
        )

    is_common = len(contents.study.hypotheses) == 1
    distinct = answers.drop_duplicates("hypothesis")
    arms = {own.arms for own, _ in contents.worded(distinct) if own.task == "causal"}
    first = contents.wording(*answers.iloc[0][["task", "hypothesis"]])
    kinds = " or ".join(QUANTITIES[task] for task in answers["task"].unique())
    what = f"{first.quantity} for {first.topic}" if is_common else kinds
    caption = f"The predicted {what} {_place(contents, targets[0] if len(targets) == 1 else None)}."
    if arms:
        higher = " than ".join(*arms) if len(arms) == 1 else "in the treated arm"
        caption += f" A positive effect means a higher outcome {higher}."
    if len(contents.findings.pilot_updates):
        caption += " The pilot is included."
    file = "predictions.csv" if targets else "typical.csv"
    return [contents.table(answers, cells, caption, file, most)]


def _place(contents: Contents, site: str | None) -> str:
    if not contents.layout.new:
        return "at a new site like these"
    return "at each target" if site is None else f"at {site!r}"


def _sentences(contents: Contents, wording: Wording, row: Any) -> str:
    claim = wording.predicted(row.estimate, row.lower, row.upper)
    claim = f"{_place(contents, row.site)}, {claim}."
    # Two hypotheses can differ in what the sentence does not say, such as their data.
    topics = {contents.wording(row.task, name).topic for name in contents.study.hypotheses}
    is_clear = len(topics) == len(contents.study.hypotheses)
    parts = [capitalised(claim) if is_clear else contents.about(wording, claim)]
    if not np.isnan(row.chance_positive):
        up, down = chance(row.chance_positive), chance(1 - row.chance_positive)
        if wording.compares_arms:
            parts.append(
                f"The chance that it is higher (a positive effect) is {up}; lower, {down}."
            )
        else:
            parts.append(f"The chance that it is positive is {up}; negative, {down}.")
    if not np.isnan(row.threshold):
        parts.append(
            f"The chance that the {wording.quantity} is above "
            f"{wording.with_units(_threshold(wording, row))} is "
            f"{chance(above := row.chance_above_threshold)}; below, {chance(1 - above)}."
        )
    keys = {"task": row.task, "hypothesis": row.hypothesis, "site": row.site}
    for pilot in rows_of(contents.findings.pilot_updates, **keys).itertuples():
        source = f"its pilot of {pilot.n:,} people" if pilot.n else "its pilot of other hypotheses"
        before = wording.spelled(pilot.before_estimate, pilot.before_lower, pilot.before_upper)
        parts.append(f"This includes {source}; without that, the {wording.quantity} was {before}.")
    return " ".join(parts)


def _threshold(wording: Wording, row: Any) -> str:
    return f"{row.threshold * wording.factor:,.6g}".replace("-", "−")


def notes(contents: Contents) -> tuple[list[str], list[str]]:
    """Those for the opening, and the rest. Many of one kind must not crowd out another kind."""
    first: list[str] = []
    rest: list[str] = []
    seen: Counter[str] = Counter()
    for note in _all_notes(contents):
        seen[kind := re.sub(r"'[^']*'|\d", "", note)[:_KIND_LENGTH]] += 1
        (first if seen[kind] <= _MOST_ALIKE and len(first) < _MOST_NOTES else rest).append(note)
    if rest:
        first.append(f"The report's diagnostics have {len(rest):,} more such notes.")
    return first, rest


def _all_notes(contents: Contents) -> list[str]:
    findings, found = contents.findings, []
    answers = contents.answers
    if np.isinf(answers["upper"] - answers["lower"]).any():
        found.append("Some intervals are infinite, because the sites say too little to bound them.")
    if len(exclusions := findings.exclusions):
        found.append(
            f"Excluded as a source from some analyses: {listing(exclusions['site'].unique())}. "
            "The reasons are in exclusions.csv."
        )
    return found + (_extrapolations(answers) if contents.layout.new else []) + findings.notes


def _extrapolations(answers: pd.DataFrame) -> list[str]:
    outside = answers[answers["outside"] != ""].groupby("site")["outside"].first()
    if len(outside) > _MOST_ALIKE:
        return [
            f"The targets {listing(outside.index)} lie outside the sources, so their predictions "
            "extrapolate. The column outside of predictions.csv names the covariates."
        ]
    return [
        f"The target {site!r} lies outside the sources in {names}, so its predictions extrapolate."
        for site, names in outside.items()
    ]
