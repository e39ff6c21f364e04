"""How much a site's size says about its precision.

A site's variance is a part that all sites share plus a sampling part, in proportion to 1/n.
The noise share is the sampling part's fraction at the median size.
"""

from typing import Any

import numpy as np

from metahunt.core.arrays import Array, finite_array
from metahunt.core.errors import InputError

_SHARES = np.sin(np.linspace(0, np.pi / 2, 33)[1::2]) ** 2  # denser near 0 and 1


def checked_sizes(sample_sizes: Any, count: int) -> Array:
    sizes = finite_array(np.atleast_1d(sample_sizes), "sample_sizes", 1)
    if len(sizes) not in (1, count) or sizes.min() <= 0:
        raise InputError(f"sample_sizes must be {count} positive numbers, one per site.")
    return np.broadcast_to(sizes, count).copy()


def relative_variances(relative_sizes: Array, share: float | Array) -> Array:
    """Variances relative to that of a site whose relative size is 1."""
    return 1 - share + share / relative_sizes


def noise_share(deviations: Array, relative_sizes: Array) -> float:
    """The posterior mean of the share, from deviations (sites × columns).

    Columns are not independent, so together they count as one, each by its variance.
    """
    squares = deviations**2
    energy = squares.sum(axis=0)
    if not energy.any():
        return float(_SHARES.mean())
    squares, energy = squares[:, energy > 0], energy[energy > 0]
    votes = energy / energy.sum()
    variances = relative_variances(relative_sizes, _SHARES[:, None])
    misfit = (
        len(squares) * np.log((1 / variances) @ squares) + np.log(variances).sum(axis=1)[:, None]
    )
    log_likelihood = -0.5 * misfit @ votes
    posterior = np.exp(log_likelihood - log_likelihood.max())
    return float(posterior @ _SHARES / posterior.sum())
