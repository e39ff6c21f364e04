"""What the default model learned for a target, in aggregates that are fit to show."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metahunt.analysis.cases import Cases
from metahunt.analysis.layout import Layout
from metahunt.analysis.running import recorded_not_warned
from metahunt.core.arrays import Array
from metahunt.estimators.hunt.model import MetaHunt
from metahunt.methods.case import SHIFT, Case
from metahunt.methods.metahunt import DefaultMetaHunt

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


def describe(cases: Cases, task: str) -> list[Description]:
    layout, target = cases.layout, showcase(cases.layout)
    points = layout.grid.points.iloc[layout.grid.indices[target]]
    least = cases.study.limits.min_cell_size / layout.profiles[target].size
    labels, averaging = _bins(points, layout.grid.weights[target], least)
    descriptions = []
    with recorded_not_warned():
        for case, model, W in _fits(cases, task, [target]):
            weights = np.vstack([model.weights_, model.predict_weights(W)])
            order = np.argsort(-weights.mean(axis=0) - weights[-1], kind="stable")
            names = [f"basis {number}" for number in range(1, len(order) + 1)]
            curves = labels.assign(**_function(model, W, case, cases.study.alpha, averaging))
            curves[names] = averaging @ model.bases_[order].T
            descriptions.append(
                Description(
                    task,
                    case.hypothesis,
                    target,
                    model.relevance_.rename({"position": SHIFT}),
                    pd.DataFrame(weights[:, order], [*case.sources, target], names),
                    curves,
                )
            )
    return descriptions


def predicted_functions(cases: Cases, task: str, targets: list[str]) -> pd.DataFrame:
    """The default model's function and pointwise band, at each grid point of each target."""
    frames, grid = [pd.DataFrame()], cases.layout.grid
    with recorded_not_warned():
        for case, model, W in _fits(cases, task, targets):
            keys = {"task": task, "hypothesis": case.hypothesis, "site": case.target}
            place = {"point": grid.indices[case.target] + 1, "weight": case.grid_weights}
            frames.append(
                pd.DataFrame(keys | place | _function(model, W, case, cases.study.alpha, None))
            )
    return pd.concat(frames, ignore_index=True)


def _fits(
    cases: Cases, task: str, targets: list[str]
) -> Iterator[tuple[Case, MetaHunt, pd.DataFrame]]:
    for group in cases.by_target(task, targets):
        for case, (model, W) in zip(group, DefaultMetaHunt(cases.study).fit(group), strict=True):
            yield case, model, W


def _function(
    model: MetaHunt, W: pd.DataFrame, case: Case, alpha: float, averaging: Array | None
) -> dict[str, Array]:
    functional = None if averaging is None else averaging.dot
    lower, upper = model.predict_interval(
        W, alpha, functional=functional, sample_sizes=case.target_size
    )
    return {"estimate": model.predict(W, functional)[0], "lower": lower[0], "upper": upper[0]}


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
