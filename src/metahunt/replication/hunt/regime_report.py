"""The tables, figure and section of the regimes of simulated functions."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from metahunt.replication.hunt.study import ALPHA, TARGETS, coverage_table, error_table
from metahunt.reporting.page import Picture, Section, Table
from metahunt.reporting.study.names import COLOURS
from metahunt.reporting.style import panels, save_figure
from metahunt.reporting.tables import write_table

NOTE = "Simulated data: no real participants."
_OVERVIEW = "Each regime of functions, with two Monte Carlo standard errors."
_ERROR = (
    "Simulated. The default MetaHunt's mean squared error against E[f | W], and its ratio to the "
    "tuned published recipe's and to a random-effects mean's. The last ratio is for the new "
    "site's own f."
)
_COVERAGE = (
    "Simulated. The default's pointwise coverage of the true function and of the site's estimate, "
    "and its simultaneous band's coverage of the estimate."
)


def picture(folder: Path, name: str, figure: Figure, caption: str) -> Picture:
    return Picture(save_figure(figure, folder / "figures" / name, NOTE), caption)


def regime_section(runs: pd.DataFrame, folder: Path) -> tuple[str, Section]:
    """Writes the tables and the figure. Returns the findings in words, and the section."""
    errors, coverage = error_table(runs), coverage_table(runs)
    write_table(folder / "tables" / "error", errors, _ERROR)
    write_table(folder / "tables" / "coverage", coverage, _COVERAGE)
    overview = picture(folder, "regimes", _overview(errors[:-1], coverage), _OVERVIEW)
    ratios = errors["against published"]
    answer = (
        f"In {len(coverage)} regimes of simulated functions, the default's error is "
        f"{ratios.iloc[-1]:.2f} of "
        f"the tuned published recipe's, and at worst {ratios.max():.2f}. Its intervals cover the "
        f"true function at least {coverage['true'].min():.1%} of the time. Each regime has "
        f"{runs['repetition'].nunique()} repetitions of {TARGETS} new sites."
    )
    tables = [Table(errors, _ERROR, headline=True), Table(coverage, _COVERAGE)]
    return answer, Section("From functions", [overview, *tables])


def _overview(errors: pd.DataFrame, coverage: pd.DataFrame) -> Figure:
    figure, (left, right) = panels(2, height=0.3 + 0.19 * len(errors))
    place, colour = range(len(errors)), COLOURS["metahunt"]
    left.errorbar(
        errors["against published"],
        place,
        xerr=2 * errors["SE against published"],
        fmt="o",
        color=colour,
    )
    left.axvline(1, color=COLOURS["metahunt_published"])
    left.set(xlim=(0, None), xlabel="Error, relative to the published recipe's")
    left.set_yticks(place, errors["regime"])
    for name, label, fill in (
        ("true", "True function", colour),
        ("estimate", "Site's estimate", "w"),
    ):
        spread = 2 * coverage[f"SE {name}"]
        right.errorbar(
            coverage[name], place, xerr=spread, fmt="o", color=colour, mfc=fill, label=label
        )
    right.axvline(1 - ALPHA, color="k", lw=0.6)
    right.set(yticks=[], xlabel="Pointwise coverage")
    right.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    for axes in (left, right):
        axes.set_ylim(len(errors) - 0.5, -0.5)
    return figure
