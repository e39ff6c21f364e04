"""The tables and the report of the readings."""

from itertools import product
from pathlib import Path

import pandas as pd

from metahunt.methods.registry import METHODS
from metahunt.replication.readings.choices import (
    CHOICES,
    OURS,
    Reading,
    changes,
    sees_target,
    under,
)
from metahunt.replication.readings.scoring import (
    FIGURES,
    ROW,
    featured,
    ranked,
    readings_of,
    talks_figures,
)
from metahunt.reporting.page import Report, Section, Table
from metahunt.reporting.study.names import HEADINGS, LABELS, simulated_note
from metahunt.reporting.tables import write_csv, write_table
from metahunt.study.readings import Readings

_DISTANCE = (
    "The distance is the root mean square of log(our figure ÷ the talk's) over all the talk's "
    "figures, so 0.1 is about 10%. The MSE distance takes only its standardised MSEs."
)
_EVERY = f"Every reading that was tried, nearest first, with its standardised MSEs. {_DISTANCE}"
_SINGLY = (
    "Each option with as few other changes to our reading as were tried, and the least distance "
    f"of any reading that has it. {_DISTANCE}"
)
_SHOWN = (
    "{} under the nearest reading, the nearest that is blind to the target's outcomes, and ours."
)
_SEARCH = (
    "The nearest of many readings is near partly by chance. It does not show what the authors did."
)
_COLUMNS = {"distance": "Distance", "mse_distance": "MSE distance", "sees_target": "Sees target"}


def write_readings_report(
    readings: Readings, scores: pd.DataFrame, with_default: pd.DataFrame, folder: Path
) -> None:
    talk = talks_figures(readings)
    ranking = ranked(scores, talk)
    every = _with_errors(ranking, scores, talk)
    tables = {
        figure: Table(
            _side_by_side(with_default, talk, figure),
            _SHOWN.format(HEADINGS[figure]),
            headline=figure == "std_mse",
        )
        for figure in FIGURES
    }
    singly, tried = Table(_one_at_a_time(every), _SINGLY), Table(_headed(every), _EVERY)
    for name, table in (tables | {"options": singly, "readings": tried}).items():
        write_table(folder / "tables" / name, table.frame, table.caption)
    write_csv(folder / "scores.csv", scores)
    answer = [_verdict(title, own, ranking) for title, own in featured(ranking).items()]
    sections = [
        Section("The nearest readings, and our default", list(tables.values())),
        Section("Each option", [singly, _untried(ranking)]),
        Section("Every reading", [tried], folded=True),
    ]
    Report(
        "Readings of the MetaHunt talk",
        [*answer, _standing(with_default), f"{_DISTANCE} {_SEARCH}"],
        sections,
        simulated_note(readings.study),
    ).write(folder)


def _verdict(title: str, reading: Reading, ranking: pd.DataFrame) -> str:
    own = under(ranking, reading)
    differences = "; ".join(changes(reading)) or "no change"
    label = " It sees the target's outcomes." if sees_target(reading) else ""
    return (
        f"{title} ({differences}): distance {own['distance'].item():.3f}, which ranks "
        f"{own.index[0] + 1} of {len(ranking)} readings.{label}"
    )


def _standing(with_default: pd.DataFrame) -> str:
    nearest = with_default[with_default["reading"] == with_default["reading"].iloc[0]]
    parts = []
    for task, own in nearest.groupby("task"):
        errors = own.set_index("method")["std_mse"]
        rival = str(errors.drop("metahunt").idxmin())
        parts.append(
            f"{errors['metahunt']:.3f} in the {task} task, where the best other row is "
            f"{LABELS[rival]} with {errors[rival]:.3f}"
        )
    return f"Under the nearest reading, our default's standardised MSE is {'; and '.join(parts)}."


def _side_by_side(with_default: pd.DataFrame, talk: pd.DataFrame, figure: str) -> pd.DataFrame:
    table = with_default.pivot(index=ROW, columns="reading", values=figure)
    table = table[list(with_default["reading"].unique())]
    table.insert(0, "Talk", talk[figure])
    rows = product(table.index.unique("task"), METHODS)
    table = table.loc[[row for row in rows if row in table.index]].rename(index=LABELS)
    return table.rename_axis(index=["Task", "Method"], columns=None).reset_index()


def _with_errors(ranking: pd.DataFrame, scores: pd.DataFrame, talk: pd.DataFrame) -> pd.DataFrame:
    errors = scores.pivot(index=CHOICES, columns=ROW, values="std_mse").reindex(columns=talk.index)
    names = [f"{LABELS[method]}, {task}" for task, method in talk.index]
    return ranking.join(errors.set_axis(names, axis=1), on=CHOICES)


def _one_at_a_time(every: pd.DataFrame) -> pd.DataFrame:
    differences = [changes(reading) for reading in readings_of(every)]
    table = every.assign(Changes=["; ".join(own) or "none" for own in differences])
    table = table.iloc[sorted(range(len(table)), key=lambda row: len(differences[row]))]
    parts = [table[:1].assign(least=float("nan"))]
    for choice in CHOICES:
        for _, own in table[table[choice] != OURS[choice]].groupby(choice):
            parts.append(own[:1].assign(least=own["distance"].min()))
    options = pd.concat(parts).drop(columns=CHOICES).rename(columns={"least": "Least distance"})
    return _headed(options.set_index("Changes").reset_index())


def _untried(ranking: pd.DataFrame) -> str:
    """Only these three choices are not crossed in full, since they are the costly ones."""
    costly = ["race", "trees", "tuning"]
    tried = set(ranking[costly].itertuples(index=False, name=None))
    missing = [
        ", ".join(f"{choice}: {option}" for choice, option in zip(costly, options, strict=True))
        for options in product(*(sorted(set(ranking[choice])) for choice in costly))
        if options not in tried
    ]
    pooled = "Pooled ML keeps the study's own number of trees throughout."
    return f"Not tried: {'; '.join(f'({own})' for own in missing)}. {pooled}" if missing else pooled


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(sees_target=table["sees_target"].map({True: "yes", False: "no"}))
    return table.rename(columns=_COLUMNS | {choice: choice.capitalize() for choice in CHOICES})
