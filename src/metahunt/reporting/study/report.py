"""The report of a study."""

import pandas as pd

from metahunt.analysis.findings import Findings
from metahunt.analysis.scores import METRICS
from metahunt.reporting.page import Report, Section, Table
from metahunt.reporting.study.answer import answer
from metahunt.reporting.study.names import HEADINGS, LABELS, QUANTITIES, level, simulated_note
from metahunt.reporting.study.pictures import TaskFigures

_HOW_TO_READ = (
    "Each site is held out in turn and predicted from the others, without its outcomes. Its own "
    "estimate is the benchmark. Std. MSE is the mean squared error over the benchmark's variance "
    "across sites: about 1 for a plain average, and never 0, because the benchmark is noisy too. "
    "Coverage is the share of intervals that contain the benchmark. Relative length compares with "
    "the longest of the published methods' intervals; Length / SD, with the benchmark's standard "
    "deviation. The interval score is Length / SD plus a penalty for each miss, so the lowest is "
    "best. Each is averaged over hypotheses."
)


def study_report(findings: Findings, drawn: list[TaskFigures]) -> Report:
    study, sections = findings.study, []
    if findings.layout.new:
        sections.append(Section("New sites", [_new_sites(findings)]))
    comparisons = [table for task in findings.tasks for table in _comparison(findings, task)]
    sections.append(Section("Which method predicts best", [*comparisons, _HOW_TO_READ]))
    for entry in drawn:
        task = entry.task
        title = QUANTITIES[task].capitalize()
        sections.append(Section(f"{title}: held-out sites", entry.overview))
        sections.append(
            Section(f"{title}: the model", [*_relevance(findings, task), *entry.details])
        )
    sections.append(Section("Diagnostics", _diagnostics(findings)))
    by_hypothesis = [
        Table(_readable(findings.by_hypothesis(task)), f"The {QUANTITIES[task]}.")
        for task in findings.tasks
    ]
    sections.append(Section("Scores by hypothesis", by_hypothesis, folded=True))
    return Report(
        study.title or study.name,
        answer(findings),
        sections,
        simulated_note(study),
    )


def _readable(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.assign(method=frame["method"].map(LABELS)) if "method" in frame else frame
    return frame.rename(
        columns=lambda name: HEADINGS.get(name, name[0].upper() + name[1:].replace("_", " "))
    )


def _new_sites(findings: Findings) -> Table:
    own = findings.predictions[findings.predictions["method"] == "metahunt"]
    own = own.assign(quantity=own["task"].map(QUANTITIES))
    table = own[["site", "hypothesis", "quantity", "estimate", "lower", "upper"]]
    caption = (
        f"MetaHunt's predictions, with {level(findings.study)} intervals for the estimate that "
        "the site would obtain."
    )
    return Table(_readable(table), caption, headline=True)


def _comparison(findings: Findings, task: str) -> list[Table]:
    scores, gaps = findings.scores(task), findings.differences(task)
    gaps = gaps[gaps["reference"] == "site_mean"].set_index("method")
    text = gaps["difference"].map("{:+.3f}".format) + gaps["standard_error"].map(" ({:.3f})".format)
    table = scores.assign(**{"Less site mean (SE)": scores["method"].map(text)})
    tables = [
        Table(
            _readable(table),
            f"{task.capitalize()} task: a new site's {QUANTITIES[task]}.",
            headline=True,
        )
    ]
    if published := findings.study.report.published.get(task):
        ours = scores[scores["method"].isin(list(published))]
        beside = ours[["method"]].copy()
        for position, metric in enumerate(METRICS[:3]):
            beside[f"{HEADINGS[metric]}, here"] = ours[metric]
            beside[f"{HEADINGS[metric]}, published"] = [
                float(published[m][position]) for m in ours["method"]
            ]
        tables.append(
            Table(_readable(beside), f"{task.capitalize()} task, beside the published table.")
        )
    return tables


def _relevance(findings: Findings, task: str) -> list[Table]:
    described = [entry for entry in findings.predicted.descriptions if entry.task == task]
    table = pd.DataFrame({entry.hypothesis: entry.relevance for entry in described}).T
    caption = "The posterior probability that each site covariate affects the function."
    return (
        []
        if table.empty
        else [Table(table.rename_axis("Hypothesis").reset_index(allow_duplicates=True), caption)]
    )


def _diagnostics(findings: Findings) -> list[str | Table]:
    rows = {name: group for name, group in findings.diagnostics.groupby("method")}
    items: list[str | Table] = ["No site was excluded."]
    if len(findings.exclusions):
        items = [Table(_readable(findings.exclusions), "Sites that could not be sources.")]
    outside = rows["metahunt"].query("outside != ''")[["site", "outside"]].drop_duplicates()
    if len(outside):
        caption = "Extrapolation: targets that lie beyond every source in these site covariates."
        items.append(Table(_readable(outside), caption))
    if (ebal := rows.get("ebal")) is not None:
        items.append(
            "Entropy balancing could not match the target's means exactly for "
            f"{ebal['infeasible_sources'].sum():,} of {ebal['sources'].sum():,} pairs of source "
            "and target, and balanced those approximately. A source's median effective size was "
            f"{ebal['median_effective_size'].median():.0f}. diagnostics.csv names the unmatched "
            "covariates."
        )
    if (published := rows.get("metahunt_published")) is not None:
        chosen = pd.crosstab(published["denoise"], published["n_bases"]).add_prefix("K = ")
        items.append(
            Table(
                _readable(chosen.reset_index()),
                "What the published recipe chose, counted over targets.",
            )
        )
        failed = (~published["converged"].astype(bool)).sum()
        items.append(
            f"Its Dirichlet likelihood reached no maximum for {failed} of {len(published)} targets."
        )
    if findings.layout.filled:
        filled = (
            pd.DataFrame(findings.layout.filled)
            .T.rename_axis("Site")
            .reset_index(allow_duplicates=True)
        )
        items.append(
            Table(
                filled,
                "Missing covariate values, filled with the site's median or commonest level.",
            )
        )
    return items
