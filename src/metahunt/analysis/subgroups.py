"""Who benefits: a target's average by group, and whether the variation is more than noise."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from metahunt.analysis.description import bounded
from metahunt.analysis.evidence import Evidence
from metahunt.analysis.groups import grouped
from metahunt.analysis.running import keys_of
from metahunt.core.arrays import Array
from metahunt.methods.metahunt import Forecast
from metahunt.study.settings import MethodSettings

ANY = "(any)"
_QUANTILES = 4
_CHANCES = ["chance_across_sites", "chance_here"]


def subgroups(
    forecast: Forecast, evidence: Evidence, people: Array, study: MethodSettings
) -> pd.DataFrame:
    """`people` counts those at each of the target's points."""
    groups, averaging = grouped(
        _points(forecast, evidence, study),
        forecast.case.grid_weights,
        people,
        study.limits.min_cell_size,
        _QUANTILES,
        evidence.layout.labels,
    )
    if not len(groups):
        return pd.DataFrame()
    averages = forecast.predictive.linear(averaging)
    averages = replace(averages, variances=averages.variances + _doubt(forecast, averaging))
    return pd.DataFrame(keys_of(forecast.case) | dict(groups) | bounded(averages, study.alpha))


def _doubt(forecast: Forecast, averaging: Array) -> Array | float:
    """Without moments, a group may be as far from its prediction as from the sources' average."""
    case = forecast.case
    functions = case.functions[np.isfinite(case.functions).all(axis=1)]
    if forecast.fit.posterior.shape is not None or not len(functions):
        return 0.0
    return ((functions @ (averaging - case.grid_weights).T) ** 2).mean(axis=0)


def variation(forecast: Forecast, evidence: Evidence, study: MethodSettings) -> pd.DataFrame:
    """For all covariates together, and for each one that varies, with the others held equal."""
    case, points = forecast.case, _points(forecast, evidence, study)
    if not (names := [str(name) for name, own in points.items() if own.nunique() > 1]):
        return pd.DataFrame()
    basis = evidence.basis.of(list(points))
    masks = np.array([np.ones(len(basis), bool), *map(basis.involving, names)])
    table = pd.DataFrame(keys_of(case) | {"covariate": [ANY, *names]})
    table[_CHANCES] = _chances(forecast, masks)
    clear = (table[_CHANCES] > 1 - study.alpha).any(axis=1).to_numpy(copy=True)
    clear[0] = clear.any()
    words = study.estimand(case.hypothesis, case.task).words(
        yes_no=all(r.yes_no is not False for r in case.results)
    )
    statements = [
        _statement(words, "between people" if name == ANY else f"with {name}", is_clear, chance)
        for name, is_clear, chance in zip(
            table["covariate"], clear, table["chance_here"], strict=True
        )
    ]
    return table.assign(more_than_noise=clear, statement=statements)


def _points(forecast: Forecast, evidence: Evidence, study: MethodSettings) -> pd.DataFrame:
    case, grid = forecast.case, evidence.layout.grid
    names = study.covariates_of(case.hypothesis, case.task)
    return grid.points.filter(names).iloc[grid.indices[case.target]]


def _chances(forecast: Forecast, masks: Array) -> Array:
    """Masks × 2: the probability that the true variation runs the way that is predicted.

    That is P(b' Σ β > 0), for the coefficients β of a mask's terms, their posterior mean b, and
    the terms' covariance Σ over the target's people. First β is what all sites share, and then
    the target's own.
    """
    predictive, shape = forecast.predictive, forecast.fit.posterior.shape
    if shape is None:
        return np.full((len(masks), 2), np.nan)
    weights = predictive.point_weights
    centred = predictive.columns - weights @ predictive.columns
    covariance = centred.T * weights @ centred
    shared = (masks * shape.common.means) @ covariance * masks
    spread = np.linalg.norm(shared @ shape.common.root, axis=1)
    own = (masks * predictive.slopes(np.eye(masks.shape[1])).mean) @ covariance * masks
    chances = [
        ndtr(shared @ shape.common.means / (spread + 1e-300)),
        predictive.slopes(own).above(0),
    ]
    return np.where(masks.any(axis=1), chances, np.nan).T


def _statement(quantity: str, how: str, is_clear: bool, chance: float) -> str:
    if is_clear:
        return f"The {quantity} varies {how} by more than noise."
    if np.isnan(chance):
        return f"The sites' summaries cannot tell whether the {quantity} varies {how}."
    return f"There is no clear sign that the {quantity} varies {how}."
