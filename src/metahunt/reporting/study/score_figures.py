"""Figures of how the methods did on held-out sites."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from metahunt.reporting.study.contents import Contents
from metahunt.reporting.study.names import COLOURS, LABELS
from metahunt.reporting.study.sheet import (
    FAINT,
    WIDTH,
    legend,
    place,
    set_ticks,
    sheet,
    small_multiples,
)
from metahunt.reporting.style import in_style, shortened

_MARKERS = dict(zip(LABELS, "osv^DPX<x" * 3, strict=False))
_PLOTTED = ("site_mean", "metahunt_published", "metahunt")  # the last is drawn on top


def _legend(figure: Figure, methods: list[str]) -> None:
    legend(figure, [(LABELS[name], _MARKERS[name], COLOURS[name]) for name in methods])


@in_style
def scores_figure(scores: pd.DataFrame) -> Figure:
    names, methods = list(scores["hypothesis"].unique()), scores.groupby("method", sort=False)
    height = 0.26 * len(names)
    figure = sheet(height + 1.3)
    axes = place(figure, 1.75, 0.65, WIDTH - 1.9, height)
    nudges = np.linspace(-0.25, 0.25, methods.ngroups)
    for nudge, (method, rows) in zip(nudges, methods, strict=True):
        row = rows["hypothesis"].map(names.index) + nudge
        axes.plot(rows["std_mse"], row, _MARKERS[method], color=COLOURS[method])
    known = np.array([0.8, 1.25, *scores["std_mse"][scores["std_mse"] > 0]])
    limits = known.min() / 1.1, known.max() * 1.1
    axes.axvline(1, color=FAINT, zorder=0)
    axes.hlines(np.arange(len(names) - 1) + 0.5, *limits, "#e5e5e5", lw=0.6)
    axes.set_yticks(range(len(names)), map(shortened, names))
    axes.set(xlim=limits, ylim=(len(names) - 0.5, -0.5), xlabel="Standardised MSE (log scale)")
    set_ticks(axes, "x", ratios=True, most=6)
    _legend(figure, list(scores["method"].unique()))
    return figure


@in_style
def held_out_figure(estimates: pd.DataFrame, contents: Contents) -> Figure:
    """`estimates` holds one task, with ratios as ratios."""

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        wording = contents.wording(*rows.iloc[0][["task", "hypothesis"]])
        values = rows[["benchmark", "estimate"]] * wording.factor
        for method in methods:
            own = values[rows["method"] == method].to_numpy().T
            axes.plot(*own, _MARKERS[method], ms=3.2, mew=0.6, alpha=0.8, color=COLOURS[method])
        stored = wording.estimand.stored(values.to_numpy())
        stored = stored[np.isfinite(stored)]
        margin = 0.06 * np.ptp(stored) or 0.5
        limits = wording.estimand.shown(np.array([stored.min() - margin, stored.max() + margin]))
        axes.plot(limits, limits, color=FAINT, lw=0.8, zorder=0)
        axes.set(xlim=limits, ylim=limits)
        for side in "xy":
            set_ticks(axes, side, ratios=wording.estimand.is_ratio, most=3)

    methods = [name for name in _PLOTTED if (estimates["method"] == name).any()]
    rows = estimates[estimates["method"].isin(methods)]
    figure = _by_hypothesis(rows, draw, "The site's own estimate", "Predicted without it")
    _legend(figure, methods[::-1])
    return figure


@in_style
def k_figure(tuning: pd.DataFrame) -> Figure:
    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        best = rows.groupby(["n_bases", "site"])["cv_error"].min()
        best = best[np.isfinite(best)].groupby("n_bases").agg(["mean", "min", "max"])
        colour = COLOURS["metahunt_published"]
        axes.fill_between(best.index, best["min"], best["max"], color=colour, alpha=0.18, lw=0)
        axes.plot(best["mean"], _MARKERS["metahunt_published"] + "-", color=colour)
        axes.set_xticks(best.index[:: 1 + len(best) // 6])
        set_ticks(axes, "y", most=3)

    figure = _by_hypothesis(tuning, draw, "Number of bases, K", "Cross-validation error")
    _legend(figure, ["metahunt_published"])
    return figure


def _by_hypothesis(
    frame: pd.DataFrame, draw: Callable[[Axes, pd.DataFrame], None], x: str, y: str
) -> Figure:
    groups = frame.groupby("hypothesis", sort=False)
    figure, grid = small_multiples(groups.ngroups, x, y)
    for axes, (name, rows) in zip(grid, groups, strict=True):
        axes.set_title(shortened(name, 20), y=1)
        draw(axes, rows)
    return figure
