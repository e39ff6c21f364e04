"""What a site computes from its rows, and shares."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf

from metahunt.core.arrays import Array, check_flag, finite_array, positive
from metahunt.core.errors import InputError, listing
from metahunt.estimators.labels import in_one_order
from metahunt.estimators.maximin import inputs
from metahunt.estimators.maximin.lasso import FOLDS, cross_validated_penalty, lasso

ROWS_PER_COVARIATE = 6  # from here X'X is safe to invert; the threshold is the authors'
_LEAST_FREEDOM = 0.7  # of the rows, as the authors have it, however many terms the lasso keeps
_COLLINEAR = 1e-10  # of a covariate's variance: if earlier ones leave less, the rest is rounding
_VECTORS = ("covariate_means", "coef", "score")
_NUMBERS = ("outcome_mean", "noise_variance", "kurtosis")


@dataclass(frozen=True, eq=False)
class SiteSummary:
    """The aggregates of one site. Without an intercept, the means are zero and nothing is centred.

    `covariance` is X'X/n, `score` is X'r/n for the residuals r, and `kurtosis` is that of the
    fitted values.
    """

    rows: int
    method: str
    fit_intercept: bool
    covariates: list[str] | None
    covariate_means: Array
    outcome_mean: float
    covariance: Array
    coef: Array
    score: Array
    noise_variance: float
    kurtosis: float

    def to_dict(self) -> dict[str, Any]:
        """Plain numbers, strings and lists, ready for JSON."""
        return {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in vars(self).items()
        }

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> SiteSummary:
        """Check and restore what `to_dict` gave."""
        expected = {field.name for field in fields(cls)}
        if not isinstance(content, Mapping) or set(content) != expected:
            raise InputError(f"A site summary must have exactly {listing(sorted(expected), 20)}.")
        values = dict(content)
        dimensions = dict.fromkeys(_NUMBERS, 0) | dict.fromkeys(_VECTORS, 1) | {"covariance": 2}
        for name, ndim in dimensions.items():
            array = finite_array(content[name], f"The summary's {name}", ndim)
            values[name] = array if ndim else float(array)
        summary = cls(**values)
        if fault := summary._fault():
            raise InputError(f"The site summary is damaged: {fault}. Make it again.")
        return summary

    def _fault(self) -> str | None:
        size = len(self.coef)
        names = inputs.labels(self.covariates, size)
        if not isinstance(names, list) or len(set(map(str, names))) != size:
            return "it does not name each covariate once"
        lengths = {len(getattr(self, name)) for name in _VECTORS} | set(self.covariance.shape)
        if lengths != {size} or not size:
            return "its arrays differ in size"
        if not isinstance(self.rows, int) or self.rows < FOLDS:
            return f"rows is {self.rows!r}"
        if self.method not in ("ols", "lasso") or not isinstance(self.fit_intercept, bool):
            return "its method is unknown"
        if self.noise_variance < 0 or not is_covariance(self.covariance, positive_diagonal=True):
            return "its variances are impossible"
        return None

    def matched(self, names: inputs.Names, size: int, what: str) -> SiteSummary:
        """The same summary with its covariates in the given order."""
        order = inputs.positions(self.covariates, len(self.coef), names, size, what)
        if (order == np.arange(size)).all():
            return self
        vectors = {name: getattr(self, name)[order] for name in _VECTORS}
        covariance = self.covariance[np.ix_(order, order)]
        return replace(self, covariates=names, covariance=covariance, **vectors)

    @property
    def intercept(self) -> float:
        return float(self.outcome_mean - self.covariate_means @ self.coef)


def is_covariance(matrix: Array, positive_diagonal: bool = False) -> bool:
    """Whether a square matrix is symmetric and positive semi-definite, up to rounding."""
    variances = np.diag(matrix)
    if variances.min() < 0 or (positive_diagonal and variances.min() == 0):
        return False
    scale = np.sqrt(np.where(variances > 0, variances, 1))
    correlation = matrix / np.outer(scale, scale)
    # The tolerances let through a matrix that was printed with few digits.
    symmetric = np.allclose(correlation, correlation.T, atol=1e-6)
    return symmetric and dpotrf(correlation + 1e-4 * np.eye(len(matrix)))[1] == 0


def summarise_site(
    X: Any, y: Any, method: str = "auto", fit_intercept: bool = True, penalty: float | None = None
) -> SiteSummary:
    """Fit one site's regression, and keep only aggregates.

    `method` is "ols", "lasso", or "auto" for least squares from six rows per covariate.
    `penalty` fixes the lasso's penalty on standardised columns, in place of cross-validation.
    """
    check_flag(fit_intercept, "fit_intercept")
    X, y = in_one_order({"X": X, "y": y})
    names = inputs.column_names(X, "X")
    X, y = finite_array(X, "X", 2), finite_array(y, "y", 1)
    rows, size = X.shape
    _check_rows(X, y, inputs.labels(names, size), fit_intercept)
    method = _chosen_method(method, penalty, rows, size)
    means = X.mean(axis=0) if fit_intercept else np.zeros(size)
    outcome_mean = float(y.mean()) if fit_intercept else 0.0
    X, y = X - means, y - outcome_mean
    scale = np.sqrt(np.einsum("ij,ij->j", X, X) / rows)
    X /= scale  # the fit is on standardised columns, and the summary in the covariates' units
    gram, linear = X.T @ X / rows, X.T @ y / rows
    if rows >= ROWS_PER_COVARIATE * size or method == "ols":
        _check_rank(gram, inputs.labels(names, size))
    if method == "ols":
        coef = np.linalg.solve(gram, linear)
    else:
        coef = lasso(gram, linear, penalty or cross_validated_penalty(X, y, gram, fit_intercept))
    fitted = X @ coef
    residuals = y - fitted
    return SiteSummary(
        rows=rows,
        method=method,
        fit_intercept=bool(fit_intercept),
        covariates=names,
        covariate_means=means,
        outcome_mean=outcome_mean,
        covariance=gram * np.outer(scale, scale),
        coef=coef / scale,
        score=X.T @ residuals / rows * scale,
        noise_variance=float(
            residuals @ residuals / noise_freedom(rows, coef, method, fit_intercept)
        ),
        kurtosis=float(np.mean((fitted**2 / np.mean(fitted**2)) ** 2)) if fitted.any() else 3.0,
    )


def noise_freedom(rows: int, coef: Array, method: str, fit_intercept: bool) -> float:
    """What the residuals' sum of squares is divided by."""
    if method == "ols":
        return rows - len(coef) - fit_intercept
    return max(_LEAST_FREEDOM * rows, rows - int(np.count_nonzero(coef)) - fit_intercept)


