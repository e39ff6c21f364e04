"""The benchmark that each held-out site is judged against, which follows from the design."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from metahunt.analysis.layout import MIN_SITES
from metahunt.core.errors import InputError, listing
from metahunt.sites.disclosure.gate import FEWEST_PEOPLE
from metahunt.study.sections import Limits
from metahunt.study.settings import DesignSettings

_IMBALANCE_LEVEL = 1e-4


def confounded_hypotheses(results: pd.DataFrame) -> list[str]:
    """Those in which covariates predict the arm within sites, beyond what chance allows."""
    totals = results.groupby("hypothesis")[["imbalance", "imbalance_freedom"]].sum()
    totals = totals[totals["imbalance_freedom"] > 0]
    return list(
        totals.index[chdtrc(totals["imbalance_freedom"], totals["imbalance"]) < _IMBALANCE_LEVEL]
    )


def benchmark_kinds(results: pd.DataFrame, study: DesignSettings) -> dict[str, str]:
    """A difference in means, unless the study or the data say that arms were not randomised."""
    confounded = confounded_hypotheses(results)
    kinds: dict[str, str] = {}
    for name, hypothesis in study.hypotheses.items():
        randomised = study.is_randomised(name)
        varying = isinstance(hypothesis.assignment_probability, str)
        adjust = varying or (name in confounded if randomised is None else not randomised)
        kinds[name] = hypothesis.benchmark or ("adjusted" if adjust else "difference")
    return kinds


def is_tiny(results: pd.DataFrame, limits: Limits) -> pd.Series:
    """Whether an estimate would give people away. Two people's mean and error give both values."""
    sizes, treated = results["n"], results["n_treated"].astype(float)
    has_tiny_arm = np.minimum(treated, sizes - treated) < min(FEWEST_PEOPLE, limits.min_cell_size)
    return sizes.between(1, limits.min_cell_size - 1) | has_tiny_arm


def describes_nobody(results: pd.DataFrame, limits: Limits) -> pd.Series:
    """Whether a source's own estimate may be shown."""
    return ~(is_tiny(results, limits) & ((results["small"] == 1) | (results["excluded"] != "")))


def require_benchmarks(results: pd.DataFrame, limits: Limits) -> None:
    usable = results[results["excluded"] == ""]
    counts = describes_nobody(usable, limits).groupby([usable["hypothesis"], usable["task"]]).sum()
    if counts.min() < MIN_SITES:
        hypothesis, task = counts.idxmin()
        raise InputError(
            f"{hypothesis} has {counts.min()} sites with at least {limits.min_cell_size} people, "
            f"and {FEWEST_PEOPLE} in each arm, for the {task} task. It needs {MIN_SITES}, since a "
            "smaller site's estimate would give its people's outcomes away. To accept that, set "
            "limits: {min_cell_size: 2}."
        )


def with_benchmarks(results: pd.DataFrame, study: DesignSettings) -> pd.DataFrame:
    """Adds `benchmark` and `benchmark_se`, which are missing where a site is not scored.

    `own` and `own_se` are the same numbers, for every site that may show them.
    """
    kinds = results["hypothesis"].map(benchmark_kinds(results, study))
    adjusted = (kinds == "adjusted") & (results["task"] == "causal")
    usable = results["excluded"] == ""
    large = usable & (results["small"] != 1)
    # A small site's own estimate is a poor benchmark, and serves only where there is no other.
    enough = large.groupby([results["task"], results["hypothesis"]]).transform("sum") >= MIN_SITES
    scored = large.where(enough, usable) | study.limits.score_small_sites
    shown = describes_nobody(results, study.limits)
    own = results["adjusted"].where(adjusted, results["estimate"]).fillna(results["own_average"])
    error = results["adjusted_se"].where(adjusted, results["se"])
    own, error = (column.astype(float).where(shown) for column in (own, error))
    return results.assign(
        own=own, own_se=error, benchmark=own.where(scored), benchmark_se=error.where(scored)
    )


def design_notes(results: pd.DataFrame, study: DesignSettings) -> list[str]:
    notes, kinds = [], benchmark_kinds(results, study)
    confounded = confounded_hypotheses(results)
    if declared := [name for name in confounded if study.is_randomised(name)]:
        notes.append(
            f"{listing(declared)} {'is' if len(declared) == 1 else 'are'} declared randomised, but "
            "covariates predict the arm within sites. Check the design, or set randomised: false."
        )
    for name in confounded:
        if name not in declared:
            benchmark = (
                "doubly robust" if kinds[name] == "adjusted" else "a plain difference in means"
            )
            notes.append(
                f"In {name}, covariates predict the arm. Site models adjust for them, and the "
                f"benchmark is {benchmark}."
            )
    for row in results[(results["poor_overlap"] > 0.1) & (results["excluded"] == "")].itertuples():
        notes.append(
            f"Poor overlap at site {row.site!r} in {row.hypothesis}: covariates all but decide the "
            f"arm of {row.poor_overlap:.0%} of participants. Propensities were bounded."
        )
    for column, what in (
        ("flat", "sent only their own estimate, having too few events or rows to share a function"),
        ("top_coded", "capped an outcome that would have described one person"),
    ):
        if len(gated := results[results[column] == 1]):
            notes.append(
                f"In {listing(gated['hypothesis'].unique(), 4)}, the sites "
                f"{listing(gated['site'].unique(), 4)} {what}."
            )
    return notes
