"""A target's people, grouped by each covariate in turn."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from metahunt.analysis.layout import Layout
from metahunt.core.arrays import Array
from metahunt.estimators.labels import label_text
from metahunt.study.settings import DesignSettings

_MOST_VALUES = 8  # a number with more values than this is continuous


def people_at_points(layout: Layout, target: str, study: DesignSettings) -> Array:
    """How many people each of the target's grid points is known to stand for."""
    size, weights = layout.profiles[target].size, layout.grid.weights[target]
    if not size:  # a described target's points are nobody's own
        return np.full(len(weights), np.inf)
    # A larger site's exact grid may be a sample, in which a point can be one person.
    return weights * (size if study.grid.private else min(size, study.grid.max_points))


def grouped(
    points: pd.DataFrame,
    weights: Array,
    people: Array,
    least: int,
    quantiles: int,
    labels: Mapping[str, Mapping[str, str]],
) -> tuple[pd.DataFrame, Array]:
    """The groups of at least `least` people, and each one's weights on the points.

    The columns are covariate, group, share and, for a continuous covariate, its mean `value`.
    """
    found, rows = [], []
    for name, values in points.items():
        continuous = pd.api.types.is_numeric_dtype(values) and values.nunique() > _MOST_VALUES
        if continuous:
            count = int(np.clip(people.sum() / (2 * least), 2, quantiles))
            groups = _ranges(values.to_numpy(float, na_value=np.nan), weights, count)
        else:
            groups = _levels(values, labels.get(str(name), {}))
        for label, members in groups:
            if (share := weights[members].sum()) > 0 and people[members].sum() >= least - 1e-6:
                rows.append(weights * members / share)
                value = (
                    rows[-1][members] @ values[members].to_numpy(float) if continuous else np.nan
                )
                found.append((name, label, value, share))
    table = pd.DataFrame(found, columns=["covariate", "group", "value", "share"])
    return table, np.reshape(rows, (len(rows), len(weights)))


def _levels(values: pd.Series, labels: Mapping[str, str]) -> Iterator[tuple[str, Array]]:
    for level in sorted(values.dropna().unique()):
        text = label_text(level)
        yield labels.get(text, text), (values == level).to_numpy(bool, na_value=False)


def _ranges(values: Array, weights: Array, count: int) -> Iterator[tuple[str, Array]]:
    """Cut at round numbers near the quantiles. No label tells the least or the greatest value."""
    known = np.isfinite(values)
    shares = np.arange(1, count) / count - 1e-9
    cuts = np.quantile(values[known], shares, weights=weights[known], method="inverted_cdf")
    quartiles = np.quantile(np.unique(values[known]), [0.25, 0.75])
    decimals = 1 - int(np.floor(np.log10(np.ptp(quartiles))))
    edges = [-np.inf, *np.unique(cuts.round(decimals) + 0.0), np.inf]
    for low, high in pairwise(edges):
        ends = [
            f"{words} {np.format_float_positional(end, 12, trim='-')}"
            for words, end in (("over", low), ("up to", high))
            if np.isfinite(end)
        ]
        yield ", ".join(ends), (low < values) & (values <= high)
