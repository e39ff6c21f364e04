"""Kernels on subsets of the site covariates, as explicit features of low rank."""

import math
from dataclasses import dataclass

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.compiled import compiled
from metahunt.estimators.covariates import Design

LINEAR = math.inf  # a Gaussian kernel tends to the linear one as its length grows
# Features are added until each site's unexplained share of the kernel is below both 0.3 / sites,
# since finer structure cannot be learned from that many sites, and 1%.
_UNEXPLAINED, _MOST_UNEXPLAINED = 0.3, 0.01
_MAX_RANK = 80  # keeps the cost linear in the number of sites


@dataclass(frozen=True)
class FeatureMap:
    """Features φ(x) = T⁻¹ k(pivots, x), for k(x, z) = exp(−‖x − z‖² / 2) on scaled columns.

    With TT' = k(pivots, pivots), φ(x)'φ(z) approximates k(x, z).
    """

    columns: Array
    scale: float = 1.0
    pivots: Array | None = None  # rank × columns; None for the linear kernel, where φ(x) = x
    triangle: Array | None = None  # rank × rank: T; None for the kernel's own values

    def __call__(self, covariates: Array) -> Array:
        X = covariates[:, self.columns] * self.scale
        if self.pivots is None:
            return X
        kernel = np.exp(-0.5 * ((X[:, None] - self.pivots) ** 2).sum(axis=2))
        return kernel if self.triangle is None else np.linalg.solve(self.triangle, kernel.T).T


def feature_map(
    design: Design, subset: tuple[int, ...], length: float, max_rank: int = _MAX_RANK
) -> tuple[FeatureMap, Array]:
    """The map and the sources' features. `length` is in units of the subset's total spread."""
    columns = np.concatenate([np.zeros(0, int), *(design.groups[group] for group in subset)])
    X = design.matrix[:, columns]
    if length == LINEAR or not subset:
        return FeatureMap(columns), X
    scale = 1 / (length * math.sqrt(len(subset)))
    X = np.ascontiguousarray(X * scale)
    features, pivots, rank = _pivoted_cholesky(X, min(max_rank, len(X)))
    features, pivots = features[:, :rank], pivots[:rank]
    return FeatureMap(columns, scale, X[pivots], features[pivots]), features


@compiled("reassoc", "contract")
def _pivoted_cholesky(X: Array, max_rank: int) -> tuple[Array, Array, int]:
    """Factor the Gaussian kernel without forming it. Pivots do not depend on the sites' order."""
    sites, width = X.shape
    features, pivots = np.zeros((sites, max_rank)), np.zeros(max_rank, np.int64)
    explained, priority = np.zeros(sites), np.zeros(sites)
    # A tiny priority gives ties to the more central site. Its centre is slightly off zero, and
    # differs by column, so that mirror images do not tie either.
    for i in range(sites):
        for a in range(width):
            priority[i] -= 1e-9 * (X[i, a] - 0.01 / (a + 1)) ** 2
    for rank in range(max_rank):
        pivot = 0
        for i in range(sites):
            if priority[i] - explained[i] > priority[pivot] - explained[pivot]:
                pivot = i
        if 1 - explained[pivot] < min(_UNEXPLAINED / sites, _MOST_UNEXPLAINED):
            return features, pivots, rank
        pivots[rank], root = pivot, math.sqrt(1 - explained[pivot])
        for i in range(sites):
            distance, overlap = 0.0, 0.0
            for a in range(width):
                distance += (X[i, a] - X[pivot, a]) ** 2
            for earlier in range(rank):
                overlap += features[i, earlier] * features[pivot, earlier]
            features[i, rank] = (math.exp(-distance / 2) - overlap) / root
            explained[i] += features[i, rank] ** 2
    return features, pivots, max_rank
