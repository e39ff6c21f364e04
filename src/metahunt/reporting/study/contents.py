"""A study's findings as the report arranges them: which lead, and how much is shown."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import pandas as pd

from metahunt.analysis.findings import Findings
from metahunt.reporting.page import Table
from metahunt.reporting.study.names import capitalised, level
from metahunt.reporting.study.wording import Wording

MOST_ROWS = 200  # of a table on the page; its file has them all
MOST_SUMMARY_ROWS = 16
_FOREST_PLOTS = 6  # unless more hypotheses are detailed
MOST_SENTENCES = 2  # more answers than this read better as a table


class Contents:
    """A hypothesis leads with its effect, or with its mean outcome if it has no treatment."""

    def __init__(self, findings: Findings) -> None:
        self.findings, self.study, self.layout = findings, findings.study, findings.layout
        self.level = level(self.study)
        self.lead_task = {name: self.study.tasks_of(name)[0] for name in self.study.hypotheses}
        self.lead_tasks = [task for task in findings.tasks if task in self.lead_task.values()]
        names, count = list(self.study.hypotheses), self.study.report.detailed_hypotheses
        self.detailed, self.with_forest = names[:count], names[: max(count, _FOREST_PLOTS)]
        self.descriptions = {(d.task, d.hypothesis): d for d in findings.predicted.descriptions}

    @cached_property
    def _yes_no(self) -> dict[str, bool]:
        """For the hypotheses of which some site says so, or says otherwise."""
        said = self.findings.sites.groupby("hypothesis")["yes_no"].min().dropna()
        return {str(name): bool(value) for name, value in said.items()}

    def wording(self, task: str, hypothesis: str) -> Wording:
        own = self.study.hypotheses[hypothesis]
        arms = self.layout.arms.get(hypothesis, (own.treated, own.control))
        return Wording(self.study, task, hypothesis, self._yes_no.get(hypothesis), arms)

    def relevance(self, task: str, hypothesis: str) -> pd.Series:
        """Each site covariate's posterior probability of mattering."""
        entry = self.descriptions.get((task, hypothesis))
        return pd.Series(dtype=float) if entry is None else entry.relevance

    def worded(self, frame: pd.DataFrame) -> Iterator[tuple[Wording, Any]]:
        for row in frame.itertuples():
            yield self.wording(str(row.task), str(row.hypothesis)), row

    def leading(self, frame: pd.DataFrame, *, leads: bool = True) -> pd.DataFrame:
        """The rows of each hypothesis's leading task or, without `leads`, of its other task."""
        if frame.empty:
            return frame
        return frame[(frame["task"] == frame["hypothesis"].map(self.lead_task)) == leads]

    @cached_property
    def answers(self) -> pd.DataFrame:
        """The default's predictions for the targets or, without any, for a new site."""
        if not self.layout.new:
            return self.findings.typical
        return self.findings.predictions.query("method == 'metahunt'")

    def table(
        self,
        frame: pd.DataFrame,
        cells: Callable[[Wording, Any], dict[str, Any]],
        caption: str,
        file: str,
        most: int = MOST_ROWS,
    ) -> Table:
        """`cells` words a row. Columns that are empty, or name one hypothesis, are left out."""
        rows = [
            {"Hypothesis": wording.hypothesis} | cells(wording, row)
            for wording, row in self.worded(frame.head(most))
        ]
        table = pd.DataFrame(rows)
        table = table.loc[:, ~table.isin(["", "–"]).all()]
        if len(self.study.hypotheses) == 1:
            table = table.drop(columns="Hypothesis")
        return Table(table, caption + left_out(len(frame), most, file))

    def estimate_cells(self, wording: Wording, row: Any) -> dict[str, str]:
        return {
            f"Estimate ({self.level} interval)": wording.span(row.estimate, row.lower, row.upper),
            "Measure": wording.measure,
        }

    def about(self, wording: Wording, sentence: str) -> str:
        """A sentence that names its hypothesis, if the study has several."""
        several = len(self.study.hypotheses) > 1
        return f"For {wording.hypothesis!r}, {sentence}" if several else capitalised(sentence)


def rows_of(frame: pd.DataFrame, **wanted: str) -> pd.DataFrame:
    """A table that does not apply to a study may have no columns."""
    for column, value in wanted.items():
        frame = frame[frame[column] == value] if len(frame) else frame
    return frame


def left_out(count: int, most: int, file: str) -> str:
    return f" These are the first {most} of {count:,} rows; {file} has all." if count > most else ""


def capped(frame: pd.DataFrame, caption: str, file: str) -> Table:
    return Table(frame.head(MOST_ROWS), caption + left_out(len(frame), MOST_ROWS, file))
