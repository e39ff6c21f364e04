"""What the default model learned for a target, in aggregates that are fit to show."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metahunt.analysis.layout import Layout
from metahunt.core.arrays import Array
from metahunt.estimators.hunt.model import MetaHunt
from metahunt.estimators.multilevel.mixture import Mixture
from metahunt.estimators.simplex import minimise_on_simplex
from metahunt.methods.metahunt import Forecast
from metahunt.study.settings import MethodSettings

_MOST_BINS = 8


@dataclass(frozen=True)
class Description:
    task: str
    hypothesis: str
    target: str
    relevance: pd.Series
    weights: pd.DataFrame  # the sources and then the target × bases, heaviest basis first
    curves: pd.DataFrame  # covariate, level, estimate, lower, upper, and one column per basis


def showcase(layout: Layout) -> str:
    """The first new target or else the largest site, whose grid is the richest."""
    return (
        layout.new[0] if layout.new else max(layout.held_out, key=lambda s: layout.profiles[s].size)
    )


def describe(forecast: Forecast, layout: Layout, study: MethodSettings) -> Description:
    case, fit = forecast.case, forecast.fit
    points = layout.grid.points.iloc[layout.grid.indices[case.target]]
    least = study.limits.min_cell_size / max(layout.profiles[case.target].size, 1)
    labels, averaging = _bins(points, case.grid_weights, least)
    bases, weights = _bases(forecast)
    names = [f"basis {number}" for number in range(1, len(bases) + 1)]
    curves = labels.assign(**_bounded(forecast.predictive.linear(averaging), study.alpha))
    curves[names] = averaging @ bases.T
    return Description(
        case.task,
        case.hypothesis,
        case.target,
        pd.Series(fit.posterior.level.relevance(), fit.covariates, name="relevance"),
        pd.DataFrame(weights, [*case.sources, case.target], names),
        curves,
    )


def predicted_function(forecast: Forecast, layout: Layout, alpha: float) -> pd.DataFrame:
    """The function and its pointwise band, at each of the target's grid points."""
    case = forecast.case
    keys = {"task": case.task, "hypothesis": case.hypothesis, "site": case.target}
    place = {"point": layout.grid.indices[case.target] + 1, "weight": case.grid_weights}
    return pd.DataFrame(keys | place | _bounded(forecast.predictive.function(), alpha))


def _bounded(mixture: Mixture, alpha: float) -> dict[str, Array]:
    lower, upper = mixture.interval(alpha)
    return {"estimate": mixture.mean, "lower": lower, "upper": upper}


def _bases(forecast: Forecast) -> tuple[Array, Array]:
    """Bases of the sources' functions, heaviest first; the sources' and the target's weights."""
    case, posterior = forecast.case, forecast.fit.posterior
    functions = case.functions
    if posterior.shape is not None or not case.has_functions:
        functions = posterior.site_functions(forecast.fit.target)
    model = MetaHunt().fit(None, functions, case.grid_weights)
    gaps = (model.bases_ - forecast.predictive.values()) * np.sqrt(case.grid_weights)
    own = minimise_on_simplex(gaps @ gaps.T, np.zeros((1, len(gaps))))
    weights = np.vstack([model.weights_, own])
    order = np.argsort(-weights.mean(axis=0) - weights[-1], kind="stable")
    return model.bases_[order], weights[:, order]


def _bins(points: pd.DataFrame, weights: Array, least: float) -> tuple[pd.DataFrame, Array]:
    """Groups of grid points by each covariate, none lighter than `least`, and their averages."""
    labels, rows = [("", "everyone", np.nan)], [weights]
    for name, values in points.items():
        numeric = pd.api.types.is_numeric_dtype(values)
        bins = values
        if numeric and values.nunique() > _MOST_BINS:
            below = pd.Series(weights, values.to_numpy()).groupby(level=0).sum().cumsum()
            bins = np.ceil(values.map(below) * _MOST_BINS - 1e-9)
        for level in sorted(bins.dropna().unique()):
            share = weights * (bins == level).to_numpy()
            if share.sum() >= least - 1e-12:
                rows.append(share / share.sum())
                place = rows[-1] @ values.fillna(0).to_numpy() if numeric else np.nan
                labels.append((str(name), "" if numeric else level, place))
    first = 1 if len(rows) > 1 else 0
    return pd.DataFrame(labels[first:], columns=["covariate", "level", "value"]), np.array(
        rows[first:]
    )
