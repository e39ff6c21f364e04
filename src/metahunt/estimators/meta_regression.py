"""Inverse-variance weighted meta-regression, with fixed or random effects."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import ndtri
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from metahunt.core.arrays import Array, check_alpha, finite_array
from metahunt.core.errors import InputError, listing, suggestion
from metahunt.estimators.covariates import COLLINEAR, CovariateEncoder
from metahunt.estimators.labels import in_one_order, own_labels

METHODS = ("REML", "DL", "FE")
# The REML deviance can have several minima, so a grid finds the lowest before it is refined.
_GRID_POINTS = 60
_NEGLIGIBLE = 1e-4  # a τ² below this share of every site's variance changes no weight


class MetaRegression(RegressorMixin, BaseEstimator):
    """`method` estimates the variance between sites: "REML", "DL" (DerSimonian-Laird) or "FE".

    Constant and collinear covariates do no harm; `aliased_` names them.
    """

    def __init__(self, method: str = "REML") -> None:
        self.method = method

    def fit(self, W: Any, estimates: Any, variances: Any) -> Self:
        """W is sites × site covariates, or None for a plain mean."""
        if self.method not in METHODS:
            raise InputError(f"Unknown method {self.method!r}. {suggestion(self.method, METHODS)}")
        W, estimates, variances = in_one_order(
            {"W": W, "estimates": estimates, "variances": variances}
        )
        y, v = finite_array(estimates, "estimates", 1), finite_array(variances, "variances", 1)
        W = np.empty((len(y), 0)) if W is None else W
        if not len(W) == len(y) == len(v) > 0:
            raise InputError("W, estimates and variances must each have one entry per site.")
        if (v <= 0).any():
            labels = own_labels(W, estimates, variances)
            names = (np.arange(len(v)) if labels is None else labels)[v <= 0]
            raise InputError(
                f"The variance must be positive, but is not for site {listing(names)}."
            )
        self.encoder_ = CovariateEncoder(W)
        X = _with_intercept(self.encoder_.design.matrix)
        # Fitting within the span of independent directions lets collinear covariates through.
        _, singular, directions = np.linalg.svd(X, full_matrices=False)
        independent = directions[singular > COLLINEAR * singular[0]].T
        X = X @ independent
        self.tau2_ = self._between_variance(X, y, v)
        coefficients, covariance = _least_squares(X, y, v + self.tau2_)
        self._coefficients = independent @ coefficients
        self._covariance = independent @ covariance @ independent.T
        return self

    def predict(self, W: Any = None) -> Array:
        return self._design(W) @ self._coefficients

    def confidence_interval(self, W: Any = None, alpha: float = 0.05) -> tuple[Array, Array]:
        """For the mean of sites with these covariates."""
        return self._interval(W, alpha, 0.0)

    def predict_interval(
        self, W: Any = None, alpha: float = 0.05, sampling_variance: Any = 0.0
    ) -> tuple[Array, Array]:
        """For one new site's true value, or for its estimate with `sampling_variance`."""
        check_is_fitted(self)
        W = self.encoder_.as_table(W)
        W, noise = in_one_order({"W": W, "sampling_variance": sampling_variance})
        noise = finite_array(np.atleast_1d(noise), "sampling_variance", 1)
        if (noise < 0).any() or (len(W) > 1 and len(noise) not in (1, len(W))):
            raise InputError("sampling_variance must be from 0 up: one number, or one per target.")
        return self._interval(W, alpha, self.tau2_ + noise)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of the predictions for sites with covariates X and estimates y."""
        return super().score(
            *in_one_order({"W": X, "estimates": y, "sample_weight": sample_weight})
        )

    @property
    def aliased_(self) -> list[str]:
        return self.encoder_.aliased()

    def to_frame(self) -> pd.DataFrame:
        """Coefficients and standard errors, in the covariates' own units."""
        check_is_fitted(self)
        to_raw = self.encoder_.raw_coefficients(np.eye(len(self._coefficients)))
        errors = np.sqrt(np.diag(to_raw.T @ self._covariance @ to_raw))
        columns = {"coefficient": self._coefficients @ to_raw, "standard_error": errors}
        return pd.DataFrame(columns, ["intercept", *self.encoder_.terms])

    def _design(self, W: Any) -> Array:
        check_is_fitted(self)
        return _with_intercept(self.encoder_.transform(W))

    def _interval(self, W: Any, alpha: float, extra: Array | float) -> tuple[Array, Array]:
        check_alpha(alpha)
        X = self._design(W)
        half_width = ndtri(1 - alpha / 2) * np.sqrt((X @ self._covariance * X).sum(axis=1) + extra)
        return X @ self._coefficients - half_width, X @ self._coefficients + half_width

    def _between_variance(self, X: Array, y: Array, v: Array) -> float:
        freedom = len(y) - X.shape[1]
        if self.method == "FE" or freedom == 0:
            return 0.0
        if self.method == "DL":
            # τ² = (Q − freedom) / (tr P − tr (X'PX)⁻¹X'P²X), for P = diag(1/v) and Cochran's Q.
            coefficients, covariance = _least_squares(X, y, v)
            excess = ((y - X @ coefficients) ** 2 / v).sum() - freedom
            return max(0.0, excess / ((1 / v).sum() - np.trace(covariance @ (X.T / v**2 @ X))))
        residuals = y - X @ _least_squares(X, y, v)[0]
        columns = np.column_stack([X, residuals])

        def deviance(tau2: Any) -> Any:
            """Σ log(v + τ²) + log |X'PX| + r'Pr, for P = diag(1 / (v + τ²)) and residuals r.

            In the QR decomposition of √P [X, r], the squares on R's diagonal multiply to |X'PX|
            over X's columns, and the last is the least r'Pr.
            """
            total = np.add.outer(tau2, v)
            triangle: Any = np.linalg.qr(columns / np.sqrt(total)[..., None], mode="r")
            squares = triangle.diagonal(0, -2, -1) ** 2
            return np.log(total).sum(-1) + np.log(squares[..., :-1]).sum(-1) + squares[..., -1]

        largest = 2 * max(residuals @ residuals, v.min())
        grid = np.append(0, np.geomspace(_NEGLIGIBLE * v.min(), largest, _GRID_POINTS))
        best = int(deviance(grid).argmin())
        if best == 0:
            return 0.0
        bounds = grid[best - 1], grid[min(best + 1, _GRID_POINTS)]
        return float(
            minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-7 * bounds[1]}).x
        )


def _with_intercept(X: Array) -> Array:
    return np.column_stack([np.ones(len(X)), X])


def _least_squares(X: Array, y: Array, variances: Array) -> tuple[Array, Array]:
    """The inverse-variance weighted coefficients, and their covariance."""
    covariance = np.linalg.inv(X.T / variances @ X)
    return covariance @ (X.T @ (y / variances)), covariance
