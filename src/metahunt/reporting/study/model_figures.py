"""Figures of what the default model learned."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from metahunt.analysis.description import Description
from metahunt.estimators.labels import label_text
from metahunt.reporting.model_plots import OTHER_BASES, SHOWN_BASES, basis_colours, draw_weights
from metahunt.reporting.study.interval_chart import ACCENT
from metahunt.reporting.study.sheet import (
    GREY,
    INK,
    WIDTH,
    legend,
    place,
    set_ticks,
    sheet,
    small_multiples,
    write,
)
from metahunt.reporting.study.wording import Wording
from metahunt.reporting.style import in_style, shortened

_MOST_COVARIATES = 3
_MOST_LEVELS = 8  # more labels would overlap


@in_style
def bases_figure(entry: Description, wording: Wording) -> Figure:
    """The heaviest bases and the predicted function, over each site's weights."""
    groups = list(entry.curves.groupby("covariate", sort=False))
    # With many covariates, show those along which the prediction changes most.
    changes = [-np.ptp(rows["estimate"]) for _, rows in groups]
    groups = [groups[index] for index in sorted(np.argsort(changes)[:_MOST_COVARIATES])]
    bases = list(entry.weights.columns[:SHOWN_BASES])
    colours = dict(zip(bases, basis_colours(), strict=False)) | {"estimate": INK}
    figure, grid = small_multiples(len(groups), "", shortened(wording.axis_label, 36), below=1.9)
    shown = pd.concat([rows[list(colours)] for _, rows in groups]).to_numpy()
    margin = 0.06 * np.ptp(shown) or 0.5
    limits = np.array([shown.min() - margin, shown.max() + margin])
    for axes, (name, rows) in zip(grid, groups, strict=True):
        x, joined = _along(axes, rows)
        for column, colour in colours.items():
            values = wording.estimand.shown(rows[column]) * wording.factor
            marker = "D" if column == "estimate" else "o"
            axes.plot(x, values, marker + "-" * joined, color=colour, ms=3)
        axes.set_ylim(*wording.estimand.shown(limits) * wording.factor)
        axes.set_title(shortened(name), y=1)
        set_ticks(axes, "y", ratios=wording.estimand.is_ratio)
        axes.yaxis.set_visible(axes is grid[0])  # they share their limits
    sources = entry.weights.iloc[:-1].sort_values(bases, ascending=False)
    axes = place(figure, 0.7, figure.get_figheight() - 2.0, WIDTH - 0.83, 1.0)
    axes.set_yticks([0, 1])
    draw_weights(axes, pd.concat([sources, entry.weights.iloc[-1:]]))
    entries = [(name, "o", colours[name]) for name in bases]
    entries += [("others", "s", OTHER_BASES)] if entry.weights.shape[1] > len(bases) else []
    legend(figure, [*entries, ("predicted", "D", INK)])
    return figure


@in_style
def sites_figure(sites: pd.DataFrame, wording: Wording, covariate: str) -> Figure:
    """`sites` holds each one's estimate and its interval, `is_new`, and the covariate as `x`."""
    figure = sheet(3.5)
    axes = place(figure, 0.75, 0.6, WIDTH - 0.9, 2.25)
    write(figure, 0.05, 0.4, shortened(wording.title, 80), size=9.5)
    if pd.api.types.is_numeric_dtype(sites["x"]) and sites["x"].nunique() > 2:
        x = sites["x"].to_numpy(float)
    else:
        codes, levels = pd.factorize(sites["x"], sort=True)
        # Sites of one level stand side by side.
        within = sites.groupby("x")["estimate"]
        x = codes + 0.6 * ((within.cumcount() + 0.5) / within.transform("size") - 0.5)
        labels = [label_text(level) for level in levels]
        _name_levels(axes, labels, 80)
    lengths = wording.estimand.stored(sites["upper"]) - wording.estimand.stored(sites["lower"])
    areas = (6 + 40 * lengths[lengths > 0].min() / lengths.where(lengths > 0)).fillna(12).to_numpy()
    for is_new, marker, colour in ((False, "s", GREY), (True, "o", ACCENT)):
        own = (sites["is_new"] == is_new).to_numpy()
        estimate, lower, upper = (
            wording.factor * sites.loc[own, ["estimate", "lower", "upper"]]
        ).T.to_numpy()
        axes.vlines(x[own], lower, upper, colour, lw=2 if is_new else 0.6)
        axes.scatter(x[own], estimate, 36 if is_new else areas[own], colour, marker=marker, lw=0)
    estimand = wording.estimand
    if estimand.no_effect is not None:
        axes.axhline(estimand.no_effect, color=INK, lw=0.7, zorder=0)
    ends = pd.concat(
        [sites["estimate"], *(sites.loc[sites["is_new"], end] for end in ("lower", "upper"))]
    )
    ends = estimand.stored(ends).replace([-np.inf, np.inf], np.nan)
    margin = 0.2 * (ends.max() - ends.min()) or 0.5
    limits = estimand.shown(np.array([ends.min() - margin, ends.max() + margin])) * wording.factor
    axes.set(ylim=limits, xlabel=shortened(covariate, 60), ylabel=shortened(wording.axis_label, 40))
    set_ticks(axes, "y", ratios=estimand.is_ratio, most=5)
    entries = [
        ("A site's own estimate (larger if more precise)", "s", GREY),
        ("Predicted for a target", "o", ACCENT),
    ]
    legend(figure, entries[: 1 + int(sites["is_new"].any())])
    return figure


def _along(axes: Axes, rows: pd.DataFrame) -> tuple[pd.Series, bool]:
    """Where groups stand, and whether lines may join them. Levels get no continuous axis."""
    if rows["value"].notna().all():
        axes.locator_params("x", nbins=3)
        return rows["value"], True
    _name_levels(axes, list(rows["level"]), 21)
    return pd.Series(range(len(rows))), False


def _name_levels(axes: Axes, labels: list[str], room: int) -> None:
    """`room` is the number of characters that fit side by side."""
    step = -(-len(labels) // _MOST_LEVELS)
    named = [shortened(label, max(10, room // len(labels[::step]))) for label in labels[::step]]
    crowded = max(map(len, named)) * len(named) > room
    slant: dict[str, Any] = (
        {"rotation": 25, "ha": "right", "rotation_mode": "anchor", "size": 6.5} if crowded else {}
    )
    axes.set_xticks(range(0, len(labels), step), named, **slant)
    axes.set_xlim(-0.5, len(labels) - 0.5)
