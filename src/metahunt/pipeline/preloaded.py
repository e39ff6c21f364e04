"""What the server imports and loads once, so that the jobs that it forks start at once."""

import gc
from importlib import import_module

_MODULES = (
    "metahunt.pipeline.jobs",
    "metahunt.analysis.findings",
    "metahunt.analysis.preparation",
    "metahunt.reporting.study.figures",
    "matplotlib.backends.backend_pdf",
    "metahunt.sites.forests",
    "sklearn.ensemble",
    "econml.grf",
)


def _load() -> None:
    for module in _MODULES:
        import_module(module)
    import numpy as np

    from metahunt.estimators.hunt.model import MetaHunt
    from metahunt.sites.learners import Learner
    from metahunt.study.sections import LearnerChoice

    # numba sets itself up, and loads each compiled loop, at the first call.
    table = np.random.default_rng(0).random((12, 4))
    MetaHunt(2, False, "dirichlet").fit(None, table)
    Learner(LearnerChoice(name="random_forest"), 1, 1, 0).fit_regression(table, table[:, 0])(table)


# Imports make no garbage, and a collection in a job would copy every page that they filled.
gc.disable()
try:
    _load()
finally:
    gc.freeze()
    gc.enable()
