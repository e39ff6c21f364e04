"""One Gaussian process regression of the component scores, at every signal strength at once.

Scores are a constant, plus a kernel's function of the covariates, plus noise with the sites'
relative variances. The constant and the overall scale are integrated out.
"""

import numpy as np
from scipy.linalg.lapack import dsyevd

from metahunt.core.arrays import Array

# Ratios of the covariates' variance to the noise's. At 0 the prediction is the pooled function.
STRENGTHS = np.array([0, 0.04, 0.12, 0.35, 1, 3, 10, 30, 100, 1e3, 1e4])


class Whitened:
    """Scores with equal noise at each site, and without their constant."""

    def __init__(self, scores: Array, variances: Array) -> None:
        self.roots = 1 / np.sqrt(variances)
        self.shares = (1 / variances) / (1 / variances).sum()
        self.mean = self.shares @ scores
        self.values = (scores - self.mean) * self.roots[:, None]
        self.squares = (self.values**2).sum(axis=0)


class KernelFit:
    def __init__(self, features: Array, data: Whitened) -> None:
        self.data, self.offset = data, data.shares @ features
        whitened = (features - self.offset) * data.roots[:, None]
        self.freedom = len(features) - 1
        spectrum, self._rotation, _ = dsyevd(whitened.T @ whitened)
        total = spectrum.sum() + 1e-300
        # Every kernel is scaled to the same variance, so that strengths compare across kernels.
        ratios = STRENGTHS[:, None] * (self.freedom / total if total > 1e-12 else 0)
        self._gains = ratios / (1 + ratios * spectrum)  # strengths × rank
        self._loadings = self._rotation.T @ (whitened.T @ data.values)  # rank × components
        self._misfit = np.maximum(
            data.squares - self._gains @ self._loadings**2, 1e-12 * data.squares
        )
        self._log_volume = np.log1p(ratios * spectrum).sum(axis=1)
        # Relative to the pooled model: strengths × components.
        self.log_evidence = -0.5 * (
            self._log_volume[:, None] + self.freedom * np.log(self._misfit / data.squares)
        )

    def coefficients(self, posterior: Array) -> Array:
        """The features' coefficients, summed over strengths with `posterior` as weights."""
        return self._rotation @ (self._gains.T @ posterior * self._loadings)

    def leave_one_out(self, features: Array) -> tuple[Array, Array]:
        """Residuals and log evidence without each site: strengths × sites × components."""
        data = self.data
        rotated = ((features - self.offset) * data.roots[:, None]) @ self._rotation
        residuals = data.values - rotated @ (self._gains[:, :, None] * self._loadings)
        unexplained = np.maximum(1 - data.shares - self._gains @ rotated.T**2, 1e-12)[:, :, None]
        held_out = residuals / unexplained
        misfit = np.maximum(self._misfit[:, None] - residuals * held_out, 1e-12 * data.squares)
        volume = self._log_volume[:, None, None] + np.log(unexplained)
        log_evidence = -0.5 * (volume + (self.freedom - 1) * np.log(misfit))
        return held_out / data.roots[:, None], log_evidence - log_evidence[0]
