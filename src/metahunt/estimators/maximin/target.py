"""The target's covariance Σ, as the sites' coefficients B see it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.estimators.labels import by_column, in_one_order
from metahunt.estimators.maximin import inputs
from metahunt.estimators.maximin.summaries import SiteSummary, is_covariance

NO_SHIFT = "the sites' pooled covariates"
_ROWS_AT_ONCE = 4096  # bounds the memory of the rows × entries products


@dataclass(frozen=True, eq=False)
class Target:
    """Σ, and the covariance that estimating it adds to the stacked entries of B'ΣB."""

    kind: str
    covariance: Array
    sampling_covariance: Array | float


def pairs(sites: int) -> tuple[Array, Array]:
    """The two sites behind each stacked entry: the lower triangle, column by column."""
    first, second = np.triu_indices(sites)
    return first, second


def known_target(covariance: Any, names: inputs.Names, size: int) -> Target:
    """A covariance that is taken as exact. A data frame's rows are matched to its columns."""
    what = "target_covariance"
    own = inputs.column_names(covariance, what)
    if own:
        covariance = in_one_order({"its columns": by_column(covariance), what: covariance})[1]
    matrix = inputs.matched_rows(covariance, names, size, what)
    if len(matrix) == size:
        matrix = matrix[inputs.positions(own, size, names, size, what)]
    if len(matrix) != size or not matrix.any() or not is_covariance(matrix):
        raise InputError(
            f"{what} must be a symmetric, positive semi-definite {size} by {size} matrix. "
            "Pass rows of covariates as `target` instead."
        )
    return Target("a known covariance", matrix, 0.0)


def target_from_rows(rows: Array, coefs: Array, centre: bool) -> Target:
    """Entry (a, b) of B'Σ̂B is the mean of (x'b_a)(x'b_b) over the N rows.

    So the entries' sampling covariance is that of these products, divided by N.
    """
    count = len(rows)
    inputs.check_target_rows(rows)
    rows = rows - rows.mean(axis=0) if centre else rows
    fitted = rows @ coefs.T
    first, second = pairs(len(coefs))
    mean = (fitted.T @ fitted / count)[first, second]
    spread = np.zeros((len(mean), len(mean)))
    for start in range(0, count, _ROWS_AT_ONCE):
        block = fitted[start : start + _ROWS_AT_ONCE]
        products = block[:, first] * block[:, second] - mean
        spread += products.T @ products
    return Target(f"{count} target rows", rows.T @ rows / count, spread / count**2)


def pooled_target(sites: list[SiteSummary], individuals: int) -> Target:
    """The sites' own covariates as the target.

    Summaries lack fourth moments, so the covariates are taken to be elliptical, with κ the
    kurtosis / 3. The products behind entries (a, b) and (c, d) then have the covariance
    κ (Γ_ac Γ_bd + Γ_ad Γ_bc) + (κ − 1) Γ_ab Γ_cd.
    """
    shares = np.array([site.rows for site in sites]) / sum(site.rows for site in sites)
    covariance = np.zeros_like(sites[0].covariance)
    for share, site in zip(shares, sites, strict=True):
        covariance += share * site.covariance
    coefs = np.array([site.coef for site in sites])
    gamma = coefs @ covariance @ coefs.T
    a, b = pairs(len(sites))
    normal = gamma[np.ix_(a, a)] * gamma[np.ix_(b, b)] + gamma[np.ix_(a, b)] * gamma[np.ix_(b, a)]
    tails = max(1.0, shares @ [site.kurtosis for site in sites] / 3)
    spread = tails * normal + (tails - 1) * np.outer(gamma[a, b], gamma[a, b])
    return Target(NO_SHIFT, covariance, spread / individuals)
