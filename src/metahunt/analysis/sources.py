"""From the sites' results to the default model's sources, prepared once for all targets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from metahunt.analysis.evidence import Evidence
from metahunt.analysis.ratios import control_summary, is_informative
from metahunt.core.arrays import Array
from metahunt.estimators.covariates import CovariateEncoder
from metahunt.estimators.multilevel.data import UNBOUNDED, Grid, Summary, Target
from metahunt.estimators.multilevel.model import Sources
from metahunt.estimators.multilevel.screening import Library
from metahunt.methods.case import SHIFT, Fit, with_positions
from metahunt.sites.aggregates import SiteResult
from metahunt.sites.matching import matched_weights
from metahunt.study.estimand import Estimand
from metahunt.study.settings import MethodSettings


@dataclass(frozen=True)
class _SiteCovariates:
    """Encoded for one set of sources. They hold no outcome, so a held-out site's may count."""

    encoder: CovariateEncoder
    library: Library
    encoded: dict[str, Array]


class PreparedSources:
    """Keeps what does not depend on the target: the basis, the kernels and each site's own work."""

    def __init__(self, study: MethodSettings, evidence: Evidence) -> None:
        self.study, self.evidence = study, evidence
        self._grids: dict[tuple[str, ...], Grid] = {}
        self._covariates: dict[tuple[tuple[str, ...], ...], _SiteCovariates] = {}
        self._sources: dict[tuple[str, str], Sources] = {}
        self._rough_means: dict[tuple[tuple[str, ...], str], Array] = {}

    def fit(
        self,
        usable: list[SiteResult],
        seen: list[SiteResult],
        covariates: pd.DataFrame,
        positions: pd.DataFrame,
        site: str,
    ) -> Fit:
        """For the target `site`, from all the `usable` results of one analysis but its own.

        Log ratios differ from target to target, and come from the results as its case has `seen`.
        """
        task, hypothesis = usable[0].task, usable[0].hypothesis
        names = tuple(self.study.covariates_of(hypothesis, task))
        plain = self.study.hypotheses[hypothesis].benchmark == "difference"
        summary = partial(summary_of, estimand=self.study.estimand(hypothesis, task), plain=plain)

        def fitted(
            kind: str, results: list[SiteResult], summary: Callable[[SiteResult], Summary]
        ) -> Fit:
            sites, key = [result.site for result in results], (kind, hypothesis)
            if (known := (names, tuple(sites))) not in self._covariates:
                self._covariates[known] = _encoded(covariates, positions, sites)
            own = self._covariates[known]
            if key not in self._sources:
                summaries = self._placed(list(map(summary, results)), sites, names)
                self._sources[key] = Sources(own.library, summaries, self._grid(names))
            sources = self._sources[key]
            if kind == task and any(result.arms for result in results):
                current = {result.site: result for result in (*results, *seen)}.values()
                levels = np.array([(r.adjusted or 0) if r.arms else 0 for r in current])
                sources = sources.raised(list(map(summary, current)), levels)
            posterior = sources.fit(sites.index(site) if site in sites else None)
            weights = self.evidence.layout.grid.weights[site]
            target = Target(own.encoded[site], weights, self.evidence.columns(site))
            return Fit(
                posterior, target, [name or SHIFT for name in own.encoder.group_names], own.encoded
            )

        fit = fitted(task, [r for r in usable if is_informative(r, self.study)], summary)
        with_arms = [result for result in usable if result.arms]
        if site in self.evidence.layout.new and len(with_arms) > 1:
            return replace(fit, control=fitted("control", with_arms, control_summary))
        return fit

    def _placed(
        self, summaries: list[Summary], sites: list[str], names: tuple[str, ...]
    ) -> list[Summary]:
        """With each site's basis means as its profile suggests them, if some withheld theirs."""
        if not (any(s.withheld for s in summaries) and any(s.moments for s in summaries)):
            return summaries
        evidence, grid = self.evidence, self._grid(names)
        reference, placed = np.flatnonzero(grid.weights), []
        points = evidence.basis.points.iloc[evidence.points[reference]][list(names)]
        for site, summary in zip(sites, summaries, strict=True):
            if (names, site) not in self._rough_means:
                profile = evidence.layout.profiles[site]
                weights = matched_weights(points, grid.weights[reference], profile)
                self._rough_means[names, site] = weights @ grid.columns[reference]
            placed.append(replace(summary, rough_means=self._rough_means[names, site]))
        return placed

    def _grid(self, names: tuple[str, ...]) -> Grid:
        if names not in self._grids:
            self._grids[names] = self.evidence.basis.on_grid(names, self.evidence.points)
        return self._grids[names]


def summary_of(result: SiteResult, estimand: Estimand, plain: bool = False) -> Summary:
    """With the adjusted effect, which is the more precise, unless the `plain` one is wanted."""
    estimate, error = result.estimate, result.se
    if result.adjusted is not None and not (plain and estimate is not None):
        estimate, error = result.adjusted, result.adjusted_se
    return Summary(
        np.nan if estimate is None else estimate,
        np.nan if error is None else error**2,
        result.n or None,
        result.moments,
        None if result.flat else result.values,
        result.se and result.se**2,
        _bounds(result, estimand),
        np.inf if result.arms else result.freedom,
        withheld=result.flat and result.moments is None,
    )


def _bounds(result: SiteResult, estimand: Estimand) -> tuple[float, float]:
    """Those of a risk or a risk difference, if the site's outcomes are all 0 or 1."""
    if estimand.is_ratio:
        return UNBOUNDED
    if horizon := estimand.horizon:
        return -horizon if result.task == "causal" else 0.0, horizon
    yes_no = result.yes_no
    if yes_no is None and result.task == "prediction" and None not in (result.estimate, result.se):
        # A site that does not say shows it by its variance, p (1 − p).
        risk, error = np.array([result.estimate, result.se], float)
        yes_no = np.isclose(error**2 * (result.n - 1), risk * (1 - risk), rtol=1e-6, atol=0)
    if not yes_no:
        return UNBOUNDED
    return (-1.0, 1.0) if result.task == "causal" else (0.0, 1.0)


def _encoded(
    covariates: pd.DataFrame, positions: pd.DataFrame, sites: list[str]
) -> _SiteCovariates:
    W, joint = with_positions(covariates, positions.loc[covariates.index].to_numpy())
    encoder = CovariateEncoder(W.loc[sites], joint)
    encoded = dict(zip(W.index, encoder.transform(W), strict=True))
    return _SiteCovariates(encoder, Library(encoder.design), encoded)
