"""Which sites can be sources, and the benchmark that each target is judged against."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from metahunt.core.errors import InputError
from metahunt.participants.table import Participants
from metahunt.sites.aggregates import results_frame
from metahunt.sites.fitting import Site
from metahunt.sites.layout import MIN_SITES
from metahunt.study.settings import Study

_IMBALANCE_LEVEL = 1e-4


def screen_sites(sources: Participants, study: Study) -> pd.DataFrame:
    """One row per site, hypothesis and task, with no model fitted."""
    sites = [Site(name, rows, study) for name, rows in sources.by_site()]
    return results_frame([r for h in study.hypotheses for site in sites for r in site.results(h)])


def require_sources(results: pd.DataFrame) -> None:
    for (hypothesis, task), rows in results.groupby(["hypothesis", "task"], sort=False):
        usable, excluded = rows[rows["excluded"] == ""], rows[rows["excluded"] != ""]
        if len(usable) < MIN_SITES:
            example = "".join(
                f" Site {row.site!r} has {row.excluded}." for row in excluded[:2].itertuples()
            )
            raise InputError(
                f"{hypothesis} has {len(usable)} usable sites for the {task} task, and needs "
                f"{MIN_SITES}.{example} Check hypotheses.{hypothesis} and limits."
            )


def confounded_hypotheses(results: pd.DataFrame) -> list[str]:
    """Those in which covariates predict the arm within sites, beyond what chance allows."""
    totals = results.groupby("hypothesis")[["imbalance", "imbalance_freedom"]].sum()
    totals = totals[totals["imbalance_freedom"] > 0]
    return list(
        totals.index[chdtrc(totals["imbalance_freedom"], totals["imbalance"]) < _IMBALANCE_LEVEL]
    )


def benchmark_kinds(results: pd.DataFrame, study: Study) -> dict[str, str]:
    """A difference in means, unless the study or the data say that arms were not randomised."""
    confounded = confounded_hypotheses(results)
    kinds: dict[str, str] = {}
    for name, hypothesis in study.hypotheses.items():
        randomised = study.is_randomised(name)
        varying = isinstance(hypothesis.assignment_probability, str)
        adjust = varying or (name in confounded if randomised is None else not randomised)
        kinds[name] = hypothesis.benchmark or ("adjusted" if adjust else "difference")
    return kinds


def with_benchmarks(results: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Adds `benchmark` and `benchmark_se`, which are missing where a site is not scored."""
    kinds = results["hypothesis"].map(benchmark_kinds(results, study))
    adjusted = (kinds == "adjusted") & (results["task"] == "causal")
    scored = (results["excluded"] == "") | study.limits.score_small_sites
    return results.assign(
        benchmark=np.where(
            scored, results["adjusted"].where(adjusted, results["estimate"]), np.nan
        ),
        benchmark_se=np.where(
            scored, results["adjusted_se"].where(adjusted, results["se"]), np.nan
        ),
    )


def design_notes(results: pd.DataFrame, study: Study) -> list[str]:
    notes, kinds = [], benchmark_kinds(results, study)
    for name in confounded_hypotheses(results):
        if study.is_randomised(name):
            notes.append(
                f"{name} is declared randomised, but covariates predict the arm within sites. "
                "Check the design, or set randomised: false."
            )
        else:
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
    return notes
