"""One choice of denoising, number of bases and weight model, and the fit that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.estimators.hunt.centred import centred_hunt
from metahunt.estimators.hunt.hull import Bases, Hull
from metahunt.estimators.hunt.sources import Sources
from metahunt.estimators.hunt.spa import TUNING_GRID, Neighbourhood, successive_projection
from metahunt.estimators.hunt.weight_models.base import FittedWeights, WeightModel

type Denoising = Neighbourhood | Literal["shrink"] | None


def denoising_choices(denoise: Any) -> list[Denoising]:
    if isinstance(denoise, list) and denoise:
        return [choice for item in denoise for choice in denoising_choices(item)]
    if isinstance(denoise, bool | np.bool_ | None):
        return [Neighbourhood() if denoise else None]
    if isinstance(denoise, tuple) and len(denoise) == 2:
        return [Neighbourhood(*denoise)]
    if isinstance(denoise, Neighbourhood):
        return [denoise]
    if isinstance(denoise, str) and denoise in ("shrink", "cv"):
        return ["shrink"] if denoise == "shrink" else list(TUNING_GRID)
    raise InputError(
        "denoise must be 'shrink', True, False, 'cv', a pair (neighbours, radius) or a list of "
        f"these, not {denoise!r}."
    )


def basis_counts(n_bases: Any) -> list[int]:
    counts = np.atleast_1d(n_bases)
    if counts.ndim != 1 or counts.dtype.kind not in "iu" or not len(counts) or counts.min() < 1:
        raise InputError(f"n_bases must be a positive whole number or a list, not {n_bases!r}.")
    return sorted(set(counts.tolist()))


def hunt(sources: Sources, denoising: Denoising, counts: Sequence[Any]) -> dict[Any, Bases]:
    """The bases for each of `counts` that the sites can supply. None lets "shrink" choose."""
    if denoising == "shrink":
        return {k: centred_hunt(sources, k) for k in counts if k is None or k <= len(sources)}
    bases = successive_projection(sources.space, max(counts), denoising)
    return {k: bases.first(k) for k in counts if k <= len(bases)}


@dataclass(frozen=True)
class Fit:
    hull: Hull
    weights: FittedWeights

    @classmethod
    def of(cls, sources: Sources, hull: Hull, model: WeightModel) -> Fit:
        return cls(hull, model.fit(sources, hull))

    @property
    def converged(self) -> bool:
        return getattr(self.weights, "converged", True)

    def mixtures(self, covariates: Array, trained_on: Array, sites: int) -> Array:
        """Predictions as mixtures of all `sites`, from a fit to those numbered `trained_on`."""
        return self.weights.predict(covariates) @ self.hull.bases.among(trained_on, sites)


@dataclass(frozen=True)
class Recipe:
    denoising: Denoising
    count: int | None
    model: WeightModel

    def fit(self, sources: Sources) -> Fit:
        return Fit.of(sources, self.hull(sources), self.model)

    def hull(self, sources: Sources) -> Hull:
        """The hull for a refit, which must not fail because a fold lacks some sites.

        If they cannot supply K bases, it goes without denoising, and then with fewer bases.
        """
        bases = hunt(sources, self.denoising, [self.count]).get(self.count)
        if bases is None:
            bases = successive_projection(sources.space, self.count or 1, None)
        return Hull.of(bases, sources.space)
