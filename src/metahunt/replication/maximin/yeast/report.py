"""The report of the yeast study."""

from pathlib import Path

import pandas as pd

from metahunt.replication.maximin.outputs import Item, saved_figure, saved_table
from metahunt.replication.maximin.yeast import figures
from metahunt.replication.maximin.yeast.associations import (
    CORRELATED,
    OTHER,
    SPECIFIC,
    STABLE,
    generalisation,
)
from metahunt.reporting.page import Report, Section
from metahunt.reporting.tables import write_csv
from metahunt.study.replications import Yeast

_NAMES = {
    "errors": "Errors",
    "delta": "δ",
    "number": "Marker",
    "marker": "Name",
    "p_value": "p",
    "q_value": "q",
    "group": "Significant in",
    "all_media": "All media",
    "test_media": "Test media",
    "same_sign": "Test media, same sign",
}


def write_yeast_report(
    folder: Path,
    study: Yeast,
    media: pd.DataFrame,
    maximin: pd.DataFrame,
    weights: pd.DataFrame,
) -> None:
    write_csv(folder / "tables" / "all_medium_effects.csv", media)
    write_csv(folder / "tables" / "all_maximin_effects.csv", maximin)
    markers = generalisation(media, maximin, study.training, study.false_discovery_rate)
    main = markers[(markers.errors == CORRELATED) & (markers.delta == study.deltas[0])]
    sections = [
        _maximin_section(folder, study, markers, weights),
        _generalisation_section(folder, study, markers, main),
        _media_section(folder, study, media),
    ]
    title = "Yeast growth: associations that hold across media"
    Report(title, _answer(study, main), sections).write(folder)


def _answer(study: Yeast, main: pd.DataFrame) -> list[str]:
    answer = [
        f"Of {len(main)} genetic markers, {(main.group == STABLE).sum()} have a significant "
        f"maximin effect across the {len(study.training)} training media, at a false discovery "
        f"rate of {study.false_discovery_rate:g} and δ = {study.deltas[0]:g}. This allows "
        "for the media having been measured on the same segregants."
    ]
    groups = main.groupby("group")
    means, agreeing = groups.test_media.mean(), groups.same_sign.mean()
    if {STABLE, SPECIFIC} <= set(means.index):
        answer.append(
            f"On average, they are significant in {means[STABLE]:.1f} of the {len(study.test)} "
            f"test media, which played no part in finding them ({agreeing[STABLE]:.1f} with the "
            "same sign). Other markers that are significant in a training medium are so in "
            f"{means[SPECIFIC]:.1f} ({agreeing[SPECIFIC]:.1f})."
        )
    return answer


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=lambda name: _NAMES.get(name, _capital(figures.medium_name(name))))


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _maximin_section(
    folder: Path, study: Yeast, markers: pd.DataFrame, weights: pd.DataFrame
) -> Section:
    explanation = (
        "Every medium was measured on the same segregants, so the errors are correlated. The talk "
        "takes them as independent. Both views are shown."
    )
    columns = ["errors", "delta", "number", "marker", "estimate", "lower", "upper", "q_value"]
    stable = _readable(markers.loc[markers.group == STABLE, [*columns, "test_media", "same_sign"]])
    intervals = figures.maximin_intervals(markers, study.plotted)
    significant = "Significant maximin effects, and in how many test media each is significant."
    items: list[Item] = [
        saved_figure(folder, "maximin", intervals, "Maximin effects with 95% intervals."),
        saved_table(folder, "stable_markers", stable, significant),
        saved_table(folder, "weights", _readable(weights), "The training media's weights."),
    ]
    return Section("Maximin effects", [explanation, *items])


def _generalisation_section(
    folder: Path, study: Yeast, markers: pd.DataFrame, main: pd.DataFrame
) -> Section:
    total = len(study.training) + len(study.test)
    markers = markers.assign(group=pd.Categorical(markers.group, [STABLE, SPECIFIC, OTHER]))
    means = markers.groupby(["errors", "delta", "group"], observed=True).agg(
        markers=("number", "size"),
        all_media=("all_media", "mean"),
        test_media=("test_media", "mean"),
        same_sign=("same_sign", "mean"),
    )
    caption = (
        f"The mean number of media in which a marker is significant, of all {total} and of the "
        f"{len(study.test)} test media."
    )
    groups = f"Markers by where they are significant (correlated errors, δ = {study.deltas[0]:g})."
    items: list[Item] = [
        saved_figure(folder, "generalisation", figures.generalisation(main, total), groups),
        saved_table(
            folder, "generalisation", _readable(means.reset_index()), caption, headline=True
        ),
    ]
    return Section("Generalisation", items)


def _media_section(folder: Path, study: Yeast, media: pd.DataFrame) -> Section:
    items: list[Item] = [
        saved_figure(
            folder,
            f"{role}_media",
            figures.medium_intervals(media, getattr(study, role), study.plotted),
            f"Effects in each {role} medium alone, with 95% intervals.",
        )
        for role in ("training", "test")
    ]
    return Section("Each medium", items)
