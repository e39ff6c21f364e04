"""Predict the effect or regression function at a new site from what other sites can share."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the command line and small workflow jobs start quickly.
_HOMES = {
    "analyse": "notebook",
    "MetaHunt": "estimators.hunt.model",
    "share_evidence": "estimators.hunt.model",
    "Maximin": "estimators.maximin.model",
    "SurvMaximin": "estimators.maximin.survival",
    "MinimaxRegret": "estimators.robust",
    "FunctionalMaximin": "estimators.robust",
    "MetaRegression": "estimators.meta_regression",
    "elbow_curve": "estimators.hunt.elbow",
    "build_grid": "sites.grid",
    "evaluate_models": "estimators.site_models",
    "save_model": "storage",
    "load_model": "storage",
    "MetaHuntError": "core.errors",
    "InputError": "core.errors",
    "MetaHuntWarning": "core.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'metahunt' has no attribute {name!r}")
    return getattr(import_module(f"metahunt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
