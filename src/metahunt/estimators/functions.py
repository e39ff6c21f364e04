"""Functions as values on a weighted grid, and their inner products."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpstrf

from metahunt.core.arrays import Array, finite_array
from metahunt.core.errors import InputError

MAX_SITES = 10_000
Functional = str | Callable[[Array], Any] | None


def checked_functions(F: Any, grid_weights: Any) -> tuple[Array, Array]:
    """Return sites × grid points, and grid weights that sum to 1."""
    functions = finite_array(F, "F (sites × grid points)", 2)
    sites, points = functions.shape
    if not (2 <= sites <= MAX_SITES and points):
        raise InputError(
            f"F has {sites} sites and {points} grid points. It needs one row for each of 2 to "
            f"{MAX_SITES:,} sites."
        )
    weights = finite_array(
        np.ones(points) if grid_weights is None else grid_weights, "grid_weights", 1
    )
    if len(weights) != points or weights.min() < 0 or weights.sum() == 0:
        raise InputError(f"grid_weights must be {points} non-negative numbers, not all zero.")
    return functions, weights / weights.sum()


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
    """Grid values of mixtures, as `FunctionSpace` defines them."""
    origin = functions[0]  # rounding in the weights then scales differences, not levels
    return mixtures[..., :-1] @ (functions - origin) + origin + mixtures[..., -1:]


@dataclass(frozen=True)
class FunctionSpace:
    """All that a fit needs of the sites' functions, in a size that does not depend on the grid.

    A *mixture* is a weight for each site, summing to 1, and then a constant to add. Functions are
    measured from an origin near them, which keeps their differences exact.
    """

    atoms: Array  # inner products among the sites and, last, the constant function
    towards_origin: Array  # the sites' inner products with the origin
    origin_norm: float  # squared
    origin_level: float

    @classmethod
    def of(cls, functions: Array, grid_weights: Array) -> "FunctionSpace":
        origin, root = functions.mean(axis=0), np.sqrt(grid_weights)
        scaled = np.ones((len(functions) + 1, len(root)))
        np.subtract(functions, origin, out=scaled[:-1])
        scaled *= root
        return cls(
            scaled @ scaled.T,
            scaled[:-1] @ (origin * root),
            origin**2 @ grid_weights,
            origin @ grid_weights,
        )

    def __len__(self) -> int:
        return len(self.towards_origin)

    @property
    def gram(self) -> Array:
        return self.atoms[:-1, :-1]

    @property
    def levels(self) -> Array:
        return self.atoms[-1, :-1]

    @cached_property
    def uncentred_gram(self) -> Array:
        return self.gram + self.towards_origin + (self.towards_origin + self.origin_norm)[:, None]

    @cached_property
    def coordinates(self) -> Array:
        """The sites in an orthonormal basis, which has no more members than the grid has points."""
        factor, order, rank, _ = dpstrf(self.uncentred_gram, lower=True)
        return np.tril(factor[:, :rank])[order.argsort()]

    @cached_property
    def distances(self) -> Array:
        norms = self.gram.diagonal()
        return np.sqrt(np.maximum(norms + norms[:, None] - 2 * self.gram, 0))

    def take(self, sites: Array) -> "FunctionSpace":
        atoms = np.append(sites, -1)
        return replace(
            self, atoms=self.atoms[atoms][:, atoms], towards_origin=self.towards_origin[sites]
        )

    def errors(self, weights: Array, bases: Array, sites: Array) -> Array:
        """The distance from each of `sites` to the mixtures `bases`, under its row of weights."""
        products = bases @ self.atoms
        towards = weights @ (products @ bases.T) - 2 * products[:, sites].T
        return np.sqrt(np.maximum((towards * weights).sum(axis=1) + self.atoms[sites, sites], 0))
