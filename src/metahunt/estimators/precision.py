"""How much a site's size says about its precision.

A site's variance is a part that all sites share plus a sampling part, in proportion to 1/n.
The noise share is the sampling part's fraction at the median size.
"""

from typing import Any

import numpy as np

from metahunt.core.arrays import Array, finite_array
from metahunt.core.errors import InputError

# The prior: 16 equally likely quantiles of Beta(½, ½), which are denser near 0 and 1.
_SHARES = np.sin(np.linspace(0, np.pi / 2, 33)[1::2]) ** 2


def checked_positive(values: Any, count: int, name: str) -> Array:
    """One positive number per site; a single one serves for all."""
    numbers = finite_array(np.atleast_1d(values), name, 1)
    if len(numbers) not in (1, count) or numbers.min() <= 0:
        raise InputError(f"{name} must be {count} positive numbers, one per site.")
    return np.broadcast_to(numbers, count).copy()


def checked_sizes(sample_sizes: Any, count: int) -> Array:
    return checked_positive(sample_sizes, count, "sample_sizes")


def relative_variances(relative_sizes: Array, share: float | Array) -> Array:
    """Variances relative to that of a site whose relative size is 1."""
    return 1 - share + share / relative_sizes


def noise_share(deviations: Array, relative_sizes: Array) -> float:
    """The posterior mean of the share, from deviations (sites × columns).

    A column's deviations are taken as normal, d_j ~ N(0, σ² v_j), with v from
    `relative_variances`. At the best σ², −2 log likelihood is m log Σ(d_j² / v_j) + Σ log v_j.
    Columns are not independent, so these are averaged, by the columns' sums of squares.
    """
    squares = deviations**2
    totals = squares.sum(axis=0)
    if not totals.any():
        return float(_SHARES.mean())
    squares, totals = squares[:, totals > 0], totals[totals > 0]
    variances = relative_variances(relative_sizes, _SHARES[:, None])  # shares × sites
    deviance = (  # shares × columns
        len(squares) * np.log((1 / variances) @ squares) + np.log(variances).sum(axis=1)[:, None]
    )
    log_likelihood = -0.5 * deviance @ (totals / totals.sum())
    posterior = np.exp(log_likelihood - log_likelihood.max())
    return float(posterior @ _SHARES / posterior.sum())


def filled_sizes(sizes: Array) -> Array:
    """A site of unknown size counts as one of median size."""
    known = np.isfinite(sizes)
    return np.where(known, sizes, np.median(sizes[known]) if known.any() else 1)


def typical_where_missing(variances: Array, sizes: Array) -> Array:
    """A site that gave no variance gets the typical one for its size, if any site gave one."""
    if not (known := np.isfinite(variances)).any():
        return variances
    return np.where(known, variances, np.median((variances * sizes)[known]) / sizes)


def filled_variances(variances: Array, sizes: Array, averages: Array) -> Array:
    """Where no site gave a variance, the spread of the sites' averages stands in."""
    if np.isfinite(variances).any():
        return typical_where_missing(variances, sizes)
    relative, deviations = sizes / np.median(sizes), (averages - averages.mean())[:, None]
    return max(noise_share(deviations, relative) * averages.var(), 1e-30) / relative
