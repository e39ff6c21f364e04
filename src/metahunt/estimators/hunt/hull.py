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

    mixtures: Array  # one per basis
    sites: Array  # the site that each basis came from
    kept: Array  # the sites that survived denoising

    def __len__(self) -> int:
        return len(self.sites)

    def first(self, count: int) -> "Bases":
        return Bases(self.mixtures[:count], self.sites[:count], self.kept)

    def among(self, found_in: Array, sites: int) -> Array:
        """As mixtures of all `sites`, for bases found among those numbered `found_in`."""
        mixtures = np.zeros((len(self), sites + 1))
        mixtures[:, found_in], mixtures[:, -1] = self.mixtures[:, :-1], self.mixtures[:, -1]
        return mixtures


class Hull:
    def __init__(self, bases: Bases, space: FunctionSpace) -> None:
        self.bases = bases
        self._products = bases.mixtures @ space.atoms
        self.gram = self._products @ bases.mixtures.T

    @cached_property
    def site_weights(self) -> Array:
        """Each site's nearest point in the hull: sites × bases."""
        return minimise_on_simplex(self.gram, self._products[:, :-1].T)

    def project(self, mixtures: Array) -> Array:
        """The simplex weights nearest to each mixture."""
        return minimise_on_simplex(self.gram, mixtures @ self._products.T)
