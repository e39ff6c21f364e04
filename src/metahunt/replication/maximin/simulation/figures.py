"""Figures of the simulations."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from metahunt.replication.maximin.simulation.m_out_of_n import SIZES
from metahunt.replication.maximin.simulation.settings import ALPHA, published
from metahunt.reporting.style import PALETTE, panels, shared_legend

_PROPOSED, _NORMALITY, _GREY = PALETTE[0], PALETTE[1], PALETTE[-1]


def coverage_and_length(scores: pd.DataFrame) -> Figure:
    figure, axes = panels(2, height=2.3)
    talk, places = published("intervals").loc[scores.index], np.arange(len(scores))
    intervals = (("", "Proposed", _PROPOSED), ("normality_", "Normality", _NORMALITY))
    for panel, measure in zip(axes, ("coverage", "length"), strict=True):
        for prefix, name, colour in intervals:
            column = prefix + measure
            errors = 2 * scores[f"{column}_se"]
            panel.errorbar(places - 0.13, scores[column], errors, fmt="o", c=colour, label=name)
            panel.plot(
                places + 0.13, talk[column], "s", c=colour, mfc="none", label=f"{name}, talk"
            )
        panel.set(xticks=places, xticklabels=scores.index, ylabel=measure.capitalize())
    axes[0].axhline(1 - ALPHA, c=_GREY, lw=0.8, ls=":")
    axes[1].set_ylim(bottom=0)
    shared_legend(figure)
    return figure


def sampling_distributions(results: pd.DataFrame) -> Figure:
    settings = results.groupby("setting", sort=False)
    figure, axes = panels(len(settings), columns=5, height=1.4)
    for panel, (name, rows) in zip(axes, settings, strict=True):
        panel.hist(rows.estimate, bins=25, color=_PROPOSED, label="Estimates")
        panel.axvline(rows.truth.iloc[0], c="black", label="True effect")
        panel.set(title=name, yticks=[])
        panel.locator_params(axis="x", nbins=3)
        panel.spines.left.set_visible(False)
    shared_legend(figure)
    return figure


def resampling_coverage(scores: pd.DataFrame) -> Figure:
    figure, axes = panels(len(scores), columns=5, height=1.5)
    for panel, (name, row) in zip(axes, scores.iterrows(), strict=True):
        for (scheme, sizes), colour, mark in zip(SIZES.items(), PALETTE[2:], "o^", strict=False):
            coverage = [row[f"{scheme}_{size}"] for size in sizes]
            panel.plot(sizes, coverage, marker=mark, c=colour, label=scheme.capitalize())
        panel.axhline(row.coverage, c=_PROPOSED, label="Proposed")
        panel.axhline(1 - ALPHA, c=_GREY, lw=0.8, ls=":", label="Nominal")
        panel.set(title=name, xlabel="Resample size", ylim=(0, 1.04), xticks=[200, 500, 1000])
    figure.supylabel("Coverage", size=8)
    shared_legend(figure)
    return figure


def survival_concordance(scores: pd.DataFrame) -> Figure:
    scenarios = scores.groupby("scenario", sort=False)
    figure, axes = panels(len(scenarios), height=1.6)
    marks = (("average", "Average target", "o"), ("worst", "Worst target", "s"))
    for panel, (name, rows) in zip(axes, scenarios, strict=True):
        methods = rows.index.get_level_values("method")
        for column, label, mark in marks:
            panel.errorbar(
                rows[column], methods, xerr=2 * rows[f"{column}_se"], fmt=mark, label=label
            )
        panel.set(title=name, xlabel="Uno's C", ylim=(len(methods) - 0.5, -0.5))
        panel.tick_params(labelleft=panel is axes[0])
        panel.set_xlim(scores.worst.min() - 0.03, scores.average.max() + 0.03)
    shared_legend(figure)
    return figure
