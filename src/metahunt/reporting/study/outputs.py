"""The tables of a study."""

from pathlib import Path

import pandas as pd

from metahunt.core.files import write_text
from metahunt.evaluation.findings import Findings
from metahunt.reporting.study.names import level, simulated_note
from metahunt.reporting.tables import TABLE_FORMATS, write_csv, write_table


def write_tables(findings: Findings, functions: pd.DataFrame, folder: Path) -> None:
    """`functions` holds the new targets' predicted functions."""
    study, note = findings.study, simulated_note(findings.study)
    # An earlier run may have had another task, other targets or simulated data.
    patterns = [f"tables/{t}*.{f}" for t in ("causal", "prediction") for f in TABLE_FORMATS]
    for pattern in (
        *patterns,
        "tables/SIMULATED.txt",
        "predictions.csv",
        "predicted_functions.csv",
    ):
        for path in folder.glob(pattern):
            path.unlink()
    write_csv(folder / "estimates.csv", findings.held_out)
    write_csv(folder / "exclusions.csv", findings.exclusions)
    write_csv(folder / "diagnostics.csv", findings.diagnostics)
    if findings.layout.new:
        write_csv(folder / "predictions.csv", findings.predictions)
        points = findings.layout.grid.points.rename(
            columns=lambda c: f"{c} (covariate)" if c in functions else c
        )
        write_csv(
            folder / "predicted_functions.csv",
            functions.join(points.set_axis(points.index + 1), on="point"),
        )
    for task in findings.tasks:
        caption = f"{note} {task.capitalize()} task of {study.name}:".strip()
        tables = {
            "": (findings.overall(task), f"held-out sites, with {level(study)} intervals."),
            "_by_hypothesis": (findings.by_hypothesis(task), "each hypothesis."),
            "_differences": (findings.differences(task), "differences in standardised MSE."),
        }
        for suffix, (frame, text) in tables.items():
            write_table(folder / "tables" / f"{task}{suffix}", frame, f"{caption} {text}")
    if note:
        write_text(
            folder / "tables" / "SIMULATED.txt", f"{note} This holds for every table here.\n"
        )
