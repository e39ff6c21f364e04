"""What the default model learned for a target, in aggregates that are fit to show."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metahunt.analysis.groups import grouped, people_at_points
from metahunt.analysis.layout import Layout
from metahunt.analysis.running import keys_of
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
    people, least = people_at_points(layout, case.target, study), study.limits.min_cell_size
    groups, averaging = grouped(points, case.grid_weights, people, least, _MOST_BINS, layout.labels)
    labels = groups.drop(columns="share").rename(columns={"group": "level"})
    if not len(labels):
        labels.loc[0], averaging = ("", "everyone", np.nan), case.grid_weights[None]
    bases, weights = _bases(forecast)
    names = [f"basis {number}" for number in range(1, len(bases) + 1)]
    curves = labels.assign(**bounded(forecast.predictive.linear(averaging), study.alpha))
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
    place = {"point": layout.grid.indices[case.target] + 1, "weight": case.grid_weights}
    return pd.DataFrame(keys_of(case) | place | bounded(forecast.predictive.function(), alpha))


def bounded(mixture: Mixture, alpha: float) -> dict[str, Array]:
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
