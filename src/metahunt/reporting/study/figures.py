"""The figures of one task."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from metahunt.analysis.description import Description
from metahunt.analysis.findings import Findings
from metahunt.core.files import safe_name
from metahunt.reporting.page import Picture
from metahunt.reporting.study.model_figures import curves_figure, weights_figure
from metahunt.reporting.study.names import COLOURS, LABELS, QUANTITIES, level, simulated_note
from metahunt.reporting.study.pictures import TaskFigures
from metahunt.reporting.style import panels, save_figure, shared_legend, shortened

Drawn = tuple[str, Figure, str]  # file name, figure, caption
_MARKERS = dict(zip(LABELS, "osv^DPX<x" * 3, strict=False))


def draw_task(findings: Findings, task: str, folder: Path) -> TaskFigures:
    """Save the figures under `folder`. The pictures' paths start from there."""
    note, tuning = simulated_note(findings.study), findings.predicted.tuning

    def saved(figures: Iterator[Drawn]) -> list[Picture]:
        return [
            Picture(
                save_figure(figure, folder / "figures" / task / name, note).relative_to(folder),
                caption,
            )
            for name, figure, caption in figures
        ]

    details = [entry for entry in findings.predicted.descriptions if entry.task == task]
    return TaskFigures(
        task,
        saved(_overview(findings, task, tuning[tuning["task"] == task] if len(tuning) else tuning)),
        saved(
            _details(details[: findings.study.report.detailed_hypotheses], level(findings.study))
        ),
    )


def _overview(findings: Findings, task: str, tuning: pd.DataFrame) -> Iterator[Drawn]:
    estimates, quantity, percent = findings.of_task(task), QUANTITIES[task], level(findings.study)
    sites = sorted(estimates["site"].unique())
    for suffix, rows in _pages(findings.by_hypothesis(task), 30):
        caption = "Standardised mean squared error by hypothesis. Lower is better."
        yield f"scores{suffix}", _scores(rows), caption
    for suffix, rows in _pages(estimates, 16):
        figure = _by_hypothesis(
            rows, _scatter, f"The site's own {quantity} (benchmark)", "Predicted"
        )
        caption = (
            f"Predicted against benchmark {quantity}, one point per held-out site. Perfect "
            "predictions would lie on the diagonal."
        )
        yield f"predicted_vs_benchmark{suffix}", figure, caption
    for suffix, rows in _pages(estimates[estimates["method"] == "metahunt"], 8):
        figure = _by_hypothesis(
            rows,
            lambda axes, own: _forest(axes, own, sites),
            quantity.capitalize(),
            "",
            0.7 + 0.092 * len(sites),
        )
        interval = f" and {percent} interval" if np.isfinite(rows["upper"]).any() else ""
        yield (
            f"forest{suffix}",
            figure,
            (f"MetaHunt's prediction{interval} by held-out site, and the site's own estimate."),
        )
    for suffix, rows in _pages(tuning, 16) if len(tuning) else ():
        figure = _by_hypothesis(rows, _k_curve, "Number of bases, K", "Cross-validation error")
        yield (
            f"k_curves{suffix}",
            figure,
            (
                "The published recipe's cross-validation error at each K, with the best denoising: "
                "the mean and range over targets."
            ),
        )


def _details(descriptions: list[Description], percent: str) -> Iterator[Drawn]:
    for entry in descriptions:
        name = safe_name(entry.hypothesis)
        about = f"{entry.hypothesis}, for the target {entry.target}"
        finite = np.isfinite(entry.curves["upper"]).any()
        band = f" with its pointwise {percent} band" if finite else ""
        yield (
            f"functions_{name}",
            curves_figure(entry),
            f"{about}. Above: the predicted function{band}. Below: the "
            "heaviest bases. Both are averaged over the target's participants within groups of "
            "each covariate.",
        )
        yield (
            f"weights_{name}",
            weights_figure(entry),
            (
                f"{about}. Each site's weights on the bases; the target's, at the right, "
                "are predicted."
            ),
        )


