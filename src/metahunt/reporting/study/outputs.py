"""The tables of a study."""

from pathlib import Path

from metahunt.analysis.findings import Findings
from metahunt.core.files import write_text
from metahunt.reporting.study.function_fit import write_function_tables
from metahunt.reporting.study.names import level, simulated_note
from metahunt.reporting.tables import write_csv, write_table

_WHERE_THEY_APPLY = (
    "matching",
    "site_effects",
    "subgroups",
    "variation",
    "typical",
    "pilot_updates",
    "pilot_sizes",
    "next_sites",
)


def write_tables(findings: Findings, folder: Path) -> None:
    study, note = findings.study, simulated_note(findings.study)
    write_csv(folder / "estimates.csv", findings.estimates)
    write_csv(folder / "overall.csv", findings.overall)
    write_csv(folder / "exclusions.csv", findings.exclusions)
    write_csv(folder / "diagnostics.csv", findings.diagnostics)
    if findings.layout.new:
        write_csv(folder / "predictions.csv", findings.predictions)
        write_csv(folder / "predicted_functions.csv", findings.predicted_functions)
    for name in _WHERE_THEY_APPLY:
        if len(table := getattr(findings, name)):
            write_csv(folder / f"{name}.csv", table)
    for task in findings.tasks:
        caption = f"{note} {task.capitalize()} task of {study.name}:".strip()
        tables = {
            "": (findings.scores(task), f"held-out sites, with {level(study)} intervals."),
            "_by_hypothesis": (findings.by_hypothesis(task), "each hypothesis."),
            "_differences": (findings.differences(task), "differences in standardised MSE."),
        }
        for suffix, (frame, text) in tables.items():
            write_table(folder / "tables" / f"{task}{suffix}", frame, f"{caption} {text}")
    write_function_tables(findings, folder / "tables", note)
    if note:
        write_text(
            folder / "tables" / "SIMULATED.txt", f"{note} This holds for every table here.\n"
        )
