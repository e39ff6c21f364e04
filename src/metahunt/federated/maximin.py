"""Maximin effects for a study. Pooled rows go through the same summaries as federated ones."""

from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.errors import InputError
from metahunt.core.seeds import derive_seed
from metahunt.estimators.maximin.model import Maximin
from metahunt.estimators.maximin.summaries import SiteSummary, summarise_site
from metahunt.participants.site_names import refuse_twins
from metahunt.participants.table import Participants
from metahunt.sites.linear import site_regression, target_regression
from metahunt.study.settings import Study

Results = dict[str, list[dict[str, Any]]]  # by site: one entry per hypothesis


def regression_result(
    rows: Participants, study: Study, hypothesis: str, levels: dict[str, list[str]]
) -> dict[str, Any]:
    X, y = site_regression(rows, study, hypothesis, levels)
    result: dict[str, Any] = {
        "hypothesis": hypothesis,
        "n": len(y),
        "excluded": _obstacle(X, study, hypothesis),
    }
    if not result["excluded"]:
        try:
            result["regression"] = summarise_site(X, y).to_dict()
        except InputError as error:
            result["excluded"] = f"a regression that cannot be fitted ({error})"
    return result


def _obstacle(X: pd.DataFrame, study: Study, hypothesis: str) -> str:
    limits, treatment = study.limits, study.hypotheses[hypothesis].treatment
    if len(X) < limits.min_site_size:
        return f"fewer than {limits.min_site_size} participants ({len(X)} usable rows)"
    for name, values in X.items():
        # A covariance with a column in which few people differ would describe those people.
        least = limits.min_arm_size if name == treatment else limits.min_cell_size
        differing = len(values) - np.unique(values, return_counts=True)[1].max()
        if differing < least:
            return f"fewer than {least} who differ from the rest in {name} ({differing})"
    return ""


def fit_maximin(
    study: Study, results: Results, levels: dict[str, list[str]], target: Participants | None
) -> tuple[dict[str, Maximin], pd.DataFrame]:
    """A model per hypothesis, and the excluded sites. A target's own summary is never used."""
    fits, excluded = {}, []
    targets = target.sites if target else []
    refuse_twins([*targets, *results], study, "The target and the sources")
    results = {site: own for site, own in results.items() if site not in targets}
    for position, hypothesis in enumerate(study.hypotheses):
        own = {site: entries[position] for site, entries in results.items()}
        left_out = [
            (hypothesis, site, entry["excluded"])
            for site, entry in own.items()
            if entry["excluded"]
        ]
        usable = {
            site: SiteSummary.from_dict(e["regression"])
            for site, e in own.items()
            if not e["excluded"]
        }
        if len(usable) < 2:
            example = "".join(f" Site {site!r} has {reason}." for _, site, reason in left_out[:2])
            raise InputError(f"{hypothesis} has {len(usable)} usable sites, and needs 2.{example}")
        rows = target and target_regression(target, study, hypothesis, levels)
        model = Maximin(
            study.maximin.delta,
            random_state=derive_seed(study.seed, "maximin", hypothesis),
        )
        fits[hypothesis] = model.fit_summaries(usable, target=rows)
        excluded += left_out
    return fits, pd.DataFrame(excluded, columns=["hypothesis", "site", "reason"])