def _pages(frame: pd.DataFrame, size: int) -> Iterator[tuple[str, pd.DataFrame]]:
    names = frame["hypothesis"].unique()
    for start in range(0, len(names), size):
        suffix = f"_{start // size + 1}" if len(names) > size else ""
        yield suffix, frame[frame["hypothesis"].isin(names[start : start + size])]


def _by_hypothesis(
    frame: pd.DataFrame,
    draw: Callable[[Axes, pd.DataFrame], None],
    x: str,
    y: str,
    height: float = 0,
) -> Figure:
    groups = frame.groupby("hypothesis", sort=False)
    figure, grid = panels(groups.ngroups, height=height or 7.2 / min(max(groups.ngroups, 2), 4.2))
    for axes, (name, rows) in zip(grid, groups, strict=True):
        axes.set_title(shortened(name))
        axes.locator_params(nbins=4)
        draw(axes, rows)
    figure.supxlabel(x, size=9)
    figure.supylabel(y, size=9)
    shared_legend(figure)
    return figure


def _scores(scores: pd.DataFrame) -> Figure:
    names = list(scores["hypothesis"].unique())
    figure, (axes,) = panels(1, height=0.7 + 0.3 * len(names))
    methods = scores.groupby("method", sort=False)
    for nudge, (method, rows) in zip(
        np.linspace(-0.25, 0.25, methods.ngroups), methods, strict=True
    ):
        place = rows["hypothesis"].map(names.index) + nudge
        axes.plot(
            rows["std_mse"], place, _MARKERS[method], color=COLOURS[method], label=LABELS[method]
        )
    axes.axvline(1, color="#bbbbbb", zorder=0)
    axes.hlines(
        np.arange(len(names) - 1) + 0.5,
        0,
        1,
        "#e5e5e5",
        lw=0.6,
        transform=axes.get_yaxis_transform(),
    )
    axes.set_yticks(range(len(names)), map(shortened, names))
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel="Standardised MSE (log scale)")
    if (scores["std_mse"] > 0).any():
        axes.set_xscale("log", base=2)
        axes.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    shared_legend(figure)
    return figure


def _scatter(axes: Axes, rows: pd.DataFrame) -> None:
    for method in ("site_mean", "metahunt_published", "metahunt"):
        own = rows[rows["method"] == method]
        if len(own):
            axes.plot(
                own["benchmark"],
                own["estimate"],
                _MARKERS[method],
                ms=2.6,
                mew=0.6,
                alpha=0.8,
                color=COLOURS[method],
                label=LABELS[method],
            )
    axes.axline((rows["benchmark"].mean(),) * 2, slope=1, color="#bbbbbb", lw=0.8, zorder=0)
    limits = (*axes.get_xlim(), *axes.get_ylim())
    axes.set(xlim=(min(limits), max(limits)), ylim=(min(limits), max(limits)))


def _forest(axes: Axes, rows: pd.DataFrame, sites: list[str]) -> None:
    place, colour = rows["site"].map(sites.index), COLOURS["metahunt"]
    axes.hlines(place, rows["lower"], rows["upper"], colour, lw=2.4, alpha=0.35)
    axes.plot(rows["estimate"], place, "o", ms=2.4, color=colour, label=LABELS["metahunt"])
    axes.plot(rows["benchmark"], place, "x", ms=3, mew=0.8, color="black", label="Benchmark")
    axes.set_ylim(len(sites) - 0.4, -0.6)
    named = sites if axes.get_subplotspec().is_first_col() else []  # type: ignore[union-attr]
    axes.set_yticks(range(len(named)), map(shortened, named), size=6)


def _k_curve(axes: Axes, rows: pd.DataFrame) -> None:
    best = (
        rows.groupby(["n_bases", "site"])["cv_error"]
        .min()
        .groupby("n_bases")
        .agg(["mean", "min", "max"])
    )
    colour = COLOURS["metahunt_published"]
    axes.fill_between(best.index, best["min"], best["max"], color=colour, alpha=0.18, lw=0)
    axes.plot(best["mean"], "o-", color=colour, label=LABELS["metahunt_published"])
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
