"""Figures of the yeast study."""

import re

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from metahunt.replication.maximin.yeast.associations import OTHER, SPECIFIC, STABLE
from metahunt.reporting.style import PALETTE, panels, shared_legend

_MARKS = "os^Dv<>"


def medium_name(column: str) -> str:
    """The data file puts an x before names that start with a digit."""
    return re.sub(r"^x(?=\d)", "", column)


def medium_intervals(media: pd.DataFrame, shown: list[str], plotted: list[int]) -> Figure:
    figure, (panel,) = panels(1, height=2.4)
    _intervals(panel, {medium_name(m): media[media.medium == m] for m in shown}, plotted)
    shared_legend(figure, columns=7)
    return figure


def maximin_intervals(maximin: pd.DataFrame, plotted: list[int]) -> Figure:
    views = maximin.groupby("errors", sort=False)
    figure, axes = panels(len(views), columns=1, height=2.0)
    for panel, (errors, rows) in zip(axes, views, strict=True):
        _intervals(panel, {f"δ = {delta:g}": fit for delta, fit in rows.groupby("delta")}, plotted)
        panel.set_title(f"Errors taken as {errors} across media")
    shared_legend(figure)
    return figure


def generalisation(markers: pd.DataFrame, media: int) -> Figure:
    """How many markers of each group are significant in how many media."""
    figure, axes = panels(3, height=1.7)
    for panel, group, colour in zip(axes, (STABLE, SPECIFIC, OTHER), PALETTE, strict=False):
        counts = np.bincount(markers.all_media[markers.group == group], minlength=media + 1)
        panel.bar(range(media + 1), counts, color=colour)
        panel.set(title=f"{group} ({counts.sum()})", xticks=range(0, media + 1, 2))
        panel.locator_params(axis="y", integer=True)
    axes[0].set_ylabel("Markers")
    figure.supxlabel(f"Media, of {media}, in which the marker is significant", size=8)
    return figure


def _intervals(panel: Axes, series: dict[str, pd.DataFrame], plotted: list[int]) -> None:
    places = np.arange(len(plotted))
    for index, (label, effects) in enumerate(series.items()):
        rows = effects.set_index("number").loc[plotted]
        offset = 0.7 * ((index + 0.5) / len(series) - 0.5)
        margins = [rows.estimate - rows.lower, rows.upper - rows.estimate]
        mark = _MARKS[index % len(_MARKS)]
        panel.errorbar(places + offset, rows.estimate, margins, fmt=mark, ms=2.8, lw=1, label=label)
    panel.axhline(0, c=PALETTE[-1], lw=0.8)
    panel.set(xticks=places, xticklabels=plotted, xlabel="Marker", ylabel="Effect on growth (SD)")
