"""How well each method's function fits the people at the held-out sites.

The score is the within-site R² = 100 × (1 − Σ n Var(ψ − f) / Σ n Var(ψ)), with sums over sites.
ψ is the outcome or, for an effect, its doubly robust score.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metahunt.analysis.evidence import Evidence
from metahunt.analysis.running import KEYS
from metahunt.analysis.scores import jackknife_error, without_each
from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import LINEAR, Grid, Moments
from metahunt.sites.aggregates import SiteResult
from metahunt.study.settings import DesignSettings

PARTICIPANTS, MOMENTS, NOTHING = "participants", "moments", "nothing"  # what a score rests on
# Ridge penalties, for columns of variance near 1. A coarse grid cannot tell all the columns apart,
# and the function is then carried to people by its straight lines, not by curves and products.
_LINEAR_PENALTY, _OTHER_PENALTY = 1e-4, 0.02


def site_scores(estimates: pd.DataFrame, evidence: Evidence, study: DesignSettings) -> pd.DataFrame:
    """For each held-out site and method, n Var(ψ) as `total` and the part that is `explained`.

    Both are missing where the site shared nothing to score against.
    """
    results = {(r.task, r.hypothesis, r.site): r for r in evidence.results if not r.excluded}
    judge = _Judge(evidence, study)
    held_out = estimates[estimates["site"].isin(evidence.layout.held_out)]
    rows = []
    for key, own in held_out.groupby(KEYS, sort=False):
        if key in results:
            scores = judge.scores(results[key], list(own["function"]))
            rows += [
                (*key, name, *score) for name, score in zip(own["method"], scores, strict=True)
            ]
    return pd.DataFrame(rows, columns=[*KEYS, "method", "total", "explained", "scored_on"])


class _Judge:
    def __init__(self, evidence: Evidence, study: DesignSettings) -> None:
        self._evidence, self._study = evidence, study
        self._grids: dict[tuple[tuple[str, ...], bytes], Grid] = {}

    def scores(
        self, result: SiteResult, functions: list[Array | None]
    ) -> Iterator[tuple[float, float, str]]:
        """A method without a function predicts a constant, which explains nothing."""
        sums, moments, n = result.point_sums, result.moments, result.n
        # Scores are differences, so they say nothing of a ratio's function.
        comparable = not self._study.estimand(result.hypothesis, result.task).is_ratio
        for given in functions:
            function = given if given is not None and np.ptp(given) > 0 else None
            if comparable and sums is not None:
                part = 0 if function is None else sums.explained(function)
                yield n * sums.variance, n * part, PARTICIPANTS
            elif comparable and moments is not None and len(moments.columns):
                part = 0 if function is None else _explained(function, self._grid(result), moments)
                yield n * moments.variance, n * part, MOMENTS
            else:
                yield np.nan, np.nan, NOTHING

    def _grid(self, result: SiteResult) -> Grid:
        names = tuple(self._study.covariates_of(result.hypothesis, result.task))
        grid = self._evidence.layout.grid
        points = grid.indices[result.site]
        if (key := (names, points.tobytes())) not in self._grids:
            basis = self._evidence.basis.of(names)
            self._grids[key] = basis.on_grid(grid.points.iloc[points], np.ones(len(points)))
        return self._grids[key]


def _explained(function: Array, grid: Grid, moments: Moments) -> float:
    """2 Cov(ψ, φ'β) − Var(φ'β), where φ'β is the function's fit on the columns that were shared."""
    shared = moments.columns
    penalties = np.where(grid.terms.kinds[shared] == LINEAR, _LINEAR_PENALTY, _OTHER_PENALTY)
    cross = (grid.weights * (function - grid.weights @ function)) @ grid.columns
    among = grid.covariance[np.ix_(shared, shared)] + np.diag(penalties)
    slopes = np.linalg.solve(among, cross[shared])
    return float(2 * slopes @ moments.cross - slopes @ moments.covariance @ slopes)


def function_table(scores: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """R² in percent, averaged over hypotheses within each group of `by`, and less the default's.

    Standard errors are jackknifed. A site is deleted from all hypotheses at once.
    """
    rows = []
    for key, group in scores.groupby(by, sort=False):
        default = group[group["method"] == "metahunt"].set_index(KEYS)["explained"]
        for method, own in group.groupby("method", sort=False):
            own = own.dropna(subset="total").set_index(KEYS)
            r2, gap = (
                _r_squared(part, own["total"])
                for part in (own["explained"], own["explained"] - default.reindex(own.index))
            )
            sites = own.index.unique("site")
            basis = " and ".join(sorted(set(own["scored_on"]))) or NOTHING
            numbers = r2[0], jackknife_error(r2), gap[0], jackknife_error(gap)
            rows.append((*key, method, *numbers, len(sites), basis))
    names = ["r2", "standard_error", "less_metahunt", "less_metahunt_se", "sites", "scored_on"]
    return pd.DataFrame(rows, columns=[*by, "method", *names])


def _r_squared(explained: pd.Series, total: pd.Series) -> Array:
    """With all sites, and then without each. A hypothesis whose scores never vary is left out."""
    if not (total > 0).any():
        return np.full(1, np.nan)
    parts, wholes = (
        part.droplevel("task").unstack("hypothesis", fill_value=0) for part in (explained, total)
    )
    keep = without_each(len(wholes))
    return 100 * ((keep @ parts) / (keep @ wholes).where(lambda sums: sums > 0)).mean(axis=1).values
