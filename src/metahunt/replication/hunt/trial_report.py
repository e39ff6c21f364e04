"""The tables, figure and section of the simulated studies of participants."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from metahunt.replication.hunt.regime_report import picture
from metahunt.replication.hunt.study import ALPHA
from metahunt.replication.hunt.trial_tables import INTERVALS, function_errors, interval_table
from metahunt.replication.hunt.trials import PAIRS_OF_TRUTHS, TARGETS
from metahunt.reporting.page import Picture, Section, Table
from metahunt.reporting.study.names import COLOURS, LABELS
from metahunt.reporting.style import panels, shared_legend
from metahunt.reporting.tables import write_table

_ERROR = (
    "Simulated. Each method's mean squared error against E[f | x, W] at new sites. Variation is "
    "that function's variance within a site. A regime is named by its sites × rows per site."
)
_INTERVALS = (
    f"Simulated. The default's {1 - ALPHA:.0%} intervals for a new site's true function and true "
    "average, beside the t-based prediction intervals of a REML meta-analysis and, from 10 sites, "
    "of a meta-regression on both site covariates."
)
_OVERVIEW = "Each regime of participants, with two Monte Carlo standard errors."
_MARKERS = {"meta_analysis": "s", "meta_regression": "^"}


def trial_section(trials: pd.DataFrame, folder: Path) -> tuple[str, Section]:
    """Writes the tables and the figure. Returns the findings in words, and the section."""
    errors, intervals = function_errors(trials), interval_table(trials)
    write_table(folder / "tables" / "participants_error", errors, _ERROR)
    write_table(folder / "tables" / "participants_intervals", intervals, _INTERVALS)
    ratios = errors.loc[errors["method"] == "site_mean", "default ÷ method"]
    answer = (
        f"In {len(intervals)} regimes of simulated participants, the error of the default's "
        f"function is {_geometric_mean(ratios):.2f} of the site mean's, and at worst "
        f"{ratios.max():.2f}. Its {1 - ALPHA:.0%} intervals cover the true average at least "
        f"{intervals['covers average'].min():.1%} of the time, and the true function at least "
        f"{intervals['covers function'].min():.1%}. They are "
        f"{_geometric_mean(intervals['length ÷ meta-analysis']):.2f} times as long as a "
        "meta-analysis's t-based prediction intervals, which cover at least "
        f"{intervals['meta-analysis covers'].min():.1%}. Ratios are geometric means. Each study "
        f"predicts {TARGETS} new sites, and each of those is judged against {2 * PAIRS_OF_TRUTHS} "
        "functions that it could have."
    )
    items: list[Picture | Table] = [
        picture(folder, "participants", _overview(errors, intervals), _OVERVIEW),
        Table(_with_errors(intervals), f"{_INTERVALS} Monte Carlo errors are in brackets."),
        Table(_with_errors(errors.assign(method=errors["method"].map(LABELS))), _ERROR),
    ]
    return answer, Section("From participants", items)


def _geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))


def _with_errors(table: pd.DataFrame) -> pd.DataFrame:
    """Each standard error moves into brackets after its value, so that the table fits a page."""
    table = table.copy()
    for name in [name for name in table if f"SE {name}" in table]:
        text = table[name].map("{:.3g}".format) + table.pop(f"SE {name}").map(" ({:.2g})".format)
        table[name] = text.where(table[name].notna())
    return table


def _overview(errors: pd.DataFrame, intervals: pd.DataFrame) -> Figure:
    regimes = pd.Index(intervals["regime"])
    figure, grid = panels(4, width=9, height=0.6 + 0.22 * len(regimes))
    error, function, average, length = grid

    def dots(axes: Axes, table: pd.DataFrame, column: str, shift: float, **style: Any) -> None:
        place = regimes.get_indexer(table["regime"]) + shift
        style.setdefault("fmt", "o")
        axes.errorbar(table[column], place, xerr=2 * table[f"SE {column}"], **style)

    others = errors[errors["method"] != "metahunt"].groupby("method", sort=False)
    shifts = np.linspace(-0.25, 0.25, len(others)).tolist()
    for shift, (name, own) in zip(shifts, others, strict=True):
        dots(error, own, "default ÷ method", shift, color=COLOURS[name], label=LABELS[name])
    default = {"color": COLOURS["metahunt"], "label": LABELS["metahunt"]}
    dots(function, intervals, "covers function", 0, **default)
    dots(average, intervals, "covers average", -0.25, **default)
    for shift, (name, label) in zip((0, 0.25), INTERVALS.items(), strict=True):
        if f"{label} covers" in intervals:
            style = {
                "fmt": _MARKERS[name],
                "color": "#555555",
                "mfc": "w",
                "label": label.capitalize(),
            }
            dots(average, intervals, f"{label} covers", shift, **style)
            dots(length, intervals, f"length ÷ {label}", shift, **style)
    error.set(xlabel="Error, default ÷ method", xlim=(0, None))
    function.set(xlabel="Covers the true function")
    average.set(xlabel="Covers the true average")
    length.set(xlabel="Length, default ÷ method", xlim=(0, None))
    for axes in (function, average):
        axes.set_xlim(right=min(axes.get_xlim()[1], 1.01))
    for axes, mark in zip(grid, (1, 1 - ALPHA, 1 - ALPHA, 1), strict=True):
        axes.axvline(mark, color="k", lw=0.6)
        axes.set(ylim=(len(regimes) - 0.5, -0.5), yticks=[])
        for row in range(0, len(regimes), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", lw=0, zorder=0)
    error.set_yticks(range(len(regimes)), regimes)
    shared_legend(figure)
    return figure
