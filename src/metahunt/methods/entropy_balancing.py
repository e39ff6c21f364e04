"""ebal: each arm of each source is weighted to match the target's covariate means."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from metahunt.estimators.balancing import balance
from metahunt.methods.pooled_rows import PooledRows
from metahunt.methods.transport import Transported, TransportMethod, weighted_means
from metahunt.sites.nuisance import Experiment


class EntropyBalancing(TransportMethod):
    """Where exact balance is infeasible, the arm gets penalised, approximate balance instead."""

    label = "ebal"

    def transport(
        self, rows: PooledRows, source: str, experiment: Experiment, targets: list[str]
    ) -> list[Transported]:
        means = np.array([rows.means[target] for target in targets])
        estimates, variances, sizes = np.zeros((3, len(targets)))
        unmatched = np.zeros(means.shape, dtype=bool)
        for sign, arm, chance in experiment.arms():
            start = np.log(experiment.design.weights / chance)[arm]
            weights, missed = balance(experiment.X[arm], means, start)
            mean, variance, size = weighted_means(weights, experiment.y[arm])
            estimates += sign * mean
            variances += variance
            sizes += size
            unmatched |= missed
        # No level is named, since one that cannot be matched may be a single person's.
        names = rows.features.covariates
        return [
            (e, v, {"effective_size": n, "unmatched": sorted({*compress(names, missed)})})
            for e, v, n, missed in zip(estimates, variances, sizes, unmatched, strict=True)
        ]

    def describe(self, notes: Sequence[dict[str, Any]]) -> dict[str, Any]:
        counts = Counter(name for note in notes for name in note["unmatched"])
        return super().describe(notes) | {
            "infeasible_sources": sum(bool(note["unmatched"]) for note in notes),
            "unmatched": ", ".join(f"{name} ({count})" for name, count in counts.most_common()),
        }
