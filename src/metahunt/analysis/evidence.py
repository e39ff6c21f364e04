"""What the analysis knows of a study. Pooled and federated runs are the same from here on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metahunt.analysis.layout import MIN_SITES, Layout, validation_sample
from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.sites.aggregates import SiteResult, results_frame
from metahunt.sites.basis import SharedBasis
from metahunt.sites.grid import SharedGrid
from metahunt.sites.matching import matched_weights
from metahunt.study.batches import WHOLE, batch_of

_ON_THE_TARGETS_GRID = (
    "Only the new targets have grids. A held-out site is predicted on theirs, reweighted towards "
    "the site's own covariate means."
)


@dataclass(frozen=True)
class Evidence:
    layout: Layout
    results: list[SiteResult]  # in the order of the sites' names
    targets: list[str]  # those that this batch predicts
    points: Array  # the grid's points at which the results keep their values
    basis: SharedBasis

    def columns(self, target: str) -> Array:
        """Where a target's points are among the results' values."""
        return np.searchsorted(self.points, self.layout.grid.indices[target])

    def table(self) -> pd.DataFrame:
        """The results without their values, and with each function's average at its own site."""
        return results_frame(self.results).assign(
            own_average=[self._own_average(result) for result in self.results]
        )

    def _own_average(self, result: SiteResult) -> float:
        # It stands in for an estimate that a site did not send. Only remote sites leave one out,
        # and they are all judged on the whole grid.
        weights = self.layout.grid.weights.get(result.site)
        if result.estimate is not None or result.arms or result.values is None or weights is None:
            return np.nan
        return float(result.values[self.columns(result.site)] @ weights)


def gather(layout: Layout, results: Iterable[SiteResult], batch: str = WHOLE) -> Evidence:
    """Keep only the values that a batch of the targets needs, so that memory stays bounded."""
    points, basis = np.arange(len(layout.grid.points)), layout.basis()
    if layout.held_out and layout.published:
        layout = _holding_out_published(layout, basis)
    if layout.held_out and batch != WHOLE:
        needed = [layout.grid.indices[target] for target in batch_of(layout.targets, batch)]
        points = np.unique(np.concatenate([basis.reference, *needed]))
        results = (r if r.values is None else replace(r, values=r.values[points]) for r in results)
    kept = sorted([*results, *layout.published], key=lambda result: result.site)
    require_sources(kept)
    if not layout.held_out:
        layout = _holding_out_on_the_targets_grid(layout, kept)
    return Evidence(layout, kept, batch_of(layout.targets, batch), points, basis)


def require_sources(results: Iterable[SiteResult]) -> None:
    analyses: dict[tuple[str, str], list[SiteResult]] = {}
    for result in results:
        analyses.setdefault((result.hypothesis, result.task), []).append(result)
    for (hypothesis, task), own in analyses.items():
        excluded = [result for result in own if result.excluded]
        if (usable := len(own) - len(excluded)) < MIN_SITES:
            example = "".join(f" Site {r.site!r} has {r.excluded}." for r in excluded[:2])
            raise InputError(
                f"{hypothesis} has {usable} usable sites for the {task} task, and needs "
                f"{MIN_SITES}.{example} Check hypotheses.{hypothesis} and limits."
            )
        usable -= sum(not any(r.arms.risks) for r in own if r.arms and not r.excluded)
        if usable < MIN_SITES:
            raise InputError(
                f"{hypothesis} has {usable} sites with events, and a ratio needs {MIN_SITES}. "
                f"Check its outcome, or remove hypotheses.{hypothesis}.scale."
            )


def _holding_out_on_the_targets_grid(layout: Layout, results: list[SiteResult]) -> Layout:
    # A site that withholds every result sends no profile either.
    sources = sorted({result.site for result in results if not result.excluded})
    known = {*sources, *layout.new}
    held_out, sampled = validation_sample(sources, layout.most_held_out, layout.seed)
    grid = layout.grid
    return replace(
        layout,
        profiles={name: profile for name, profile in layout.profiles.items() if name in known},
        sources=sources,
        held_out=held_out,
        grid=_with_matched(layout, held_out, np.arange(len(grid.points)), grid.overall_weights()),
        notes=[*layout.notes, *sampled, *([_ON_THE_TARGETS_GRID] if grid.points.shape[1] else [])],
    )


def _holding_out_published(layout: Layout, basis: SharedBasis) -> Layout:
    """They borrow the other sites' points, so that no site's model depends on a published table."""
    sites = sorted({r.site for r in layout.published if not r.excluded} - {*layout.held_out})
    chosen, sampled = validation_sample(sites, layout.most_held_out, layout.seed)
    weights = basis.on_grid((), basis.reference).weights
    return replace(
        layout,
        held_out=sorted(layout.held_out + chosen),
        grid=_with_matched(layout, chosen, basis.reference, weights),
        notes=layout.notes + [f"Published sites: {note}" for note in sampled],
    )


def _with_matched(layout: Layout, sites: list[str], index: Array, weights: Array) -> SharedGrid:
    """The grid, in which each of `sites` has the points `index`, reweighted to its own means."""
    grid, points = layout.grid, layout.grid.points.iloc[index]
    own = {site: matched_weights(points, weights, layout.profiles[site]) for site in sites}
    return replace(
        grid, indices=grid.indices | dict.fromkeys(sites, index), weights=grid.weights | own
    )
