"""The tables that follow from a new target's forecasts, beyond its average and its function."""

from collections.abc import Iterator

import pandas as pd

from metahunt.analysis.cases import Cases
from metahunt.analysis.groups import people_at_points
from metahunt.analysis.site_effects import given_all_sites
from metahunt.analysis.subgroups import subgroups, variation
from metahunt.analysis.typical import typical_site
from metahunt.core.arrays import Array
from metahunt.methods.metahunt import Forecast, forecasts

Tables = Iterator[tuple[str, pd.DataFrame]]


def answers(found: list[Forecast], cases: Cases) -> Tables:
    """`found` holds one target's hypotheses in one task."""
    people = people_at_points(cases.layout, found[0].case.target, cases.study)
    for forecast in found:
        yield from _who_benefits(forecast, cases, people)


def answers_without_target(cases: Cases) -> Tables:
    cases, people = typical_site(cases)
    for task in cases.study.active_tasks:
        for group in cases.by_target(task, cases.targets):
            for forecast in forecasts(group):
                yield from _who_benefits(forecast, cases, people)


def _who_benefits(forecast: Forecast, cases: Cases, people: Array) -> Tables:
    """Among the sites, once in a study; and among the target's people."""
    if forecast.case.target == cases.layout.new[0]:
        yield "site_effects", given_all_sites(forecast, cases.study.alpha)
    yield "subgroups", subgroups(forecast, cases.evidence, people, cases.study)
    yield "variation", variation(forecast, cases.evidence, cases.study)