def _check_rows(X: Array, y: Array, names: list[str], fit_intercept: bool) -> None:
    rows, size = X.shape
    if len(y) != rows:
        raise InputError(f"X has {rows} rows, but y has {len(y)}.")
    if rows < FOLDS:
        raise InputError(f"A site needs at least {FOLDS} rows, but X has {rows}.")
    if not 1 <= size <= inputs.MOST_COVARIATES:
        raise InputError(f"X has {size} covariates; the limits are 1 and {inputs.MOST_COVARIATES}.")
    if np.ptp(y) == 0:
        raise InputError("y is constant, so there is nothing to explain.")
    flat = np.ptp(X, axis=0) == 0 if fit_intercept else ~X.any(axis=0)
    if flat.any():
        raise InputError(
            f"The covariate(s) {listing(np.array(names)[flat])} do not vary, so their effects "
            "cannot be estimated. Drop them at every site; an intercept needs no column."
        )


def _chosen_method(method: str, penalty: float | None, rows: int, size: int) -> str:
    if method not in ("auto", "ols", "lasso"):
        raise InputError(f"method must be 'auto', 'ols' or 'lasso', but is {method!r}.")
    if penalty is not None and (method != "lasso" or positive(penalty, "penalty") == np.inf):
        raise InputError("penalty must be finite, and needs method='lasso'.")
    if method == "ols" and rows < size + 2:
        raise InputError(f"Least squares cannot fit {size} covariates to {rows} rows. Use 'lasso'.")
    if method == "auto":
        return "ols" if rows >= ROWS_PER_COVARIATE * size else "lasso"
    return method


def _check_rank(correlation: Array, names: list[str]) -> None:
    factor, failed_at = dpotrf(correlation)
    unexplained = np.diag(factor) ** 2
    if failed_at or unexplained.min() < _COLLINEAR:
        name = names[failed_at - 1 if failed_at else int(unexplained.argmin())]
        raise InputError(
            f"The covariate {name!r} is a linear combination of earlier ones. "
            "Drop it at every site."
        )
