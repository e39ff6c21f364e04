"""Sites with few events send no moments, so those that do are chosen by their outcomes.

They have people at higher risk, and more events than even those people would lead one to expect.
"""

import numpy as np

from metahunt.core.arrays import Array


def with_withheld(sent: Array, senders: Array, rough: Array) -> Array:
    """Every site's basis means: those `sent`, or else the `rough` ones, less their mean error."""
    means = rough + (sent - rough[senders]).mean(axis=0)
    means[senders] = sent
    return means


def dilution(per_row: Array, sizes: Array, expected: Array, senders: Array) -> float:
    """How steep a risk is at all sites, beside the `senders`.

    A covariate's covariance with an event is p (1 − p) × its gap between people with and without
    one. Choosing sites by their events raises only p (1 − p), the variance `per_row`. The shape
    already allows for the part of that which follows the averages `expected` of a site's people.
    """
    known = np.isfinite(per_row)
    per_row, sizes, expected, senders = (own[known] for own in (per_row, sizes, expected, senders))
    if not per_row[senders].any():
        return 1.0
    shares = sizes / sizes.sum()
    expected = expected - shares @ expected
    slope = shares @ (expected * per_row) / (shares @ expected**2 + 1e-300)
    overall = shares @ per_row
    seen, explained = np.average([per_row, slope * expected], 1, sizes * senders)
    return float(min((overall + max(explained, 0)) / seen, 1))
