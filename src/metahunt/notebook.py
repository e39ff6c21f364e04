"""A whole study in this process, through the same functions as the workflow's rules."""

import tempfile
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from threadpoolctl import threadpool_limits

from metahunt.analysis import prediction
from metahunt.analysis.additions import read_additions
from metahunt.analysis.cases import Cases
from metahunt.analysis.evidence import gather
from metahunt.analysis.findings import Findings
from metahunt.analysis.prediction import Predicted
from metahunt.analysis.preparation import prepare, site_results
from metahunt.core.errors import InputError, MetaHuntWarning, suggestion
from metahunt.core.files import PathLike, file_hash
from metahunt.participants.sources import data_file
from metahunt.pipeline.provenance import provenance
from metahunt.pipeline.publishing import files_under, publish, refuse_strangers
from metahunt.reporting.page import Report
from metahunt.reporting.study.contents import Contents
from metahunt.reporting.study.outputs import write_tables
from metahunt.reporting.study.report import study_report
from metahunt.study.settings import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results(Findings):
    """`predictions`, `predicted_functions`, `estimates` and the rest equal a run's CSV files."""

    def save(self, folder: PathLike) -> Path:
        """Write the tables, figures and report, as a run does, and return the report's path."""
        from metahunt.reporting.study.figures import draw_task

        refuse_strangers(Path(folder), (), self.study.input_files())
        with tempfile.TemporaryDirectory() as name:
            staged = Path(name)
            write_tables(self, staged)
            drawn = [draw_task(self, task, staged).within(staged) for task in self.tasks]
            study_report(self, drawn).write(staged)
            hashes = {str(path): file_hash(path) for path in self.study.input_files()}
            publish(files_under([staged]), Path(folder), provenance(self.study, hashes))
        return Path(folder, "report.html")

    def forest_plot(self, hypothesis: str | None = None, task: str | None = None) -> Figure:
        """Each site's estimate, the pooled one and the prediction, as a matplotlib figure.

        By default it is of the first hypothesis, and of its effect if it has a treatment.
        """
        from metahunt.reporting.study.forest import forest_plot

        names = list(self.study.hypotheses)
        if (hypothesis := names[0] if hypothesis is None else hypothesis) not in names:
            raise InputError(f"{hypothesis!r} is no hypothesis. {suggestion(hypothesis, names)}")
        tasks = self.study.tasks_of(hypothesis)
        if (task := tasks[0] if task is None else task) not in tasks:
            raise InputError(f"{hypothesis!r} has no task {task!r}. {suggestion(task, tasks)}")
        return forest_plot(Contents(self), task, hypothesis)

    def _opening(self) -> Report:
        return study_report(self, [])

    def __repr__(self) -> str:
        return self._opening().as_text()

    def _repr_html_(self) -> str:
        return self._opening().as_fragment()


def analyse(frame: pd.DataFrame | PathLike | None = None, /, **settings: Any) -> Results:
    """Analyse participants' rows. `settings` are the keys of a study file.

    `frame` may also be a file's path, or be left out if the settings have `data`. `targets` may be
    a data frame of the new sites' covariates, and so may `targets["path"]`. `targets["pilot"]` and
    `decisions["candidates"]` may be data frames too.
    """
    settings, pilot = _without_frame(settings, "targets", "pilot")
    settings, target_rows = _without_frame(settings, "targets", "path")
    settings, candidates = _without_frame(settings, "decisions", "candidates", "path")
    if isinstance(frame, str | Path):
        settings["data"] = settings.get("data", {}) | {"path": frame}
    elif frame is not None and not isinstance(frame, pd.DataFrame):
        raise InputError(f"analyse needs a data frame or a path, not a {type(frame).__name__}.")
    elif frame is not None and {"path", "url", "simulate"} & set(settings.get("data", {})):
        raise InputError("analyse got both a data frame and data to read. Leave one out.")
    study = Study.checked({"name": "study"} | settings, Path(), "analyse")
    source = nullcontext(frame) if isinstance(frame, pd.DataFrame) else data_file(study)
    with threadpool_limits(1), source as data:
        rows, layout = prepare(data, study, target_rows)
        additions = read_additions(study, layout, rows, pilot, candidates)
        for note in layout.notes + additions.notes:
            warnings.warn(note, MetaHuntWarning, stacklevel=2)
        cases = Cases(study, gather(layout, site_results(rows, layout, study)))
        tuned = prediction.select_k(cases)
        parts = [
            tuned,
            prediction.leave_one_site_out(cases, tuned.tuning, additions),
            prediction.baselines(cases),
            prediction.row_baselines(cases, rows, study.hypotheses),
        ]
    return Results(study, cases.evidence, Predicted.combined(parts))


def _without_frame(settings: Any, key: str, *inner: str) -> tuple[Any, pd.DataFrame | None]:
    """Settings hold no rows, so a data frame is taken out. It may stand for a section's path."""
    if not isinstance(settings, dict) or key not in settings:
        return settings, None
    own = settings[key]
    if isinstance(own, pd.DataFrame) and inner in ((), ("path",)):
        return {name: value for name, value in settings.items() if name != key}, own
    rest, frame = _without_frame(own, *inner) if inner else (own, None)
    return settings | {key: rest}, frame
