"""Which figures a task gets. Their number is bounded, however large the study."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from metahunt.analysis.findings import Findings
from metahunt.core.files import safe_name
from metahunt.reporting.page import Picture
from metahunt.reporting.study.contents import Contents, rows_of
from metahunt.reporting.study.differences import LIKELY, sites_along
from metahunt.reporting.study.forest import forest_plot, subgroups_plot
from metahunt.reporting.study.model_figures import bases_figure, sites_figure
from metahunt.reporting.study.names import QUANTITIES, simulated_note
from metahunt.reporting.study.pictures import TaskFigures, Topic
from metahunt.reporting.study.score_figures import held_out_figure, k_figure, scores_figure
from metahunt.reporting.style import save_figure

type Drawn = tuple[Topic, str, Figure, str]  # with the file's name, and the caption
_MOST_PANELS = 16
_FEWEST_TO_PLOT = 5  # the scores of fewer hypotheses read better in their table


def draw_task(findings: Findings, task: str, folder: Path) -> TaskFigures:
    """Save the figures under `folder`. The pictures' paths start from there."""
    contents, note = Contents(findings), simulated_note(findings.study)
    pictures = []
    for figures in (_answers, _scores, _bases):
        for topic, name, figure, caption in figures(contents, task):
            stem = folder / "figures" / task / name
            png = save_figure(figure, stem, note, true_type=topic == "forest")
            pictures.append((topic, Picture(png.relative_to(folder), caption)))
    return TaskFigures(task, pictures)


def _answers(contents: Contents, task: str) -> Iterator[Drawn]:
    findings = contents.findings
    for hypothesis in contents.with_forest:
        if contents.lead_task[hypothesis] != task:
            continue
        name, wording = safe_name(hypothesis), contents.wording(task, hypothesis)
        caption = f"each site's {wording.quantity}, the pooled one (diamond) and the prediction."
        figure = forest_plot(contents, task, hypothesis)
        yield "forest", f"forest_{name}", figure, f"{hypothesis}: {caption}"
        if hypothesis not in contents.detailed:
            continue
        relevance = contents.relevance(task, hypothesis)
        if len(relevance) and relevance.max() >= LIKELY:
            covariate = str(relevance.idxmax())
            if len(sites := sites_along(contents, task, hypothesis, covariate)):
                caption = f"the sites' estimates and {contents.level} intervals by {covariate!r}."
                figure = sites_figure(sites, wording, covariate)
                yield "sites", f"sites_{name}", figure, f"{hypothesis}: {caption}"
        if len(groups := rows_of(findings.subgroups, task=task, hypothesis=hypothesis)):
            caption = (
                f"the predicted {wording.quantity} in each group. The intervals share the doubt "
                "about the site as a whole, so they can overlap although the groups differ."
            )
            figure = subgroups_plot(contents, rows_of(groups, site=groups["site"].iloc[0]))
            yield "people", f"subgroups_{name}", figure, f"{hypothesis}: {caption}"


def _scores(contents: Contents, task: str) -> Iterator[Drawn]:
    findings, quantity = contents.findings, QUANTITIES[task]
    estimates, more = _first(rows_of(findings.estimates, task=task), contents)
    if len(estimates):
        caption = (
            f"The {quantity}: one point for each held-out site. Perfect predictions of estimates "
            f"without noise would lie on the diagonal.{more}"
        )
        topic: Topic = "held out" if task in contents.lead_tasks else "methods"
        yield topic, "predicted_vs_benchmark", held_out_figure(estimates, contents), caption
    if estimates["hypothesis"].nunique() >= _FEWEST_TO_PLOT:
        scores, more = _first(findings.by_hypothesis(task), contents)
        caption = f"The {quantity}: each method's error by hypothesis. Lower is better.{more}"
        yield "methods", "scores", scores_figure(scores), caption
    if len(tuning := rows_of(findings.predicted.tuning, task=task)):
        tuning, more = _first(tuning, contents)
        caption = (
            f"The {quantity}: the published recipe's cross-validation error at each K, with the "
            f"best denoising. The line is the mean over targets, and the band their range.{more}"
        )
        yield "methods", "k_curves", k_figure(tuning), caption


def _first(frame: pd.DataFrame, contents: Contents) -> tuple[pd.DataFrame, str]:
    """The rows of the hypotheses that fit in a figure, and a sentence if they are not all."""
    names = frame["hypothesis"].unique()
    most = max(_MOST_PANELS, len(contents.detailed))
    more = f" These are the first {most} hypotheses." if len(names) > most else ""
    return frame[frame["hypothesis"].isin(names[:most])], more


def _bases(contents: Contents, task: str) -> Iterator[Drawn]:
    for hypothesis in contents.detailed:
        entry = contents.descriptions.get((task, hypothesis))
        # A function that is one number has no shape for bases to show.
        if entry and len(entry.curves) > 1 and contents.lead_task[hypothesis] == task:
            wording = contents.wording(task, hypothesis)
            caption = (
                f"the heaviest bases and the function predicted for {entry.target!r}, averaged "
                "within groups of its people. Below, each site's weights on the bases; the last "
                "are the prediction's."
            )
            name = f"bases_{safe_name(hypothesis)}"
            yield "bases", name, bases_figure(entry, wording), f"{hypothesis}: {caption}"
