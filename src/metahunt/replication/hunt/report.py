"""The tables, figures and report of the simulation study."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from metahunt.analysis.running import recorded_not_warned
from metahunt.core.seeds import derive_seed
from metahunt.replication.hunt.illustrations import illustrations
from metahunt.replication.hunt.study import TARGETS, coverage_table, error_table
from metahunt.reporting.page import Picture, Report, Section, Table
from metahunt.reporting.study.names import COLOURS
from metahunt.reporting.style import panels, save_figure
from metahunt.reporting.tables import write_table

_NOTE = "Simulated data: no real participants."
_ERROR = (
    "Simulated. The default MetaHunt's mean squared error against E[f | W], and its ratio to the "
    "tuned published recipe's and to a random-effects mean's. The last ratio is for the new "
    "site's own f."
)
_COVERAGE = (
    "Simulated. The default's pointwise coverage of the true function and of the site's estimate, "
    "and its simultaneous band's coverage of the estimate."
)


def write_simulation_report(runs: pd.DataFrame, seed: int, folder: Path) -> None:
    runs = runs.sort_values("repetition", kind="stable")
    errors, coverage = error_table(runs), coverage_table(runs)
    write_table(folder / "tables" / "error", errors, _ERROR)
    write_table(folder / "tables" / "coverage", coverage, _COVERAGE)
    overview = (
        "regimes",
        _overview(errors[:-1], coverage),
        "Each regime, with two Monte Carlo standard errors.",
    )
    with recorded_not_warned():
        first, *others = [
            Picture(save_figure(figure, folder / "figures" / name, _NOTE), caption)
            for name, figure, caption in [
                overview,
                *illustrations(derive_seed(seed, "illustration")),
            ]
        ]
    ratios = errors["against published"]
    answer = (
        f"Over {len(coverage)} regimes, the default MetaHunt's error is {ratios.iloc[-1]:.2f} of "
        f"the tuned published recipe's, and at worst {ratios.max():.2f}. Its intervals cover the "
        f"true function at least {coverage['true'].min():.1%} of the time. Each regime has "
        f"{runs['repetition'].nunique()} repetitions of {TARGETS} new sites."
    )
    sections = [
        Section(
            "Error and coverage",
            [first, Table(errors, _ERROR, headline=True), Table(coverage, _COVERAGE)],
        ),
        Section("Illustrations", others),
    ]
    Report(
        "MetaHunt simulation study",
        [answer],
        sections,
        _NOTE,
    ).write(folder)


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
    right.errorbar(
        coverage["estimate"], place, xerr=2 * coverage["SE estimate"], fmt="o", color=colour
    )
    right.plot(coverage["level"], place, "k|", ms=9)
    right.set(yticks=[], xlabel="Coverage of the site's estimate; | is the level")
    for axes in (left, right):
        axes.set_ylim(len(errors) - 0.5, -0.5)
    return figure
