"""What the server imports and loads once, so that the jobs that it forks start at once."""

import gc
from importlib import import_module

_MODULES = (
    "metahunt.pipeline.jobs",
    "metahunt.analysis.findings",
    "metahunt.analysis.preparation",
    "metahunt.reporting.study.figures",
    "matplotlib.backends.backend_pdf",
    "sklearn.ensemble",
    "econml.grf",
)


def _load() -> None:
    for module in _MODULES:
        import_module(module)
    import numpy as np

    from metahunt.estimators.simplex import minimise_on_simplex

    minimise_on_simplex(np.eye(2))  # numba sets itself up at the first compiled call


# Imports make no garbage, and a collection in a job would copy every page that they filled.
gc.disable()
try:
    _load()
finally:
    gc.freeze()
    gc.enable()
