"""One Gaussian process regression of the component scores, at every signal strength at once.

For m sites, a component's scores are y = constant + Φb + noise. The noise has variance σ² v_j,
with the sites' relative variances v, and the kernel's features Φ have b ~ N(0, σ² ρ I). The
constant and σ² are integrated out, under priors that are flat in the constant and in log σ.

Centre y and Φ, divide row j by √v_j, and call them z and Z. With Z'Z = U diag(λ) U':

    gain          g = ρ / (1 + ρλ)
    coefficients  E[b] = U (g ∘ U'Z'z)
    misfit        R = z'z − Σ g (U'Z'z)²
    log evidence  −½ [Σ log(1 + ρλ) + (m − 1) log R] + a constant

So one eigendecomposition serves every ρ and every component.
"""

import numpy as np
from scipy.linalg.lapack import dsyevd

from metahunt.core.arrays import Array
from metahunt.estimators.kernel_priors import STRENGTHS

_ROUNDING = 1e-12  # keeps logarithms and ratios finite where a fit is exact


class Whitened:
    """Scores (sites × components) without their constant, and with equal noise at each site."""

    def __init__(self, scores: Array, variances: Array) -> None:
        self.roots = 1 / np.sqrt(variances)
        self.shares = (1 / variances) / (1 / variances).sum()
        self.mean = self.shares @ scores
        self.values = (scores - self.mean) * self.roots[:, None]  # z
        self.squares = (self.values**2).sum(axis=0)  # z'z


class KernelFit:
    """The regression on one kernel's features (sites × rank)."""

    def __init__(self, features: Array, data: Whitened) -> None:
        self.data, self.offset = data, data.shares @ features
        whitened = (features - self.offset) * data.roots[:, None]  # Z
        self.freedom = len(features) - 1
        spectrum, self._rotation, _ = dsyevd(whitened.T @ whitened)  # λ and U
        total = spectrum.sum()
        # ρ = strength × (m − 1) / Σλ, so that a strength means the same for every kernel.
        ratios = STRENGTHS[:, None] * (self.freedom / total if total > _ROUNDING else 0)
        self._gains = ratios / (1 + ratios * spectrum)  # strengths × rank
        self._loadings = self._rotation.T @ (whitened.T @ data.values)  # rank × components
        self._misfit = np.maximum(  # strengths × components
            data.squares - self._gains @ self._loadings**2, _ROUNDING * data.squares
        )
        self._log_volume = np.log1p(ratios * spectrum).sum(axis=1)
        # Relative to the pooled model, whose misfit is z'z: strengths × components.
        self.log_evidence = -0.5 * (
            self._log_volume[:, None] + self.freedom * np.log(self._misfit / data.squares)
        )

    def coefficients(self, posterior: Array) -> Array:
        """Rank × components: E[b], summed with `posterior` (strengths × components) as weights."""
        return self._rotation @ (self._gains.T @ posterior * self._loadings)

    def leave_one_out(self, features: Array) -> tuple[Array, Array]:
        """Residuals and log evidence without each site: strengths × sites × components.

        Site j has the residual r and the leverage h = its share + Σ g (ZU)_j². Without it, its
        residual is r / (1 − h), the misfit falls by r² / (1 − h), and the log volume changes by
        log(1 − h).
        """
        data = self.data
        rotated = ((features - self.offset) * data.roots[:, None]) @ self._rotation  # ZU
        residuals = data.values - rotated @ (self._gains[:, :, None] * self._loadings)
        remainder = np.maximum(1 - data.shares - self._gains @ rotated.T**2, _ROUNDING)[:, :, None]
        held_out = residuals / remainder
        misfit = np.maximum(self._misfit[:, None] - residuals * held_out, _ROUNDING * data.squares)
        volume = self._log_volume[:, None, None] + np.log(remainder)
        log_evidence = -0.5 * (volume + (self.freedom - 1) * np.log(misfit))
        return held_out / data.roots[:, None], log_evidence - log_evidence[0]
