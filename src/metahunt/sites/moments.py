"""A site's sufficient statistics on the shared basis."""

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import Moments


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
    table = np.column_stack([values, scores])
    # Measured from the first row, a constant column has a variance of exactly 0.
    origin = table[0].copy()
    table -= origin
    means = shares @ table
    table -= means
    table *= np.sqrt(shares)[:, None]
    covariance = table.T @ table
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
