"""The joint covariance of the sites' scores X'ε/n, including sites that share individuals."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.estimators.labels import label_text
from metahunt.estimators.maximin.summaries import SiteSummary


@dataclass(frozen=True, eq=False)
class Overlap:
    """The covariance between the scores of two sites, from the individuals that they share."""

    first: int
    second: int
    covariance: Array


def score_covariances(
    sites: list[SiteSummary], overlaps: list[Overlap]
) -> Iterator[tuple[int, int, Array]]:
    """Every non-zero p × p block of the joint covariance, with the positions of its two sites.

    A site's own block is σ²S / n, for its covariates' covariance S.
    """
    for position, site in enumerate(sites):
        yield position, position, site.noise_variance / site.rows * site.covariance
    for overlap in overlaps:
        yield overlap.first, overlap.second, overlap.covariance
        yield overlap.second, overlap.first, overlap.covariance.T


def checked_ids(ids: Any, rows: int, site: str) -> Array:
    """One distinct label per row. Whole numbers match whether they come as 1 or as 1.0."""
    if np.ndim(ids) != 1 or len(ids) != rows or np.any(pd.isna(ids)):
        raise InputError(f"individuals must give one label for each of the {rows} rows of {site}.")
    labels = [label_text(label) for label in ids]
    if len(set(labels)) < rows:
        raise InputError(f"individuals repeats a label within {site}. Rows must be independent.")
    return np.array(labels)


def find_overlaps(
    sites: list[SiteSummary], Xs: list[Array], ys: list[Array], ids: list[Array]
) -> list[Overlap]:
    """The block ρ σ_a σ_b X_a'X_b / (n_a n_b) for each pair of sites that share individuals.

    X_a and X_b hold their centred rows, and ρ is the correlation of their residuals.
    """
    centred = [X - site.covariate_means for site, X in zip(sites, Xs, strict=True)]
    residuals = [
        y - site.outcome_mean - X @ site.coef for site, X, y in zip(sites, centred, ys, strict=True)
    ]
    overlaps = []
    for first, second in combinations(range(len(sites)), 2):
        _, here, there = np.intersect1d(ids[first], ids[second], return_indices=True)
        ours, theirs = residuals[first][here], residuals[second][there]
        lengths = np.linalg.norm(ours) * np.linalg.norm(theirs)
        if lengths > 0:
            a, b = sites[first], sites[second]
            noise = ours @ theirs / lengths * np.sqrt(a.noise_variance * b.noise_variance)
            products = centred[first][here].T @ centred[second][there]
            overlaps.append(Overlap(first, second, noise * products / (a.rows * b.rows)))
    return overlaps
