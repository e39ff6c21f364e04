"""What DR and ebal share: each source is carried to each target, and then regressed on W."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metahunt.core.arrays import Array
from metahunt.methods.case import Case, Prediction, RowMethod
from metahunt.methods.pooled_rows import PooledRows
from metahunt.methods.site_averages import regress_on_sites
from metahunt.sites.nuisance import Experiment

Transported = tuple[float, float, dict[str, Any]]  # estimate, variance, diagnostics


class TransportMethod(RowMethod):
    tasks = ("causal",)

    def predict(self, cases: Sequence[Case]) -> list[Prediction]:
        hypothesis = cases[0].hypothesis
        rows, moved = self.rows(hypothesis, "causal"), {}
        every_target = dict.fromkeys(case.target for case in cases)  # cases may share one
        for source in sorted({source for case in cases for source in case.sources}):
            targets = [target for target in every_target if target != source]
            experiment = rows.experiment(source, hypothesis, self.study.is_randomised(hypothesis))
            moved[source] = dict(
                zip(targets, self.transport(rows, source, experiment, targets), strict=True)
            )
        predictions = []
        for case in cases:
            estimates, variances, notes = zip(
                *(moved[s][case.target] for s in case.sources), strict=True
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


def weighted_means(weights: Array, values: Array) -> tuple[Array, Array, Array]:
    """Means, their variances and effective sizes, for rows of weights that sum to 1.

    The variance assumes equal noise: a sandwich estimate would vanish where one row dominates.
    """
    squares = (weights**2).sum(axis=-1)
    return weights @ values, squares * values.var(ddof=1), 1 / squares
