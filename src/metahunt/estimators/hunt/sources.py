"""The source sites, as each stage of a fit sees them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from metahunt.core.arrays import Array
from metahunt.estimators.covariates import Design
from metahunt.estimators.functions import FunctionSpace
from metahunt.estimators.precision import noise_share, relative_variances

MAX_SHAPES = 10
_FAINT = 1e-3  # of the total variance


@dataclass(frozen=True)
class Components:
    """Orthonormal directions in which sites differ from their precision-weighted centre.

    The first is the constant function, if levels differ. The rest are principal shapes.
    """

    centre: Array  # a mixture
    directions: Array  # components × atoms: what one unit of each adds to a mixture
    scores: Array  # sites × components

    def mixtures(self, scores: Array) -> Array:
        return self.centre + scores @ self.directions


@dataclass(frozen=True)
class Sources:
    design: Design
    space: FunctionSpace
    sizes: Array  # relative to the median site

    def __len__(self) -> int:
        return len(self.space)

    def take(self, sites: Array) -> "Sources":
        return Sources(self.design.take(sites), self.space.take(sites), self.sizes[sites])

    @cached_property
    def variances(self) -> Array:
        """Each site's variance about the centre, relative to the median site's."""
        if self.sizes.min() == self.sizes.max():
            return np.ones(len(self))
        # Judged by the level: a small site's forest is flat, which would pass for precision.
        level = _components(self.space, relative_variances(self.sizes, 0.5)).scores[:, :1]
        return relative_variances(self.sizes, noise_share(level, self.sizes))

    @cached_property
    def precisions(self) -> Array:
        """Weights for a regression on the sites, with mean 1."""
        return (1 / self.variances) / np.mean(1 / self.variances)

    @cached_property
    def components(self) -> Components:
        return _components(self.space, self.variances)


def _components(space: FunctionSpace, variances: Array) -> Components:
    sites = len(space)
    centre = (1 / variances) / (1 / variances).sum()
    levels = space.levels - centre @ space.levels
    to_centre = space.gram @ centre
    gram = space.gram - to_centre - (to_centre - centre @ to_centre)[:, None]
    floor = max(_FAINT * centre @ gram.diagonal(), 1e-24 * space.origin_norm)
    gram -= np.outer(levels, levels)
    root = np.sqrt(centre)
    leading = (max(sites - MAX_SHAPES, 0), sites - 1)
    values, vectors = eigh(root[:, None] * gram * root, subset_by_index=leading, check_finite=False)
    strong = np.flatnonzero(values > floor)[::-1]
    shapes = vectors[:, strong].T * root / np.sqrt(values[strong, None])
    shapes -= shapes.sum(axis=1, keepdims=True) * centre
    directions = np.vstack(
        [np.eye(1, sites + 1, sites), np.column_stack([shapes, -shapes @ levels])]
    )
    scores = np.column_stack([levels, gram @ shapes.T])
    first = 0 if centre @ levels**2 > 1e-6 * floor else 1
    return Components(np.append(centre, 0), directions[first:], scores[:, first:])
