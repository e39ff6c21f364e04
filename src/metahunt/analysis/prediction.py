"""The stages that run the methods. The rules and `analyse` both call these."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from metahunt.analysis.additions import Additions
from metahunt.analysis.answers import answers, answers_once
from metahunt.analysis.cases import Cases
from metahunt.analysis.description import Description, describe, predicted_function, showcase
from metahunt.analysis.pilot import with_pilot
from metahunt.analysis.running import estimate_row, recorded_not_warned, run_methods
from metahunt.methods.case import RowMethod
from metahunt.methods.metahunt import Forecast, PublishedMetaHunt, forecasts
from metahunt.methods.pooled_rows import PooledRows
from metahunt.methods.registry import chosen_methods
from metahunt.participants.table import Participants


@dataclass(frozen=True)
class Predicted:
    """What some stage found, for some of the targets or hypotheses."""

    estimates: pd.DataFrame = field(default_factory=pd.DataFrame)
    functions: pd.DataFrame = field(default_factory=pd.DataFrame)  # of the new targets
    tuning: pd.DataFrame = field(default_factory=pd.DataFrame)  # of the published recipe
    descriptions: list[Description] = field(default_factory=list)
    tables: list[tuple[str, pd.DataFrame]] = field(default_factory=list)  # parts of others, by name
    notes: list[str] = field(default_factory=list)

    def table(self, name: str) -> pd.DataFrame:
        return _joined([pd.DataFrame(), *(part for own, part in self.tables if own == name)])

    @classmethod
    def combined(cls, parts: Iterable[Predicted]) -> Predicted:
        everything = [cls(), *parts]
        return cls(
            *(_joined([getattr(part, own.name) for part in everything]) for own in fields(cls))
        )


def _joined(parts: list[Any]) -> Any:
    if isinstance(parts[0], list):
        return [item for part in parts for item in part]
    return pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)


def select_k(cases: Cases) -> Predicted:
    """Cross-validate K and the denoising of the published recipe, for each target."""
    method = PublishedMetaHunt(cases.study)
    with recorded_not_warned():
        return Predicted.combined(
            Predicted(tuning=method.tune(case.without_small_sites()))
            for task in cases.study.active_tasks
            if "metahunt_published" in chosen_methods(cases.study, task)
            for group in cases.by_target(task, cases.targets)
            for case in group
            if method.applies_to(case)
        )


def leave_one_site_out(
    cases: Cases, tuning: pd.DataFrame, additions: Additions | None = None
) -> Predicted:
    """Predict each target by MetaHunt: the default, and the published recipe."""
    parts, additions = [], additions or Additions()
    for task in cases.study.active_tasks:
        published = PublishedMetaHunt(cases.study)
        if len(tuning):
            published.tuned = tuning[tuning["chosen"] & (tuning["task"] == task)]
        if "metahunt_published" in chosen_methods(cases.study, task):
            groups = cases.by_target(task, cases.targets)
            parts.append(Predicted(run_methods({"metahunt_published": published}, groups)))
        with recorded_not_warned():
            for group in cases.by_target(task, cases.targets):
                parts.append(_from_forecasts(forecasts(group), cases, additions))
    if showcase(cases.layout) in cases.targets:
        with recorded_not_warned():
            tables = list(answers_once(cases, additions))
        parts.append(Predicted(tables=tables, notes=additions.notes))
    return Predicted.combined(parts)


def _from_forecasts(found: list[Forecast], cases: Cases, additions: Additions) -> Predicted:
    """All that the default says of one target, from its one fit of each hypothesis."""
    layout, study, first = cases.layout, cases.study, found[0].case
    found, updates = with_pilot(found, additions, study)
    rows = [estimate_row(own.case, "metahunt", own.prediction(study.alpha)) for own in found]
    functions = [predicted_function(own, layout, study.alpha) for own in found if first.is_new]
    shown = first.target == showcase(layout)
    return Predicted(
        pd.DataFrame(rows),
        _joined([pd.DataFrame(), *functions]),
        descriptions=[describe(own, layout, study) for own in found if shown],
        tables=[("pilot_updates", updates), *answers(found, cases)] if first.is_new else [],
    )


def baselines(cases: Cases) -> Predicted:
    """The baselines that need only aggregates."""
    parts = []
    for task in cases.study.active_tasks:
        kinds = chosen_methods(cases.study, task, "baselines")
        methods = {name: kind(cases.study) for name, kind in kinds.items()}
        parts.append(Predicted(run_methods(methods, cases.by_target(task, cases.targets))))
    return Predicted.combined(parts)


def row_baselines(cases: Cases, rows: Participants, hypotheses: Iterable[str]) -> Predicted:
    """DR, ebal and Pooled ML, for every target. They alone see participants' rows."""
    parts, wanted = [], list(hypotheses)
    rows = rows.at(list(cases.layout.profiles))
    encoded: dict[tuple[str, ...], PooledRows] = {}
    for task in cases.study.active_tasks:
        methods = {
            name: kind(cases.study, rows, cases.site_covariates, cases.layout.grid, encoded)
            for name, kind in chosen_methods(cases.study, task).items()
            if issubclass(kind, RowMethod)
        }
        groups = (
            [cases.case(task, hypothesis, target, on_grid=False) for target in cases.layout.targets]
            for hypothesis in cases.study.hypotheses_of(task)
            if hypothesis in wanted
        )
        parts.append(Predicted(run_methods(methods, groups)))
    return Predicted.combined(parts)
