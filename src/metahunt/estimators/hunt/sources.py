"""The source sites, as each stage of a fit sees them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from metahunt.core.arrays import Array
from metahunt.estimators.covariates import Design
from metahunt.estimators.functions import FunctionSpace
from metahunt.estimators.precision import noise_share, relative_variances

MAX_SHAPES = 10  # each costs a regression, and later ones are mostly the sites' noise
_FAINT = 1e-3  # a shape with less of the total variance cannot matter to a prediction
_ROUNDING = 1e-24  # variance below this share of the functions' squared size is rounding
# The level gives the average that most users want, so its threshold is this much of the shapes'.
_FAINT_LEVEL = 1e-6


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

    def take(self, sites: Array) -> Sources:
        return Sources(self.design.take(sites), self.space.take(sites), self.sizes[sites])

    @cached_property
    def variances(self) -> Array:
        """Each site's variance about the centre, relative to the median site's."""
        if self.sizes.min() == self.sizes.max():
            return np.ones(len(self))
        # Only the levels are used. A small site's forest is nearly flat, so its shape lies close
        # to the centre and would pass for precise. The first centre assumes half is noise.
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
    """Weighted principal components of the m sites, from their inner products alone.

    With shares p ∝ 1 / variances, the centre is c = Σ p_j f_j. Site j has the level
    l_j = ⟨f_j − c, 1⟩ and the shape s_j = f_j − c − l_j. Let S_ij = ⟨s_i, s_j⟩. Each eigenpair
    (λ, v) of diag(√p) S diag(√p) gives a principal shape of length 1 and variance λ:
    e = Σ a_j s_j, where a = v √(p / λ). Site j's score on it is ⟨s_j, e⟩ = (Sa)_j.
    """
    sites = len(space)
    shares = (1 / variances) / (1 / variances).sum()
    levels = space.levels - shares @ space.levels
    to_centre = space.gram @ shares
    gram = space.gram - to_centre - (to_centre - shares @ to_centre)[:, None]  # ⟨f_i − c, f_j − c⟩
    floor = max(float(_FAINT * shares @ gram.diagonal()), _ROUNDING * space.origin_norm)
    gram -= np.outer(levels, levels)  # now S

    root = np.sqrt(shares)
    leading = (max(sites - MAX_SHAPES, 0), sites - 1)
    values, vectors = eigh(root[:, None] * gram * root, subset_by_index=leading, check_finite=False)
    strong = np.flatnonzero(values > floor)[::-1]
    shapes = vectors[:, strong].T * root / np.sqrt(values[strong, None])  # shapes × sites: a
    # Since Σ p_j s_j = 0, this leaves e as it is. It makes Σ a_j = 0, so that c drops out, and
    # e = Σ a_j f_j − Σ a_j l_j is a weight for each site and a constant.
    shapes -= shapes.sum(axis=1, keepdims=True) * shares

    constant = np.eye(1, sites + 1, sites)
    directions = np.vstack([constant, np.column_stack([shapes, -shapes @ levels])])
    scores = np.column_stack([levels, gram @ shapes.T])
    first = 0 if shares @ levels**2 > _FAINT_LEVEL * floor else 1
    return Components(np.append(shares, 0), directions[first:], scores[:, first:])
