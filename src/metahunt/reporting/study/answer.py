"""The report's opening: what the run found, in plain words."""

import numpy as np

from metahunt.core.errors import listing
from metahunt.estimators.conformal import sites_needed
from metahunt.evaluation.findings import Findings
from metahunt.reporting.study.names import LABELS, QUANTITIES, level


def answer(findings: Findings) -> list[str]:
    paragraphs = [_verdict(findings, task) for task in findings.tasks]
    default = findings.held_out[findings.held_out["method"] == "metahunt"]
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
    scores = findings.overall(task).set_index("method")
    errors, opening = scores["std_mse"].dropna(), f"For a new site's {QUANTITIES[task]},"
    if errors.empty:
        return f"{opening} the methods cannot be ranked, since it is the same at every site."
    best, runner_up = errors.nsmallest(2).index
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
    return (
        f"{opening} {LABELS[best]} predicts best, with a standardised error of {errors[best]:.3f}; "
        f"next is {LABELS[runner_up]}, with {errors[runner_up]:.3f}. {verdict} MetaHunt's error is "
        f"{abs(change):.1%} {'below' if gap < 0 else 'above'} that of a plain mean of the sites "
        f"(a difference of {abs(gap):.3f}, with standard error {error:.3f}). Its "
        f"{level(findings.study)} intervals cover {scores.loc['metahunt', 'coverage']:.1%} of the "
        "held-out sites' own estimates."
    )
