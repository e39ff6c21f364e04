"""The one place that decides what a method sees. It removes the target from the sources."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.estimators.precision import noise_share
from metahunt.evaluation.site_table import positions, site_covariates
from metahunt.methods.case import Case
from metahunt.sites.layout import Layout
from metahunt.study.settings import Study

# Given a task, hypothesis and target: every usable site's values on that target's grid.
GridValues = Callable[[str, str, str], Array]


class Cases:
    def __init__(
        self, study: Study, layout: Layout, results: pd.DataFrame, values: GridValues | None = None
    ) -> None:
        self.study, self.layout, self._values = study, layout, values
        self.site_covariates = site_covariates(layout.profiles, study.site_covariates)
        usable = results[results["excluded"] == ""].sort_values("site")
        self._usable = {key: rows for key, rows in usable.groupby(["task", "hypothesis"])}
        # A site excluded from everything shares nothing when federated, so it sets no scale.
        self._counted = {*usable["site"], *layout.new}
        self._positions: dict[tuple[str, ...], pd.DataFrame] = {}

    def hypotheses(self, task: str) -> list[str]:
        return [name for name in self.study.hypotheses if task in self.study.tasks_of(name)]

    def by_target(self, task: str, targets: list[str]) -> Iterator[list[Case]]:
        for target in targets:
            yield [self.case(task, hypothesis, target) for hypothesis in self.hypotheses(task)]

    def case(self, task: str, hypothesis: str, target: str) -> Case:
        usable = self._usable[task, hypothesis]
        others = (usable["site"] != target).to_numpy()
        sources = usable["site"][others].tolist()
        sizes, estimates, errors = usable[["n", "estimate", "se"]].to_numpy(float)[others].T
        functions, weights = np.empty((len(sources), 0)), np.empty(0)
        if self._values:
            functions = self._values(task, hypothesis, target)[others]
            weights = self.layout.grid.weights[target]
        profiles = self.layout.profiles
        # How many of the target's rows have an outcome is not known, so the sources stand in.
        response_rate = np.median(sizes / [profiles[site].size for site in sources])
        return Case(
            task,
            hypothesis,
            target,
            sources,
            self.site_covariates.loc[[*sources, target]],
            self._positions_for(task, hypothesis).loc[[*sources, target]].to_numpy(),
            sizes,
            profiles[target].size * response_rate,
            estimates,
            _variances(errors**2, sizes, functions @ weights),
            functions,
            weights,
        )

    def _positions_for(self, task: str, hypothesis: str) -> pd.DataFrame:
        names = self.study.covariates_of(hypothesis, task) if self.study.covariate_shift else []
        if tuple(names) not in self._positions:
            self._positions[tuple(names)] = positions(self.layout.profiles, names, self._counted)
        return self._positions[tuple(names)]


def _variances(variances: Array, sizes: Array, averages: Array) -> Array:
    """A site that gave no variance, or one of zero, gets the typical one for its size."""
    known = variances > 0
    if known.any():
        return np.where(known, variances, np.median((variances * sizes)[known]) / sizes)
    relative, deviations = sizes / np.median(sizes), (averages - averages.mean())[:, None]
    noise = noise_share(deviations, relative) * averages.var()
    return max(noise, 1e-30) / relative
