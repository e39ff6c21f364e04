"""The tables that follow from a new target's forecasts, beyond its average and its function."""

from collections.abc import Iterator

import pandas as pd

from metahunt.analysis.additions import Additions
from metahunt.analysis.cases import Cases
from metahunt.analysis.description import bounded
from metahunt.analysis.groups import people_at_points
from metahunt.analysis.next_steps import chances, next_sites, pilot_sizes
from metahunt.analysis.running import keys_of
from metahunt.analysis.site_effects import given_all_sites
from metahunt.analysis.subgroups import subgroups, variation
from metahunt.analysis.typical import any_new_site, typical_site
from metahunt.core.arrays import Array
from metahunt.methods.metahunt import Forecast, forecasts

type Tables = Iterator[tuple[str, pd.DataFrame]]


def answers(found: list[Forecast], cases: Cases) -> Tables:
    """`found` holds one target's hypotheses in one task."""
    people = people_at_points(cases.layout, found[0].case.target, cases.study)
    for forecast in found:
        case, study = forecast.case, cases.study
        yield from _who_benefits(forecast, cases, people)
        row = keys_of(case) | {"method": "metahunt"}
        yield "chances", pd.DataFrame([row | chances(case, forecast.predictive.average(), study)])
        yield "pilot_sizes", pilot_sizes(forecast, study)


def answers_once(cases: Cases, additions: Additions) -> Tables:
    """What concerns the whole study."""
    if not cases.layout.new:
        yield from _without_target(cases)
    if additions.candidates:
        yield from (("next_sites", table) for table in next_sites(cases, additions))


def _without_target(cases: Cases) -> Tables:
    cases, people = typical_site(cases)
    for task in cases.study.active_tasks:
        for group in cases.by_target(task, cases.targets):
            for forecast in forecasts(group):
                yield from _who_benefits(forecast, cases, people)
                case, average = forecast.case, any_new_site(forecast)
                row = keys_of(case) | bounded(average, cases.study.alpha)
                row |= chances(case, average, cases.study)
                yield "typical", pd.DataFrame(row, index=[0])


def _who_benefits(forecast: Forecast, cases: Cases, people: Array) -> Tables:
    """Among the sites, once in a study; and among the target's people."""
    if forecast.case.target == cases.layout.new[0]:
        yield "site_effects", given_all_sites(forecast, cases.study.alpha)
    yield "subgroups", subgroups(forecast, cases.evidence, people, cases.study)
    yield "variation", variation(forecast, cases.evidence, cases.study)
