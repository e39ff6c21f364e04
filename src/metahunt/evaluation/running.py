"""Run methods on cases, and collect their estimates."""

import json
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import pandas as pd

from metahunt.core.errors import MetaHuntWarning
from metahunt.methods.case import Case, Method

KEYS = ["task", "hypothesis", "site"]


@contextmanager
def recorded_not_warned() -> Iterator[None]:
    """Extrapolation, non-convergence and infinite intervals are reported in the outputs."""
    with warnings.catch_warnings(action="ignore", category=MetaHuntWarning):
        yield


def run_methods(methods: Mapping[str, Method], groups: Iterable[Sequence[Case]]) -> pd.DataFrame:
    """One row per case and method. `details` is JSON."""
    rows = []
    with recorded_not_warned():
        for cases in groups if methods else []:
            for name, method in methods.items():
                for case, result in zip(cases, method.predict(cases), strict=True):
                    numbers = result.estimate, result.lower, result.upper
                    rows.append(
                        (
                            case.task,
                            case.hypothesis,
                            case.target,
                            name,
                            *numbers,
                            json.dumps(result.details),
                        )
                    )
    return pd.DataFrame(rows, columns=[*KEYS, "method", "estimate", "lower", "upper", "details"])
