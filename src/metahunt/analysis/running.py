"""Run methods on cases, and collect their estimates."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from metahunt.core.errors import MetaHuntWarning
from metahunt.methods.case import Case, Method, Prediction

KEYS = ["task", "hypothesis", "site"]


@contextmanager
def recorded_not_warned() -> Iterator[None]:
    """Extrapolation, non-convergence and infinite intervals are reported in the outputs."""
    with warnings.catch_warnings(action="ignore", category=MetaHuntWarning):
        yield


def keys_of(case: Case) -> dict[str, Any]:
    return dict(zip(KEYS, (case.task, case.hypothesis, case.target), strict=True))


def estimate_row(case: Case, method: str, prediction: Prediction) -> dict[str, Any]:
    return keys_of(case) | {"method": method} | vars(prediction)


def run_methods(methods: Mapping[str, Method], groups: Iterable[Sequence[Case]]) -> pd.DataFrame:
    """One row per case and method. These are the methods that the default is compared with."""
    rows = []
    with recorded_not_warned():
        for group in groups if methods else []:
            compared = [case.without_small_sites() for case in group]
            for name, method in methods.items():
                cases = [case for case in compared if method.applies_to(case)]
                for case, result in zip(cases, method.predict(cases) if cases else [], strict=True):
                    rows.append(estimate_row(case, name, result))
    return pd.DataFrame(rows)
