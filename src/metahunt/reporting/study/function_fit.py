"""The tables of how well each method's function fits the held-out sites' people."""

from pathlib import Path

import pandas as pd

from metahunt.analysis.findings import Findings
from metahunt.analysis.function_scores import MOMENTS, NOTHING
from metahunt.reporting.tables import write_table

_DEFINITION = (
    "Within-site R² of each method's function, in percent: how much it explains of the variance "
    "between a held-out site's people, in outcomes or, for effects, in doubly robust scores. A "
    "constant scores 0. Standard errors are jackknifed over sites."
)
_CAVEATS = {
    MOMENTS: "Where a site shared only moments, each function is replaced by its fit on the "
    "shared basis.",
    NOTHING: "A function is not scored if it is a ratio, or if the held-out sites shared nothing "
    "that ties outcomes to covariates.",
}


def functions_caption(table: pd.DataFrame) -> str:
    """What the score is, and what it rests on in this run."""
    rests_on = " ".join(table["scored_on"]) or NOTHING
    return " ".join([_DEFINITION, *(text for kind, text in _CAVEATS.items() if kind in rests_on)])


def write_function_tables(findings: Findings, folder: Path, note: str) -> None:
    tables = {
        "functions": findings.function_scores,
        "functions_by_hypothesis": findings.function_scores_by_hypothesis,
    }
    for name, table in tables.items():
        write_table(folder / name, table, f"{note} {functions_caption(table)}".strip())
