"""What a fitted MetaHunt says of itself."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from metahunt.core.arrays import Array
from metahunt.core.errors import listing
from metahunt.estimators.hunt.recipe import Recipe, denoising_choices
from metahunt.estimators.hunt.selection import describe
from metahunt.estimators.hunt.weight_models.regressors import Regressor

if TYPE_CHECKING:
    from metahunt.estimators.hunt.model import MetaHunt


def summary_text(model: MetaHunt) -> str:
    sites, points = model.functions_.shape
    error = np.sqrt((model.weights_ @ model.bases_ - model.functions_) ** 2 @ model.grid_weights_)
    lines = [
        f"MetaHunt on {sites} sites and {points} grid points",
        f"Bases: {model.n_bases_}; denoising: {describe(model.denoise_)}; "
        f"sites in the hunt: {len(model.kept_sites_)}",
        f"Mean distance from a site to the hull: {error.mean():.3g}",
    ]
    if aliased := model.encoder_.aliased():
        lines.append(f"Constant or collinear covariates: {listing(aliased)}")
    if hasattr(model, "coef_"):
        lines += ["Dirichlet coefficients:", model.coef_.round(3).to_string()]
    if hasattr(model, "relevance_") and len(model.relevance_):
        lines += ["Probability that a covariate matters:", model.relevance_.round(2).to_string()]
    return "\n".join(lines)


def doubts_about(model: MetaHunt, recipe: Recipe, sizes: Array) -> Iterator[str]:
    if not model.converged_:
        yield (
            "The Dirichlet likelihood has no maximum here, so its coefficients are unreliable. "
            "Use fewer bases or covariates, or the default weight model."
        )
    if model.n_bases is not None and model.n_bases_ != recipe.count:
        yield (f"The sites' functions span {model.n_bases_} bases, so n_bases was lowered to that.")
    if model.denoise_ not in denoising_choices(model.denoise):
        yield ("That denoising leaves too few distinct functions, so the fit has none.")
    unweighted = isinstance(recipe.model, Regressor) and not recipe.model.weight_argument
    if unweighted and np.ptp(sizes):
        yield (
            f"{type(model.weight_model).__name__} takes no sample_weight, so it counts all "
            "sites alike. sample_sizes still acts on the intervals, and on denoise='shrink'."
        )
