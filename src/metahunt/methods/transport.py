"""What DR and ebal share: each source is carried to each target, and then regressed on W."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metahunt.core.arrays import Array
from metahunt.methods.case import Case, Prediction, RowMethod, source_results
from metahunt.methods.pooled_rows import PooledRows
from metahunt.methods.site_averages import regress_on_sites
from metahunt.sites.aggregates import SiteResult
from metahunt.sites.nuisance import Experiment

type Transported = tuple[float, float, dict[str, Any]]  # estimate, variance, diagnostics
_AT_ONCE = 5_000_000  # weights, as targets × rows: 40 MB


class TransportMethod(RowMethod):
    tasks = ("causal",)

    def predict(self, cases: Sequence[Case]) -> list[Prediction]:
        hypothesis = cases[0].hypothesis
        rows, independent = self.rows(hypothesis, "causal"), {}
        moved: dict[str, dict[str, Transported]] = {}
        every_target = dict.fromkeys(case.target for case in cases)  # cases may share one
        for source, result in source_results(cases).items():
            targets = [target for target in every_target if target != source]
            experiment = rows.sample(result, self.study).experiment
            if result.arms or result.freedom:
                independent[source] = experiment.weighted().independent_variance(experiment.y)
            moved[source], step = {}, max(_AT_ONCE // len(experiment.y), 1)
            for start in range(0, len(targets), step):
                some = targets[start : start + step]
                found = self.transport(rows, source, experiment, some)
                moved[source] |= zip(some, found, strict=True)
        predictions = []
        for case in cases:
            estimates, variances, notes = zip(
                *(
                    _on_its_scale(moved[r.site][case.target], r, independent.get(r.site))
                    for r in case.results
                ),
                strict=True,
            )
            predictions.append(
                regress_on_sites(
                    case,
                    np.array(estimates),
                    np.array(variances),
                    self.alpha,
                    **self.describe(notes),
                )
            )
        return predictions

    def transport(
        self, rows: PooledRows, source: str, experiment: Experiment, targets: list[str]
    ) -> list[Transported]:
        raise NotImplementedError

    def describe(self, notes: Sequence[dict[str, Any]]) -> dict[str, Any]:
        sizes = [note["effective_size"] for note in notes]
        return {"sources": len(notes), "median_effective_size": float(np.median(sizes))}


def _on_its_scale(moved: Transported, result: SiteResult, independent: float | None) -> Transported:
    """Transport assumes `independent` rows. The site's own variance says how far off that is.

    For a ratio, what was transported is a departure from the site's own.
    """
    estimate, variance, notes = moved
    if independent is None:
        return moved
    if result.arms is None:
        own = np.square(result.se or 0)
    else:
        estimate, own = estimate + (result.adjusted or 0), np.square(result.adjusted_se or 0)
    return estimate, own * (variance / independent if independent > 0 else 1), notes


def weighted_means(weights: Array, values: Array) -> tuple[Array, Array, Array]:
    """Means, their variances and effective sizes, for rows of weights that sum to 1.

    The variance assumes equal noise: a sandwich estimate would vanish where one row dominates.
    """
    squares = (weights**2).sum(axis=-1)
    return weights @ values, squares * values.var(ddof=1), 1 / squares
