"""Stages that run the methods."""

import pandas as pd

from metahunt.core.files import PathLike, read_frames, write_frame
from metahunt.evaluation.cases import Cases
from metahunt.evaluation.description import predicted_functions
from metahunt.evaluation.running import recorded_not_warned, run_methods
from metahunt.methods.case import RowMethod
from metahunt.methods.metahunt import PublishedMetaHunt
from metahunt.methods.registry import chosen_methods
from metahunt.participants.table import Participants
from metahunt.pipeline.grids import StoredValues
from metahunt.pipeline.preparation import read_layout
from metahunt.study.batches import batch_of
from metahunt.study.settings import Study


def read_cases(
    study: Study, layout: PathLike, results: PathLike, grid_values: PathLike | None = None
) -> Cases:
    plan = read_layout(layout)
    return Cases(
        study,
        plan,
        read_frames([results]),
        StoredValues(grid_values, plan) if grid_values else None,
    )


def select_k(cases: Cases, batch: str, output: PathLike) -> None:
    method, targets = PublishedMetaHunt(cases.study), batch_of(cases.layout.targets, batch)
    with recorded_not_warned():
        curves = [
            method.tune(case)
            for task in cases.study.active_tasks
            if "metahunt_published" in chosen_methods(cases.study, task)
            for group in cases.by_target(task, targets)
            for case in group
        ]
    write_frame(output, pd.concat(curves or [pd.DataFrame({"task": []})]))


def predict_targets(
    cases: Cases, stage: str, batch: str, output: PathLike, tuning: PathLike | None = None
) -> None:
    frames, targets = [], batch_of(cases.layout.targets, batch)
    curves = read_frames([tuning]) if tuning else None
    for task in cases.study.active_tasks:
        methods = {
            name: kind(cases.study)
            for name, kind in chosen_methods(cases.study, task, stage).items()
        }
        for method in methods.values():
            if isinstance(method, PublishedMetaHunt) and curves is not None and targets:
                method.tuned = curves[curves["chosen"] & (curves["task"] == task)]
        frames.append(run_methods(methods, cases.by_target(task, targets)))
    write_frame(output, pd.concat(frames))


def predict_from_rows(cases: Cases, participants: PathLike, batch: str, output: PathLike) -> None:
    frames, rows = [], Participants(read_frames([participants]))
    wanted = batch_of(cases.study.hypotheses, batch)
    for task in cases.study.active_tasks:
        methods = {
            name: kind(cases.study, rows, cases.site_covariates)
            for name, kind in chosen_methods(cases.study, task).items()
            if issubclass(kind, RowMethod)
        }
        groups = (
            [cases.case(task, hypothesis, target) for target in cases.layout.targets]
            for hypothesis in cases.hypotheses(task)
            if hypothesis in wanted
        )
        frames.append(run_methods(methods, groups))
    write_frame(output, pd.concat(frames))


def predict_functions(cases: Cases, batch: str, output: PathLike) -> None:
    new = [target for target in batch_of(cases.layout.targets, batch) if target in cases.layout.new]
    write_frame(
        output,
        pd.concat([predicted_functions(cases, task, new) for task in cases.study.active_tasks]),
    )
