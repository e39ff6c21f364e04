"""The published recipe, under each way of choosing K and the denoising."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from metahunt.analysis.running import recorded_not_warned, run_methods
from metahunt.core.errors import InputError
from metahunt.estimators.hunt.selection import describe
from metahunt.methods.case import Case
from metahunt.methods.metahunt import PublishedMetaHunt
from metahunt.replication.readings.cases import ShiftedCases
from metahunt.replication.readings.choices import (
    AFTER_K,
    DENOISINGS,
    ONCE,
    PER_TARGET,
    WITH_K,
)


def recipe_estimates(cases: ShiftedCases, per_target: bool) -> pd.DataFrame:
    """K is always chosen once on all sites; with `per_target`, also on each target's sources."""
    study, rows = cases.study, list[dict[str, Any]]()
    method = PublishedMetaHunt(study)
    with recorded_not_warned():
        for task in study.active_tasks:
            for hypothesis in study.hypotheses_of(task):
                options = {ONCE: _chosen(method, cases.of_all_sites(task, hypothesis))}
                for target in cases.targets:
                    case = cases.case(task, hypothesis, target)
                    if per_target:
                        options[PER_TARGET] = _chosen(method, case)
                    rows += _estimates(method, case, options)
    return pd.DataFrame(rows).assign(shift=cases.shift)


def chosen_candidate(curve: pd.DataFrame, denoising: str) -> pd.DataFrame:
    """One row of a cross-validation curve, which holds every pair of K and denoising."""
    if denoising == WITH_K:
        return curve[curve["chosen"]]
    plain = _best(curve[curve["denoise"] == describe(None)])
    if denoising == AFTER_K:
        return _best(curve[curve["n_bases"] == plain["n_bases"].item()])
    return plain


def _best(candidates: pd.DataFrame) -> pd.DataFrame:
    return candidates.sort_values("cv_error", kind="stable")[:1]


def _chosen(method: PublishedMetaHunt, case: Case) -> Sequence[pd.DataFrame]:
    curve = method.tune(case.without_small_sites())
    return [chosen_candidate(curve, denoising) for denoising in DENOISINGS]


def _estimates(
    method: PublishedMetaHunt, case: Case, options: dict[str, Sequence[pd.DataFrame]]
) -> Iterator[dict[str, Any]]:
    fitted: dict[tuple[str, int], dict[str, Any]] = {}  # several ways often make the same choice
    for tuning, candidates in options.items():
        for denoising, candidate in zip(DENOISINGS, candidates, strict=True):
            key = candidate["denoise"].item(), candidate["n_bases"].item()
            if key not in fitted:
                fitted[key] = _estimate(method, case, candidate)
            yield fitted[key] | {"tuning": tuning, "denoising": denoising}


def _estimate(method: PublishedMetaHunt, case: Case, candidate: pd.DataFrame) -> dict[str, Any]:
    def with_error(cv_error: float) -> dict[str, Any]:
        method.tuned = candidate.assign(site=case.target, chosen=True, cv_error=cv_error)
        return run_methods({"metahunt_published": method}, [[case]]).iloc[0].to_dict()

    try:
        return with_error(candidate["cv_error"].item())
    except InputError:
        # A denoising that suits all sites can leave one target's sources fewer than K bases.
        # Without an error to trust, the method keeps K and tunes the denoising again.
        return with_error(np.nan)
