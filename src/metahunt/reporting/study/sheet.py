"""Figures that are laid out by arithmetic, in inches. A layout engine would triple their cost."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from metahunt.reporting.style import StyledAxes, StyledFigure

WIDTH = 6.2
INK, GREY, FAINT = "#222222", "#666666", "#cccccc"
CHARACTER = 0.068  # a generous width for one character of 8-point text
_LONGEST_TICK = 6  # characters
# Round ratios, from the densest ladder to the sparsest.
_LADDERS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))


def sheet(height: float) -> Figure:
    return StyledFigure(figsize=(WIDTH, height))


def place(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Axes at a distance from the figure's top left corner."""
    tall = figure.get_figheight()
    box = (left / WIDTH, 1 - (top + height) / tall, width / WIDTH, height / tall)
    axes = figure.add_axes(box, axes_class=StyledAxes)
    # Fixed places spare matplotlib from measuring every tick label to find them.
    axes.xaxis.set_label_coords(0.5, -0.3 / height)
    axes.yaxis.set_label_coords(-0.55 / width, 0.5)
    axes.set_title("", y=1)
    return axes


def write(figure: Figure, left: float, top: float, text: str, **options: Any) -> None:
    """Text whose middle is `top` below the figure's top."""
    figure.text(left / WIDTH, 1 - top / figure.get_figheight(), text, va="center", **options)


def small_multiples(
    count: int, x_label: str, y_label: str, below: float = 0
) -> tuple[Figure, list[Axes]]:
    """Panels under room for a legend, and over `below` inches that are left free."""
    columns = min(count, 4 if count > 6 or count == 4 else 3)
    rows, step = math.ceil(count / columns), (WIDTH - 0.25) / columns
    height = min(step - 0.5, 2.4)
    used = 0.35 + rows * (height + 0.6)
    figure = sheet(used + 0.3 + below)
    write(figure, WIDTH / 2 + 0.3, used + 0.05, x_label, ha="center")
    write(figure, 0.04, used / 2 + 0.15, y_label, rotation=90)
    return figure, [
        place(figure, 0.7 + column * step, 0.6 + row * (height + 0.6), step - 0.58, height)
        for row, column in (divmod(index, columns) for index in range(count))
    ]


def legend(figure: Figure, entries: Sequence[tuple[str, str, str]]) -> None:
    """Labels with their markers and colours, along the top."""
    handles = [Line2D([], [], ls="", marker=mark, color=colour) for _, mark, colour in entries]
    labels = [label for label, _, _ in entries]
    columns = len(entries) if sum(len(label) + 4 for label in labels) < 95 else 4
    figure.legend(
        handles, labels, loc="upper center", ncols=columns, handletextpad=0.1, columnspacing=0.6
    )


def set_ticks(axes: Axes, side: str, *, ratios: bool = False, most: int = 4) -> None:
    """A few ticks within the limits that are already set. `ratios` puts them on a log scale."""
    axis = getattr(axes, f"{side}axis")
    low, high = sorted(axis.get_view_interval())
    ticks = [tick for tick in MaxNLocator(most).tick_values(low, high) if low <= tick <= high]
    if ratios:
        axes.set(**{f"{side}scale": "log", f"{side}lim": (low, high)})
        axis.set_minor_locator(NullLocator())
        ticks = _round_ratios(low, high, most + 1) if high > 2.5 * low else ticks
    if side == "x" and len(ticks) > 1:
        room = axes.get_position().width * WIDTH * (ticks[-1] - ticks[0]) / (high - low)
        widest = CHARACTER * (1 + max(len(_tick_text(tick)) for tick in ticks))
        ticks = ticks[::2] if not ratios and widest * (len(ticks) - 1) > room else ticks
    axis.set_ticks(ticks)
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick_text(value)))


def _round_ratios(low: float, high: float, most: int) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for ladder in _LADDERS:
        ticks = [step * 10.0**power for power in powers for step in ladder]
        if len(ticks := [tick for tick in ticks if low <= tick <= high]) <= most:
            break
    return ticks[:: math.ceil(len(ticks) / most)]


def _tick_text(value: float) -> str:
    """Short enough for the margins, which are fixed."""
    text = f"{value + 0.0:,.7g}"
    if "e" in text or len(text.lstrip("-")) > _LONGEST_TICK:
        short = np.format_float_scientific(value, 5, trim="-", exp_digits=1).replace("+", "")
        text = min(text, short, key=len)
    return text.replace("-", "−")
