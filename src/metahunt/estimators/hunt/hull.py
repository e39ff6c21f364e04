"""Bases, and projection onto their convex hull."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.functions import FunctionSpace
from metahunt.estimators.simplex import minimise_on_simplex


@dataclass(frozen=True)
class Bases:
    """Bases in the order found."""

    mixtures: Array  # bases × atoms, as `FunctionSpace` defines them
    sites: Array  # the site that each basis came from
    kept: Array  # the sites that survived denoising

    def __len__(self) -> int:
        return len(self.sites)

    def first(self, count: int) -> Bases:
        return Bases(self.mixtures[:count], self.sites[:count], self.kept)

    def among(self, found_in: Array, sites: int) -> Array:
        """As mixtures of all `sites`, for bases found among those numbered `found_in`."""
        mixtures = np.zeros((len(self), sites + 1))
        mixtures[:, found_in], mixtures[:, -1] = self.mixtures[:, :-1], self.mixtures[:, -1]
        return mixtures


@dataclass(frozen=True)
class Hull:
    """The nearest point to f has the weights π that minimise π'⟨b, b⟩π − 2π'⟨b, f⟩."""

    bases: Bases
    products: Array  # bases × atoms: their inner products

    @classmethod
    def of(cls, bases: Bases, space: FunctionSpace) -> Hull:
        return cls(bases, bases.mixtures @ space.atoms)

    @cached_property
    def gram(self) -> Array:
        return self.products @ self.bases.mixtures.T

    @cached_property
    def site_weights(self) -> Array:
        """Each site's nearest point in the hull: sites × bases."""
        return minimise_on_simplex(self.gram, self.products[:, :-1].T)

    def project(self, mixtures: Array) -> Array:
        """The simplex weights nearest to each mixture."""
        return minimise_on_simplex(self.gram, mixtures @ self.products.T)
