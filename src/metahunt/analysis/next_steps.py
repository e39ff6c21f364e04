"""What to do next: the chance of an effect that matters, and what more data would be worth."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metahunt.analysis.additions import Additions
from metahunt.analysis.cases import Cases
from metahunt.analysis.pilot import pilot_summary
from metahunt.analysis.running import keys_of
from metahunt.estimators.multilevel.borrowing import pilot_variance
from metahunt.estimators.multilevel.mixture import Mixture
from metahunt.estimators.multilevel.planning import expected_width, study_variance, variance_removed
from metahunt.methods.case import Case
from metahunt.methods.metahunt import Forecast, forecasts
from metahunt.participants.site_names import site_name
from metahunt.study.settings import MethodSettings


def chances(case: Case, average: Mixture, study: MethodSettings) -> dict[str, Any]:
    """Posterior probabilities. A threshold is for a hypothesis's effect, if it has one."""
    estimand, threshold = study.estimand(case.hypothesis, case.task), np.nan
    if case.task == study.tasks_of(case.hypothesis)[0]:
        threshold = study.decisions.thresholds.get(case.hypothesis, np.nan)
    return {
        "chance_positive": np.nan if estimand.no_effect is None else float(average.above(0)),
        "threshold": threshold,
        "chance_above_threshold": float(average.above(estimand.stored(threshold))),
    }


def pilot_sizes(forecast: Forecast, study: MethodSettings) -> pd.DataFrame:
    """A further pilot, whose people are as noisy as the sources'."""
    average, noise = forecast.predictive.average(), forecast.predictive.noise
    lower, upper = average.interval(study.alpha)
    if not (noise.size and upper > lower):
        return pd.DataFrame()
    sizes = study.decisions.pilot_sizes
    variances = [study_variance(forecast.fit.posterior, size) for size in sizes]
    widths = np.array([expected_width(average, own, study.alpha) for own in variances])
    columns = {"pilot_size": sizes, "width": float(upper - lower), "expected_width": widths}
    narrowing = 1 - widths / (upper - lower)
    return pd.DataFrame(keys_of(forecast.case) | columns | {"narrowing": narrowing})


def next_sites(cases: Cases, additions: Additions) -> Iterator[pd.DataFrame]:
    """By task and hypothesis. The candidates enter a copy of the layout, and no other result."""
    layout = replace(cases.layout, profiles=cases.layout.profiles | additions.candidates)
    cases = Cases(cases.study, replace(cases.evidence, layout=layout))
    for task in cases.study.active_tasks:
        for group in cases.by_target(task, layout.new[:1]):
            for forecast in forecasts(group):
                yield _ranked(forecast, layout.new, additions, cases.study)


def _ranked(
    forecast: Forecast, targets: list[str], additions: Additions, study: MethodSettings
) -> pd.DataFrame:
    case, fit, noise = forecast.case, forecast.fit, forecast.predictive.noise
    names, given = list(additions.candidates), study.decisions.candidates.size
    given = dict.fromkeys(names, given) if isinstance(given, int) else given
    given = {site_name(name): size for name, size in given.items()}
    sizes = [noise.size and given.get(name, noise.size) for name in names]
    sites = list(dict.fromkeys(targets + names))
    pilots = [pilot_summary(replace(case, target=name), additions, study) for name in targets]
    shares = variance_removed(
        fit.posterior.level,
        np.array([fit.encoded[site] for site in sites]),
        np.array([pilot_variance(own, noise) if own else np.inf for own in pilots]),
        np.array([sites.index(name) for name in names]),
        np.array([study_variance(fit.posterior, size) for size in sizes]),
    )
    table = pd.DataFrame({"task": case.task, "hypothesis": case.hypothesis, "candidate": names})
    table = table.assign(size=np.array(sizes, float), variance_removed=shares.mean(axis=0))
    ranks = table["variance_removed"].round(10).rank(method="min", ascending=False).astype(int)
    return table.assign(rank=ranks).sort_values("rank", kind="stable")
