"""Rows of labelled intervals with their numbers beside them, as in a forest plot."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from metahunt.core.arrays import Array
from metahunt.reporting.study.names import COLOURS
from metahunt.reporting.study.sheet import (
    CHARACTER,
    GREY,
    INK,
    WIDTH,
    place,
    set_ticks,
    sheet,
    write,
)
from metahunt.reporting.study.wording import Wording
from metahunt.reporting.style import PALETTE, shortened

ACCENT, SECOND = COLOURS["metahunt"], PALETTE[1]
_LINE = 0.19  # the height of a row, in inches
_LONGEST_LABEL = 28


@dataclass(frozen=True)
class Row:
    """Without an estimate, it is a heading or a gap. Without a label, it shows no numbers."""

    label: str = ""
    numbers: tuple[float, float, float] = (np.nan, np.nan, np.nan)  # estimate, lower, upper
    mark: Literal["square", "dot", "diamond"] = "dot"
    colour: str = INK
    area: float = 18.0  # of the mark, in square points
    aside: str = ""  # the text in the last column
    second: float = np.nan  # another estimate, which gets a small mark
    height: float = 1.0  # in rows
    indented: bool = False
    may_be_cut: bool = False  # its interval need not fit on the axis

    @property
    def is_written(self) -> bool:
        return bool(self.label) and not np.isnan(self.numbers[0])


def interval_chart(
    rows: Sequence[Row],
    wording: Wording,
    headings: tuple[str, str, str],
    *,
    title: str,
    key: str = "",
    dashed: float = np.nan,
) -> Figure:
    """`headings` are over the labels, the numbers and the asides; `key` is a line at the foot."""
    written = [row for row in rows if row.is_written]
    decimals = int(np.median([wording.decimals(*row.numbers) for row in written]))
    cells = [headings] + [
        (
            "    " * row.indented + shortened(row.label, _LONGEST_LABEL),
            _numbers_text(row, wording, decimals),
            row.aside,
        )
        for row in rows
    ]
    labels, numbers, asides = (CHARACTER * max(map(len, own)) for own in zip(*cells, strict=True))
    left, numbers_end = labels + 0.2, WIDTH - 0.05 - (asides + 0.12 if asides else 0)
    heights = _LINE * np.array([row.height for row in rows])
    middles, tall = heights.cumsum() - heights / 2, float(heights.sum()) + 0.05
    key = "\n".join(textwrap.fill(line, 112) for line in key.splitlines())
    top, foot = 0.55, 0.62 + 0.14 * len(key.splitlines())

    figure = sheet(top + tall + foot)
    write(figure, 0.05, 0.15, shortened(title, 80), size=9.5)
    colours = [GREY, *(ACCENT if row.colour == ACCENT else INK for row in rows)]
    for middle, texts, colour in zip([-0.1, *middles], cells, colours, strict=True):
        for at, text, side in zip(
            (0.05, numbers_end, WIDTH - 0.05), texts, ("left", "right", "right"), strict=True
        ):
            if text:
                write(figure, at, top + middle, text, ha=side, color=colour)
    if key:
        write(figure, 0.05, top + tall + foot / 2 + 0.2, key, color=GREY, size=7)

    axes = place(figure, left, top, max(numbers_end - numbers - 0.1 - left, 1), tall)
    axes.set(ylim=(tall, 0), xlabel=shortened(wording.axis_label, 80))
    axes.yaxis.set_visible(False)
    axes.spines["left"].set_visible(False)
    _draw(axes, rows, middles, wording)
    if np.isfinite(dashed):
        axes.axvline(dashed * wording.factor, color=GREY, lw=0.7, ls=":", zorder=0)
    return figure


def _numbers_text(row: Row, wording: Wording, common: int) -> str:
    """With the common decimals, or more if those would hide a short interval."""
    if not row.is_written:
        return "no estimate" if row.label and row.mark == "square" else ""
    own = wording.decimals(*row.numbers) - (row.mark == "square")
    return wording.span(*row.numbers, max(common, own))


def _draw(axes: Axes, rows: Sequence[Row], middles: Array, wording: Wording) -> None:
    low, high = (end * wording.factor for end in _limits(rows, wording))
    estimates, lower, upper = wording.factor * np.array([row.numbers for row in rows]).T
    marks, colours, areas, heights, seconds = (
        np.array([getattr(row, name) for row in rows])
        for name in ("mark", "colour", "area", "height", "second")
    )
    axes.set_xlim(low, high)
    set_ticks(axes, "x", ratios=wording.estimand.is_ratio, most=5)
    if wording.estimand.no_effect is not None:
        axes.axvline(wording.estimand.no_effect, color=INK, lw=0.7, zorder=0)
    lined = (marks != "diamond") & ~np.isnan(lower)
    widths = np.where(colours == ACCENT, 2.0, np.clip(6 * heights, 0.3, 0.9))
    starts, ends = np.clip([lower[lined], upper[lined]], low, high)
    axes.hlines(middles[lined], starts, ends, colors=colours[lined], lw=widths[lined])
    for cut, edge, arrow in ((lower < low, low, "<"), (upper > high, high, ">")):
        if (cut := cut & (heights >= 1)).any():
            axes.plot(np.full(cut.sum(), edge), middles[cut], arrow, color=INK, clip_on=False)
    for mark, symbol in (("square", "s"), ("dot", "o")):
        if (own := marks == mark).any():
            axes.scatter(
                estimates[own], middles[own], areas[own], colours[own], marker=symbol, lw=0
            )
    for index in np.flatnonzero(marks == "diamond"):
        across = [lower[index], estimates[index], upper[index], estimates[index]]
        axes.fill(
            across, middles[index] + np.array([0, 0.07, 0, -0.07]), color=colours[index], lw=0.8
        )
    if (own := np.isfinite(seconds)).any():
        sizes = np.minimum(areas[own] * 2, 13)
        axes.scatter(seconds[own] * wording.factor, middles[own], sizes, SECOND, lw=0, zorder=3)


def _limits(rows: Sequence[Row], wording: Wording) -> tuple[float, float]:
    """Every estimate fits, and so does no effect. A few very long intervals are cut."""
    estimand = wording.estimand
    needed = [value for row in rows for value in row.numbers[: 1 if row.may_be_cut else 3]]
    needed += [row.second for row in rows]
    needed += [] if estimand.no_effect is None else [estimand.no_effect]
    inner, every = (
        stored[np.isfinite(stored)]
        for stored in (
            estimand.stored(np.array(values))
            for values in (needed, needed + [value for row in rows for value in row.numbers])
        )
    )
    reach = 0.4 * np.ptp(inner)
    low, high = max(every.min(), inner.min() - reach), min(every.max(), inner.max() + reach)
    margin = 0.03 * (high - low) or 0.5
    return estimand.shown(low - margin), estimand.shown(high + margin)
