"""How well K bases reconstruct the sites."""

from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.errors import InputError
from metahunt.estimators.covariates import Design
from metahunt.estimators.functions import FunctionSpace, checked_functions
from metahunt.estimators.hunt.hull import Hull
from metahunt.estimators.hunt.recipe import basis_counts, denoising_choices, hunt
from metahunt.estimators.hunt.sources import Sources


def elbow_curve(
    F: Any, n_bases: Any = range(2, 11), *, grid_weights: Any = None, denoise: Any = True
) -> pd.DataFrame:
    """The mean distance from a site to the hull, for each K; NaN where there are not K bases."""
    space = FunctionSpace.of(*checked_functions(F, grid_weights))
    sources = Sources(Design(np.empty((len(space), 0)), ()), space, np.ones(len(space)))
    counts, denoisings = basis_counts(n_bases), denoising_choices(denoise)
    if len(denoisings) > 1:
        raise InputError(f"An elbow curve has one denoising, and {denoise!r} gives several.")
    errors = dict.fromkeys(counts, np.nan)
    for count, bases in hunt(sources, denoisings[0], counts).items():
        nearest = Hull.of(bases, space).site_weights
        errors[count] = space.errors(nearest, bases.mixtures, np.arange(len(space))).mean()
    return pd.DataFrame({"n_bases": counts, "error": errors.values()})
