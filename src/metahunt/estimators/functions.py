"""Functions as values on a weighted grid, and their inner products."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpstrf

from metahunt.core.arrays import Array, checked_weights, finite_array
from metahunt.core.errors import InputError
from metahunt.estimators.labels import by_column, in_one_order

MAX_SITES = 10_000  # their inner products then take 800 MB
type Functional = str | Callable[[Array], Any] | None


def checked_functions(F: Any, grid_weights: Any) -> tuple[Array, Array]:
    """Return sites × grid points, and weights in the order of F's columns that sum to 1."""
    functions = finite_array(F, "F (sites × grid points)", 2)
    sites, points = functions.shape
    if not (2 <= sites <= MAX_SITES and points):
        raise InputError(
            f"F has {sites} sites and {points} grid points. It needs one row for each of 2 to "
            f"{MAX_SITES:,} sites."
        )
    _, grid_weights = in_one_order({"F's columns": by_column(F), "grid_weights": grid_weights})
    return functions, checked_weights(grid_weights, points, "grid_weights")


def apply_functional(functions: Array, functional: Functional, grid_weights: Array) -> Array:
    """None keeps the functions; "mean" (or "ate") averages over the grid; a callable gets each."""
    if functional is None:
        return functions
    if callable(functional):
        return np.array([functional(function) for function in functions], dtype=float)
    if isinstance(functional, str) and functional.lower() in ("mean", "ate"):
        return functions @ grid_weights
    raise InputError(
        f"functional must be 'mean' or a function of the grid values, not {functional!r}."
    )


def evaluate_mixtures(mixtures: Array, functions: Array) -> Array:
    """The grid values of mixtures (… × atoms), as `FunctionSpace` defines them."""
    # Weights sum to 1 only up to rounding. Measuring from one site keeps that error in proportion
    # to the differences between sites, however large their common level is.
    origin = functions[0]
    return mixtures[..., :-1] @ (functions - origin) + origin + mixtures[..., -1:]


@dataclass(frozen=True)
class FunctionSpace:
    """All that a fit needs of the sites' functions, in a size that does not depend on the grid.

    The inner product is ⟨f, g⟩ = Σ w(x) f(x) g(x), for grid weights w. Site j is held as
    d_j = f_j − o, where the origin o is the sites' mean, so that a large common level does not
    swamp their differences in rounding.

    The *atoms* are d_1 … d_m and, last, the constant function 1. A *mixture* has one entry per
    atom: a weight for each site, summing to 1, and then a constant to add.
    """

    atoms: Array  # (m + 1) × (m + 1): the atoms' inner products
    towards_origin: Array  # m: ⟨d_j, o⟩
    origin_norm: float  # ⟨o, o⟩
    origin_level: float  # ⟨o, 1⟩

    @classmethod
    def of(cls, functions: Array, grid_weights: Array) -> FunctionSpace:
        origin, root = functions.mean(axis=0), np.sqrt(grid_weights)
        scaled = np.ones((len(functions) + 1, len(root)))
        np.subtract(functions, origin, out=scaled[:-1])
        scaled *= root
        return cls(
            scaled @ scaled.T,
            scaled[:-1] @ (origin * root),
            float(origin**2 @ grid_weights),
            float(origin @ grid_weights),
        )

    def __len__(self) -> int:
        return len(self.towards_origin)

    @property
    def gram(self) -> Array:
        """Sites × sites: ⟨d_i, d_j⟩."""
        return self.atoms[:-1, :-1]

    @property
    def levels(self) -> Array:
        """Each site's average over the grid, less the origin's: ⟨d_j, 1⟩."""
        return self.atoms[-1, :-1]

    @cached_property
    def uncentred_gram(self) -> Array:
        """⟨f_i, f_j⟩ = ⟨d_i, d_j⟩ + ⟨d_j, o⟩ + ⟨d_i, o⟩ + ⟨o, o⟩."""
        return self.gram + self.towards_origin + (self.towards_origin + self.origin_norm)[:, None]

    @cached_property
    def coordinates(self) -> Array:
        """Sites × rank: C with CC' = `uncentred_gram`. The rank is at most the grid's size."""
        factor, order, rank, _ = dpstrf(self.uncentred_gram, lower=True)
        return np.tril(factor[:, :rank])[order.argsort()]

    @cached_property
    def distances(self) -> Array:
        """Sites × sites: ‖f_i − f_j‖."""
        norms = self.gram.diagonal()
        return np.sqrt(np.maximum(norms + norms[:, None] - 2 * self.gram, 0))

    def neighbourhoods(self, radius: float) -> tuple[Array, Array, Array]:
        """For each site, how many lie within this share of the largest distance, and their mean.

        The means come as weights on the sites (sites × sites), and then as their inner products.
        """
        if radius not in self._latest:
            near = self.distances <= radius * self.distances.max()
            counts = near.sum(axis=1)
            denoised = (means := near / counts[:, None]) @ self.coordinates
            self._latest.clear()
            self._latest[radius] = counts, means, denoised @ denoised.T
        return self._latest[radius]

    @cached_property
    def _latest(self) -> dict[float, tuple[Array, Array, Array]]:
        return {}  # tuning asks for each radius three times in a row

    def take(self, sites: Array) -> FunctionSpace:
        atoms = np.append(sites, -1)
        return replace(
            self, atoms=self.atoms[atoms][:, atoms], towards_origin=self.towards_origin[sites]
        )

    def errors(self, weights: Array, bases: Array, sites: Array) -> Array:
        """The distance from each of `sites` to its own row of `weights` on the mixtures `bases`.

        With weights π (sites × K) and bases b: ‖π'b − d‖² = π'⟨b, b⟩π − 2π'⟨b, d⟩ + ⟨d, d⟩.
        """
        products = bases @ self.atoms  # K × atoms
        linear = weights @ (products @ bases.T) - 2 * products[:, sites].T  # sites × K
        return np.sqrt(np.maximum((linear * weights).sum(axis=1) + self.atoms[sites, sites], 0))
