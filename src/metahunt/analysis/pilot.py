"""A target's forecasts after its pilot: the only use that is ever made of a target's outcomes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metahunt.analysis.additions import Additions
from metahunt.analysis.benchmarks import is_tiny
from metahunt.analysis.description import bounded
from metahunt.analysis.ratios import control_summary, is_informative, with_log_ratios
from metahunt.analysis.running import keys_of
from metahunt.analysis.site_effects import normal_interval
from metahunt.analysis.sources import summary_of
from metahunt.estimators.multilevel.borrowing import Correlations, given_pilots
from metahunt.estimators.multilevel.data import Summary
from metahunt.estimators.multilevel.predictive import Predictive
from metahunt.estimators.multilevel.ratio import RatioPredictive
from metahunt.methods.case import Case
from metahunt.methods.metahunt import Forecast
from metahunt.sites.aggregates import SiteResult, results_frame
from metahunt.study.settings import MethodSettings


def with_pilot(
    found: list[Forecast], additions: Additions, study: MethodSettings
) -> tuple[list[Forecast], pd.DataFrame]:
    """One target's hypotheses in one task, and a table of before and after if it has a pilot."""
    results = [pilot_of(forecast.case, additions) for forecast in found]
    if not any(results):
        return found, pd.DataFrame()
    pilots = [pilot_summary(forecast.case, additions, study) for forecast in found]
    posteriors = [forecast.fit.posterior for forecast in found]
    everyone = sorted({site for forecast in found for site in forecast.case.sources})
    places = [np.searchsorted(everyone, forecast.case.sources) for forecast in found]
    correlations = Correlations.of(posteriors, places, additions.errors.get(found[0].case.task))
    updated = given_pilots(posteriors, [own.predictive for own in found], pilots, correlations)
    after = [
        replace(forecast, predictive=_with_control_risks(predictive, forecast, result))
        for forecast, predictive, result in zip(found, updated, results, strict=True)
    ]
    rows = [_row(*own, study) for own in zip(found, after, results, strict=True)]
    return after, pd.DataFrame(rows)


def pilot_of(case: Case, additions: Additions) -> SiteResult | None:
    key = case.target, case.hypothesis, case.task
    return next((r for r in additions.pilots if (r.site, r.hypothesis, r.task) == key), None)


def pilot_summary(case: Case, additions: Additions, study: MethodSettings) -> Summary | None:
    """As a source's would be. A pilot without any event says nothing of a ratio."""
    if (result := pilot_of(case, additions)) is None or not is_informative(result, study):
        return None
    if result.arms:
        result = with_log_ratios([*case.results, result], study)[-1]
    plain = study.hypotheses[case.hypothesis].benchmark == "difference"
    summary = summary_of(result, study.estimand(case.hypothesis, case.task), plain)
    return summary if np.isfinite([summary.estimate, summary.variance]).all() else None


def _with_control_risks(
    predictive: Predictive, forecast: Forecast, result: SiteResult | None
) -> Predictive:
    """The pilot's controls also tell the risk that a ratio applies to."""
    fit = forecast.fit.control
    if not (isinstance(predictive, RatioPredictive) and fit and result and result.arms):
        return predictive
    control = fit.posterior.predict(fit.target).given(control_summary(result))
    return RatioPredictive.of(predictive, control, predictive.link)


def _row(
    before: Forecast, after: Forecast, result: SiteResult | None, study: MethodSettings
) -> dict[str, Any]:
    case, estimate, se = before.case, np.nan, np.nan
    if result is not None and not is_tiny(results_frame([result]), study.limits).item():
        plain = study.hypotheses[case.hypothesis].benchmark == "difference"
        own = summary_of(result, study.estimand(case.hypothesis, case.task), plain)
        estimate, se = own.estimate, np.sqrt(own.variance or np.nan)
    earlier, later = (bounded(own.predictive.average(), study.alpha) for own in (before, after))
    return (
        keys_of(case)
        | {"n": result.n if result else 0}
        | normal_interval("pilot", estimate, se, study.alpha)
        | {f"before_{name}": float(value) for name, value in earlier.items()}
        | {name: float(value) for name, value in later.items()}
    )
