"""The report's opening: what the run found, in plain words."""

import numpy as np
import pandas as pd

from metahunt.analysis.findings import Findings
from metahunt.analysis.scores import differences
from metahunt.core.errors import listing
from metahunt.estimators.conformal import sites_needed
from metahunt.reporting.study.names import LABELS, QUANTITIES, level


def answer(findings: Findings) -> list[str]:
    paragraphs = [_verdict(findings, task) for task in findings.tasks]
    default = findings.estimates[findings.estimates["method"] == "metahunt"]
    if np.isinf(default["upper"]).any():
        alpha = findings.study.alpha
        paragraphs.append(
            f"Some intervals are infinite: {level(findings.study)} needs {sites_needed(alpha)} "
            "calibration sites, and too few sources remain. Add sites, or raise alpha."
        )
    if len(findings.exclusions):
        sites = findings.exclusions["site"].unique()
        paragraphs.append(
            f"Excluded as a source from some analyses: {listing(sites)}. The reasons are in "
            "exclusions.csv."
        )
    new = findings.predictions
    for site, rows in new[new["outside"] != ""].groupby("site"):
        paragraphs.append(
            f"The target {site!r} lies outside the sources in {rows['outside'].iloc[0]}, so its "
            "predictions extrapolate."
        )
    return paragraphs + findings.notes


def _verdict(findings: Findings, task: str) -> str:
    scores = findings.scores(task).set_index("method")
    errors, opening = scores["std_mse"].dropna(), f"For a new site's {QUANTITIES[task]},"
    if errors.empty:
        return f"{opening} the methods cannot be ranked, since it is the same at every site."
    gaps = findings.differences(task).set_index(["reference", "method"])
    gap, error = gaps.loc["site_mean", "metahunt"]
    if not (findings.study.site_covariates or findings.study.covariate_shift):
        verdict = "The study has no site covariates."
    elif gap < -2 * error:
        verdict = "The site covariates help."
    elif gap > 2 * error:
        verdict = "The site covariates do not help."
    else:
        verdict = "There is no clear sign that the site covariates help."
    change = gap / errors["site_mean"] if errors["site_mean"] else 0
    coverage = scores.loc["metahunt", "coverage"]
    covering = (
        f" Its {level(findings.study)} intervals cover {coverage:.1%} of the held-out sites' own "
        "estimates."
    )
    return (
        f"{opening} {_ranking(findings, task, errors)} {verdict} MetaHunt's error is "
        f"{abs(change):.1%} {'below' if gap < 0 else 'above'} that of a plain mean of the sites "
        f"(a difference of {abs(gap):.3f}, with standard error {error:.3f})."
        f"{covering if np.isfinite(coverage) else ''}"
    )


def _ranking(findings: Findings, task: str, errors: pd.Series) -> str:
    """A method wins only if it leads every other by two standard errors."""
    best = errors.idxmin()
    gaps = differences(findings.of_task(task), best)
    tied = gaps.loc[~(gaps["difference"] > 2 * gaps["standard_error"]), "method"]
    if tied.empty:
        return f"{LABELS[best]} predicts best, with a standardised error of {errors[best]:.3f}."
    return (
        f"no method is clearly best. {LABELS[best]} has the lowest standardised error, "
        f"{errors[best]:.3f}, but is within noise of {', '.join(tied.map(LABELS))}."
    )
