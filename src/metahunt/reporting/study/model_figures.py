"""Figures of what the default model learned."""

import numpy as np
from matplotlib.figure import Figure

from metahunt.analysis.description import Description
from metahunt.reporting.model_plots import SHOWN_BASES, basis_colours, draw_weights
from metahunt.reporting.study.names import COLOURS
from metahunt.reporting.style import panels, shared_legend, shortened

_MOST_COVARIATES = 6


def curves_figure(entry: Description) -> Figure:
    groups = list(entry.curves.groupby("covariate", sort=False))
    # With many covariates, show those along which the prediction changes most.
    changes = [-np.ptp(rows["estimate"]) for _, rows in groups]
    groups = [groups[index] for index in sorted(np.argsort(changes)[:_MOST_COVARIATES])]
    figure, grid = panels(2 * len(groups), columns=len(groups))
    for top, bottom, (name, rows) in zip(grid, grid[len(groups) :], groups, strict=False):
        numeric, colour = rows["value"].notna().all(), COLOURS["metahunt"]
        x = rows["value"] if numeric else np.arange(len(rows))
        style = "o-" if numeric else "o"
        if numeric and len(rows) > 2:
            top.fill_between(x, rows["lower"], rows["upper"], color=colour, alpha=0.2, lw=0)
        else:
            top.vlines(x, rows["lower"], rows["upper"], colour, lw=6, alpha=0.2)
        top.plot(x, rows["estimate"], style, color=colour)
        for basis, shade in zip(entry.weights.columns[:SHOWN_BASES], basis_colours(), strict=False):
            bottom.plot(x, rows[basis], style, color=shade, ms=2.5, label=basis)
        for axes, first in ((top, grid[0]), (bottom, grid[len(groups)])):
            axes.locator_params(nbins=4)
            axes.margins(x=0.08 if numeric else 0.3)
            if not numeric:
                axes.set_xticks(
                    x, [shortened(text, 12) for text in rows["level"]], rotation=30, ha="right"
                )
            if axes is not first:
                axes.sharey(first)
                axes.tick_params(labelleft=False)
        bottom.set_xlabel(shortened(name))
    grid[0].set_ylabel("Predicted " + ("effect" if entry.task == "causal" else "outcome"))
    grid[len(groups)].set_ylabel("Bases")
    shared_legend(figure, SHOWN_BASES)
    return figure


def weights_figure(entry: Description) -> Figure:
    figure, (axes,) = panels(1, height=2.3)
    sources = entry.weights.iloc[:-1].sort_values(
        list(entry.weights.columns[:SHOWN_BASES]), ascending=False
    )
    draw_weights(
        axes, entry.weights.loc[[*sources.index, entry.target]].rename({entry.target: "target"})
    )
    shared_legend(figure, SHOWN_BASES + 1)
    return figure
