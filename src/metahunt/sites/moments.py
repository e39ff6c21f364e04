"""A site's sufficient statistics on the shared basis."""

from collections.abc import Iterator

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import Moments

_BLOCK = 10_000  # rows at a time, so that a large site's are never copied whole


def site_moments(
    columns: Array,
    values: Array,
    scores: Array,
    weights: Array | None = None,
    design_effect: float = 1.0,
) -> Moments:
    """`columns` and `values` come from `Basis.at_site`, with one row for each score.

    The effective size allows for unequal `weights`. `design_effect` divides it further, as
    clusters require.
    """
    shares = np.ones(len(scores)) if weights is None else np.asarray(weights, float)
    shares = shares / shares.sum()
    # Measured from the first row, a constant column has a variance of exactly 0.
    origin = np.append(values[0], scores[0])

    def blocks() -> Iterator[tuple[Array, Array]]:
        for start in range(0, len(scores), _BLOCK):
            rows = slice(start, start + _BLOCK)
            yield shares[rows], np.column_stack([values[rows], scores[rows]]) - origin

    means = sum(own @ table for own, table in blocks())
    covariance = np.zeros((len(origin), len(origin)))
    for own, table in blocks():
        table = (table - means) * np.sqrt(own)[:, None]
        covariance += table.T @ table
    return Moments(
        float(1 / (shares @ shares) / design_effect),
        columns,
        (origin + means)[:-1],
        covariance[:-1, :-1],
        covariance[-1, :-1],
        float(covariance[-1, -1]),
    )


def slopes_design_effect(values: Array, scores: Array, weights: Array, clusters: Array) -> float:
    """How many times clusters raise the variance of a slope, in the column where that is most.

    It is near 1 for what varies within clusters, and the mean's own for what is constant in them.
    """
    shares, worst = weights / weights.sum(), 1.0
    for column in values.T[np.ptp(values, axis=0) > 0]:
        products = (column - shares @ column) * (scores - shares @ scores)
        terms = shares * (products - shares @ products)
        if terms.any():
            worst = max(worst, (np.bincount(clusters, terms) ** 2).sum() / (terms @ terms))
    return float(worst)


def uneven_noise(values: Array, scores: Array, weights: Array) -> float:
    """How many times noisier a slope is than equal noise implies, in the column where that is most.

    A ratio's scores are noise from those with events, who are often extreme in their covariates.
    """
    shares = weights / weights.sum()
    columns, noise = (values - shares @ values) ** 2, (scores - shares @ scores) ** 2
    equal = (shares @ columns) * (shares @ noise)
    varying = (np.ptp(values, axis=0) > 0) & (equal > 0)
    return float(np.max(((shares * noise) @ columns)[varying] / equal[varying], initial=1))
