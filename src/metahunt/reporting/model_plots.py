"""Plots of fitted models, for use from Python. Each draws on `axes`, or on a new figure."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from metahunt.core.errors import InputError
from metahunt.estimators.labels import in_one_order, placeholder
from metahunt.reporting.palette import PALETTE
from metahunt.reporting.style import StyledAxes, StyledFigure, shortened

SHOWN_BASES = 6  # more shades of one colour map cannot be told apart
OTHER_BASES = "#dddddd"
_MOST_LABELS = 60  # more site names would overlap


def basis_colours(count: int = SHOWN_BASES) -> list[Any]:
    """Apart from the methods' palette, and also safe for colour blindness."""
    return list(colormaps["viridis"](np.linspace(0, 0.95, count)))


def plot_bases(model: Any, x: Any = None, axes: Axes | None = None) -> Axes:
    """A MetaHunt's bases over the sites' functions. `x` gives each grid point's position."""
    axes, (x, order) = _axes(axes), _positions(model, x)
    axes.plot(x, model.functions_[:, order].T, color="#dddddd", lw=0.6)
    for number, (basis, colour) in enumerate(
        zip(model.bases_, basis_colours(model.n_bases_), strict=True), 1
    ):
        axes.plot(x, basis[order], color=colour, label=f"basis {number}")
    axes.legend(ncols=1 + model.n_bases_ // 8)
    return axes


def plot_weights(model: Any, axes: Axes | None = None) -> Axes:
    """Each site's weights on a MetaHunt's heaviest bases."""
    axes, weights = _axes(axes), model.to_frame()
    draw_weights(axes, weights[weights.mean().sort_values(ascending=False).index])
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return axes


def plot_prediction(
    model: Any, W: Any, x: Any = None, axes: Axes | None = None, **interval: Any
) -> Axes:
    """Each target's predicted function and band. Further options go to `predict_interval`."""
    if interval.get("functional") is not None:
        raise InputError("plot_prediction draws whole functions, so it takes no functional.")
    axes, (x, order) = _axes(axes), _positions(model, x)
    for function, lower, upper in zip(
        model.predict(W), *model.predict_interval(W, **interval), strict=True
    ):
        (line,) = axes.plot(x, function[order])
        axes.fill_between(x, lower[order], upper[order], color=line.get_color(), alpha=0.2, lw=0)
    return axes


def plot_intervals(table: pd.DataFrame, axes: Axes | None = None) -> Axes:
    """A forest plot of a table with estimate, lower and upper, such as `Maximin.to_frame()`."""
    axes, place = _axes(axes), np.arange(len(table))
    axes.axvline(0, color="#bbbbbb", lw=0.8)
    axes.hlines(place, table["lower"], table["upper"], PALETTE[0])
    axes.plot(table["estimate"], place, "o", color=PALETTE[0])
    axes.set_yticks(place, map(shortened, table.index), parse_math=False)
    axes.set_ylim(len(table) - 0.5, -0.5)
    return axes


def draw_weights(axes: Axes, weights: pd.DataFrame) -> None:
    """Stacked bars of sites × bases, with all but the first few bases merged."""
    shown = weights.iloc[:, :SHOWN_BASES].copy()
    if weights.shape[1] > SHOWN_BASES:
        shown[f"{weights.shape[1] - SHOWN_BASES} others"] = weights.iloc[:, SHOWN_BASES:].sum(
            axis=1
        )
    edges, top = np.arange(len(shown) + 1) - 0.5, shown.cumsum(axis=1)
    for name, colour in zip(shown, [*basis_colours(), OTHER_BASES], strict=False):
        axes.stairs(
            top[name], edges, baseline=top[name] - shown[name], fill=True, color=colour, label=name
        )
    named = np.arange(len(shown)) if len(shown) <= _MOST_LABELS else np.array([len(shown) - 1])
    axes.vlines(named - 0.5, 0, 1, "white", lw=1)
    axes.set_xticks(
        named,
        [shortened(name, 16) for name in shown.index[named]],
        rotation=90,
        size=6,
        parse_math=False,
    )
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1), ylabel="Weight")


def _axes(axes: Axes | None) -> Axes:
    from matplotlib import pyplot

    if axes is not None:
        return axes
    figure = pyplot.figure(FigureClass=StyledFigure, layout="constrained")
    return figure.add_subplot(axes_class=StyledAxes)


def _positions(model: Any, x: Any) -> tuple[Any, Any]:
    count = len(model.grid_weights_)
    _, x = in_one_order({"the fit's grid": placeholder(model.grid_labels_), "x": x})
    x = np.arange(count) if x is None else np.asarray(x)
    if x.shape != (count,):
        raise InputError(f"x must give one position for each of the {count} grid points.")
    return np.sort(x), np.argsort(x)
