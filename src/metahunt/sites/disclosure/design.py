"""Weights, clusters and strata, changed so that none of them sets a few people apart.

A protocol may name any column for them. An estimate and its variance are sums over the people
whom those columns tell apart, and could be compared with the plain ones.
"""

from collections.abc import Callable

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.design import Design, numbered
from metahunt.sites.disclosure.dominance import top_coded
from metahunt.sites.disclosure.isolation import isolates


def gated_design(
    responses: dict[str, Array], threshold: int, shared: Callable[[Array], Array]
) -> dict[str, Array]:
    """The changed columns. `shared` turns weights into ones that several people have each."""
    rows = len(responses["y"])
    if rows < threshold:
        return {}
    arm = responses.get("t", np.zeros(rows))
    gated = {role: _pooled(responses[role], arm, threshold) for role in "cs" if role in responses}
    if "w" in responses:
        gated["w"] = np.empty(rows)
        for members in (arm == value for value in np.unique(arm)):
            gated["w"][members] = shared(responses["w"][members])
    if "s" in gated and np.ptp(arm):
        gated["s"] = _without_lone_weights(gated["s"], arm == 1, threshold)
    if "c" in gated and (np.bincount(gated["c"])[gated["c"]] > 1).sum() < threshold:
        gated["c"] = np.arange(rows)  # the variance would tell how alike those few are
    return gated


def telling_groups(responses: dict[str, Array], threshold: int) -> list[Array]:
    """Clusters and strata, as masks, if so few that a variance could give away one's total."""
    masks = []
    for groups in (responses[role] for role in "cs" if role in responses):
        names, sizes = np.unique(groups[np.isfinite(groups)], return_counts=True)
        if len(names) <= threshold:
            masks += [groups == name for name in names[sizes >= threshold]]
    return masks


def _pooled(labels: Array, arm: Array, threshold: int) -> Array:
    """If the small groups together hold only a few people, each joins a large one."""
    groups = numbered(labels)
    is_small = np.bincount(groups) < threshold
    if is_small[groups].sum() < threshold:
        for small in np.flatnonzero(is_small).tolist():
            groups = np.where(groups == small, _host(groups, arm, small, ~is_small), groups)
    return numbered(groups)


def _without_lone_weights(strata: Array, treated: Array, threshold: int) -> Array:
    """Strata weigh people by 1 / their arm's share. They are merged until nobody stands out."""
    while strata.any():
        shares = Design(np.ones(len(strata)), strata=strata).treated_shares(treated)
        weights = 1 / np.where(treated, shares, 1 - shares)
        if not (exposed := [a for a in (treated, ~treated) if _stands_out(weights[a], threshold)]):
            break
        own = weights[exposed[0]]
        _, kind, counts = np.unique(own, return_inverse=True, return_counts=True)
        lone = strata[exposed[0]][(np.abs(own - np.median(own)) / counts[kind]).argmax()]
        host = _host(strata, treated, lone, np.arange(strata.max() + 1) != lone)
        strata = numbered(np.where(strata == lone, host, strata))
    return strata


def _stands_out(weights: Array, threshold: int) -> bool:
    if isolates([np.ones(len(weights)), weights], threshold):
        return True
    _, kind, counts = np.unique(weights, return_inverse=True, return_counts=True)
    return bool(((top_coded(weights) != weights) & (counts[kind] < threshold)).any())


def _host(groups: Array, arm: Array, guest: int, allowed: Array) -> int:
    """The allowed group whose share of treated people is nearest the guest's; then the smallest."""
    sizes = np.bincount(groups, minlength=len(allowed))
    shares = np.bincount(groups, arm, len(allowed)) / np.maximum(sizes, 1)
    return int(np.lexsort([sizes, np.abs(shares - shares[guest]), ~allowed])[0])
