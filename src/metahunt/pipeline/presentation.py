"""Stages that turn estimates into tables, figures and the report."""

from collections.abc import Sequence
from pathlib import Path

from metahunt.core.files import PathLike, read_frames, read_json, write_json
from metahunt.evaluation.findings import Findings
from metahunt.pipeline.preparation import read_layout
from metahunt.study.settings import Study


def read_findings(
    study: Study, layout: PathLike, results: PathLike, estimates: Sequence[PathLike]
) -> Findings:
    return Findings(study, read_layout(layout), read_frames([results]), read_frames(estimates))


def draw_figures(
    findings: Findings,
    task: str,
    tuning: Sequence[PathLike],
    values: Sequence[PathLike],
    folder: PathLike,
    index: PathLike,
) -> None:
    """`values` holds each batch's grid values, in order. `index` lists what was drawn."""
    from metahunt.evaluation.cases import Cases
    from metahunt.evaluation.description import describe, showcase
    from metahunt.pipeline.grids import StoredValues
    from metahunt.reporting.study.figures import draw_task

    layout = findings.layout
    path = values[layout.targets.index(showcase(layout)) % len(values)]
    cases = Cases(findings.study, layout, findings.results, StoredValues(path, layout))
    write_json(
        index, draw_task(findings, task, read_frames(tuning), describe(cases, task), Path(folder))
    )


def assemble_report(findings: Findings, indexes: Sequence[PathLike], folder: Path) -> None:
    from metahunt.reporting.study.report import write_study_report

    write_study_report(findings, [read_json(path) for path in indexes], folder)
