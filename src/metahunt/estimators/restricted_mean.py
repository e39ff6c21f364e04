"""The restricted mean survival time, as one number per person despite censoring."""

import numpy as np

from metahunt.core.arrays import Array


def reaches(times: Array, events: Array, horizon: float) -> bool:
    """Whether the survival curve is known up to `horizon`: it gets there, or it falls to 0."""
    return bool(times.max() >= horizon or events[times == times.max()].all())


def pseudo_values(times: Array, events: Array, horizon: float, weights: Array) -> Array:
    """Their weighted mean is the area under the Kaplan-Meier curve, up to `horizon`.

    Each is that area plus the person's influence on it (the infinitesimal jackknife), so it is
    min(time, horizon) if nobody is censored. With the hazard λ and the share Y at risk at each
    time, and the area A that remains after it,

        influence = −Σ_times A / (Y (1 − λ)) × (own event − λ × own being at risk).
    """
    moments, place = np.unique(np.minimum(times, horizon), return_inverse=True)
    weights, ended = weights / weights.sum(), (events == 1) & (times < horizon)
    at_risk = np.bincount(place, weights)[::-1].cumsum()[::-1]
    hazards = np.minimum(np.bincount(place, weights * ended) / at_risk, 1)
    areas = (np.cumprod(1 - hazards) * np.diff(moments, append=horizon))[::-1].cumsum()[::-1]
    costs = areas / (at_risk * np.maximum(1 - hazards, 1e-12))
    return moments[0] + areas[0] - costs[place] * ended + np.cumsum(costs * hazards)[place]
