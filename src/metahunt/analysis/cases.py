"""The one place that decides what a method sees. It removes the target from the sources."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from metahunt.analysis.benchmarks import require_benchmarks
from metahunt.analysis.evidence import Evidence
from metahunt.analysis.ratios import is_informative, with_log_ratios
from metahunt.analysis.site_table import positions, site_covariates
from metahunt.analysis.sources import PreparedSources
from metahunt.estimators.precision import filled_sizes, filled_variances
from metahunt.methods.case import Case
from metahunt.sites.aggregates import SiteResult, results_frame
from metahunt.sites.sample import link_of
from metahunt.study.settings import MethodSettings


class Cases:
    def __init__(self, study: MethodSettings, evidence: Evidence) -> None:
        if any(result.small for result in evidence.results):
            require_benchmarks(results_frame(evidence.results), study.limits)
        self.study, self.evidence = study, evidence
        self.layout, self.targets = evidence.layout, evidence.targets
        self.site_covariates = site_covariates(self.layout.profiles, study.site_covariates)
        self._usable: dict[tuple[str, str], list[SiteResult]] = {}
        for result in evidence.results:
            if not result.excluded:
                self._usable.setdefault((result.task, result.hypothesis), []).append(result)
        # A site excluded from everything shares nothing when federated, so it sets no scale.
        self._counted = {r.site for r in evidence.results if not r.excluded} | {*self.layout.new}
        self._positions: dict[tuple[str, ...], pd.DataFrame] = {}
        self._prepared = PreparedSources(study, evidence)

    def by_target(self, task: str, targets: list[str]) -> Iterator[list[Case]]:
        for target in targets:
            yield [self.case(task, name, target) for name in self.study.hypotheses_of(task)]

    def case(self, task: str, hypothesis: str, target: str, *, on_grid: bool = True) -> Case:
        """Methods that use rows need no grid, and so can predict targets beyond this batch."""
        usable, places = self._usable[task, hypothesis], self._positions_for(task, hypothesis)
        results = [r for r in usable if r.site != target and is_informative(r, self.study)]
        results = with_log_ratios(results, self.study)
        sources = [result.site for result in results]
        sizes, estimates, errors = np.array([(r.n, r.estimate, r.se) for r in results], float).T
        sizes = filled_sizes(np.where(sizes > 0, sizes, np.nan))
        functions, weights = np.empty((len(sources), 0)), np.empty(0)
        if on_grid:
            columns, weights = self.evidence.columns(target), self.layout.grid.weights[target]
            functions = np.array(
                [
                    np.full(len(columns), np.nan) if r.values is None else r.values[columns]
                    for r in results
                ]
            )
            functions += np.array([[r.adjusted if r.arms else 0] for r in results])
        return Case(
            task=task,
            hypothesis=hypothesis,
            target=target,
            link=link_of(self.study.estimand(hypothesis, task)),
            is_new=target in self.layout.new,
            results=results,
            covariates=self.site_covariates.loc[[*sources, target]],
            positions=places.loc[[*sources, target]].to_numpy(),
            sizes=sizes,
            target_size=self._target_size(target, results) or float(np.median(sizes)),
            estimates=estimates,
            variances=filled_variances(
                np.where(errors > 0, errors**2, np.nan), sizes, functions @ weights
            ),
            functions=functions,
            grid_weights=weights,
            fit=partial(self._prepared.fit, usable, results, self.site_covariates, places, target),
            published_noise=next(
                (r.se**2 for r in usable if r.site == target and r.se and not r.n), None
            ),
        )

    def _target_size(self, target: str, sources: list[SiteResult]) -> float:
        """0 if it is not known, or cannot be compared with any source's."""
        profiles, is_new = self.layout.profiles, target in self.layout.new
        if not (sources := [r for r in sources if r.n and profiles[r.site].size]):
            return 0
        if is_new and self.study.targets.study_size:
            return self.study.targets.study_size
        if is_new and profiles[target].size == 1:  # a row that describes the site
            return 0
        if is_new and self.layout.targets_have_own_file:
            return profiles[target].size
        # The data may hold rows of other hypotheses. How many of the target's have this one's
        # outcome must not be used, so the sources' share stands in.
        shares = [result.n / profiles[result.site].size for result in sources]
        return profiles[target].size * float(np.median(shares))

    def _positions_for(self, task: str, hypothesis: str) -> pd.DataFrame:
        names = self.study.covariates_of(hypothesis, task) if self.study.covariate_shift else []
        if tuple(names) not in self._positions:
            self._positions[tuple(names)] = positions(self.layout.profiles, names, self._counted)
        return self._positions[tuple(names)]
