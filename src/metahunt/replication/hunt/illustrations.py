"""The talk's three illustrations, on one simulated study with four bases."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import linear_sum_assignment

from metahunt.estimators.hunt.elbow import elbow_curve
from metahunt.estimators.hunt.model import MetaHunt
from metahunt.replication.hunt.regimes import GRID, Regime, Sample, simulate
from metahunt.reporting.study.names import COLOURS, LABELS
from metahunt.reporting.style import panels, shared_legend

REGIME = Regime(sites=200, strength=2.5, concentration=5, noise=0.12, size_spread=0.7)
_COUNTS = range(2, 9)


def illustrations(seed: int) -> Iterator[tuple[str, Figure, str]]:
    sources, targets = simulate(REGIME, 3, seed)
    yield (
        "choice_of_k",
        _choice_of_k(sources),
        (
            f"The published recipe's elbow and cross-validation curves. There are {REGIME.bases} "
            "true bases."
        ),
    )
    yield (
        "recovery",
        _recovery(sources),
        "The true bases, and those that the published hunt finds with and without denoising.",
    )
    yield (
        "bands",
        _bands(sources, targets),
        "Pointwise 95% intervals at three new sites: the published recipe's cross conformal ones, "
        "and the default's.",
    )


def _choice_of_k(sources: Sample) -> Figure:
    figure, (left, right) = panels(2, height=2.2)
    colour = COLOURS["metahunt_published"]
    elbow = elbow_curve(sources.observed, _COUNTS)
    left.plot(elbow["n_bases"], elbow["error"], "o-", color=colour)
    curve = (
        MetaHunt(list(_COUNTS), True, "dirichlet")
        .fit(sources.covariates, sources.observed)
        .cv_results_
    )
    assert curve is not None
    right.errorbar(curve["n_bases"], curve["cv_error"], curve["cv_se"], fmt="o-", color=colour)
    left.set(xlabel="Number of bases, K", ylabel="Reconstruction error")
    right.set(xlabel="Number of bases, K", ylabel="Cross-validation error")
    return figure


def _recovery(sources: Sample) -> Figure:
    figure, grid = panels(REGIME.bases)
    for denoise, label, colour in (
        (False, "No denoising", "#999999"),
        (True, "Denoised", COLOURS["metahunt_published"]),
    ):
        found = (
            MetaHunt(REGIME.bases, denoise, "dirichlet")
            .fit(sources.covariates, sources.observed)
            .bases_
        )
        match = linear_sum_assignment(((sources.bases[:, None] - found) ** 2).sum(axis=2))[1]
        for axes, basis in zip(grid, found[match], strict=True):
            axes.plot(GRID, basis, color=colour, label=label)
    for number, (axes, basis) in enumerate(zip(grid, sources.bases, strict=True), start=1):
        axes.plot(GRID, basis, "k--", lw=0.9, label="True")
        axes.set(title=f"Basis {number}", xlabel="x")
    shared_legend(figure)
    return figure


def _bands(sources: Sample, targets: Sample) -> Figure:
    figure, grid = panels(len(targets.sizes), height=2.2)
    models = {
        "metahunt_published": MetaHunt(REGIME.bases, True, "dirichlet").fit(
            sources.covariates, sources.observed
        ),
        "metahunt": MetaHunt().fit(
            sources.covariates, sources.observed, sample_sizes=sources.sizes
        ),
    }
    for name, model in models.items():
        curves = model.predict(targets.covariates), *model.predict_interval(targets.covariates)
        for axes, (centre, lower, upper) in zip(grid, np.stack(curves, axis=1), strict=True):
            axes.fill_between(GRID, lower, upper, color=COLOURS[name], alpha=0.2, lw=0)
            axes.plot(GRID, centre, color=COLOURS[name], label=LABELS[name])
    for number, (axes, true) in enumerate(zip(grid, targets.true, strict=True), start=1):
        axes.plot(GRID, true, "k--", lw=0.9, label="True function")
        axes.set(title=f"New site {number}", xlabel="x")
    shared_legend(figure)
    return figure
