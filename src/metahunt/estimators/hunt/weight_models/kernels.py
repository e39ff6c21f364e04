"""Kernels on subsets of the site covariates, as explicit features of low rank."""

import math
from dataclasses import dataclass

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.compiled import compiled
from metahunt.estimators.covariates import Design

LINEAR = math.inf  # a Gaussian kernel tends to the linear one as its length grows
_UNEXPLAINED = 0.3  # ÷ sites: finer structure of a kernel than this cannot be learned


@dataclass(frozen=True)
class FeatureMap:
    columns: Array
    scale: float = 1.0
    pivots: Array | None = None  # None for the linear kernel
    triangle: Array | None = None  # the pivots' own features

    def __call__(self, covariates: Array) -> Array:
        X = covariates[:, self.columns] * self.scale
        if self.pivots is None or self.triangle is None:
            return X
        kernel = np.exp(-0.5 * ((X[:, None] - self.pivots) ** 2).sum(axis=2))
        return np.linalg.solve(self.triangle, kernel.T).T


def feature_map(
    design: Design, subset: tuple[int, ...], length: float, max_rank: int = 80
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
    for i in range(sites):  # ties go to the more central site
        for a in range(width):
            priority[i] -= 1e-9 * (X[i, a] - 0.01 / (a + 1)) ** 2
    for rank in range(max_rank):
        pivot = 0
        for i in range(sites):
            if priority[i] - explained[i] > priority[pivot] - explained[pivot]:
                pivot = i
        if 1 - explained[pivot] < min(_UNEXPLAINED / sites, 0.01):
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
