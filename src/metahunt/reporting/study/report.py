"""The report of a study. It leads with the answer; a replication, with the methods' contest."""

from metahunt.analysis.findings import Findings
from metahunt.reporting.page import Picture, Report, Section, Table
from metahunt.reporting.study import answer, differences, held_out, next_steps
from metahunt.reporting.study.contents import MOST_ROWS, MOST_SUMMARY_ROWS, Contents
from metahunt.reporting.study.diagnostics import diagnostics
from metahunt.reporting.study.held_out import HeldOut
from metahunt.reporting.study.methods_text import methods_text
from metahunt.reporting.study.names import simulated_note
from metahunt.reporting.study.pictures import TaskFigures, pictures_of

type Items = list[str | Table | Picture]
_LEVEL = "These are predictions of the mean outcome itself, over both arms, and not of the effect."
_BASES = (
    "MetaHunt summarises the sites' functions as mixtures of a few extreme ones, called bases. "
    "Sites with similar weights have similar functions."
)


def study_report(findings: Findings, drawn: list[TaskFigures]) -> Report:
    contents, study = Contents(findings), findings.study
    checks = [HeldOut(contents, task) for task in findings.tasks if len(findings.of_task(task))]
    notes, more_notes = answer.notes(contents)
    is_replication = bool(study.report.published)
    contest = _contest(contents, checks, drawn, leads=is_replication)
    found = _findings(contents, checks, drawn, leads=not is_replication)
    sections = [
        *(contest + found if is_replication else found + contest),
        Section("Diagnostics", [*more_notes[:MOST_ROWS], *diagnostics(findings)], True),
    ]
    opening = _opening(contents, checks)
    if is_replication:
        opening = [text for own in checks for text in (own.ranking(), own.summary())]
    return Report(
        study.title or study.name,
        opening,
        [section for section in sections if section.items],
        simulated_note(study),
        notes,
    )


def _opening(contents: Contents, checks: list[HeldOut]) -> list[str | Table]:
    """It fits a screen or two."""
    pooled = [item for item in differences.overall(contents) if isinstance(item, str)]
    explained = [differences.between_sites(contents), differences.between_people(contents)]
    texts = [
        *pooled,
        " ".join(filter(None, explained)),
        *next_steps.next_sites(contents)[:1],
        *(own.summary() for own in checks if own.task in contents.lead_tasks),
    ]
    return [*answer.predictions(contents, MOST_SUMMARY_ROWS), *filter(None, texts)]


def _findings(
    contents: Contents, checks: list[HeldOut], drawn: list[TaskFigures], *, leads: bool
) -> list[Section]:
    """With `leads`, the opening already has the first predictions."""
    is_whole = leads and len(contents.leading(contents.answers)) <= MOST_SUMMARY_ROWS
    is_short = leads and len(contents.study.hypotheses) <= MOST_SUMMARY_ROWS // 2
    forests: Items = [
        *differences.overall(contents, headline=is_short),
        *pictures_of(drawn, "forest"),
    ]
    if len(contents.with_forest) < len(contents.study.hypotheses):
        forests.append(
            f"The first {len(contents.with_forest)} hypotheses are drawn. For more, raise "
            "report.detailed_hypotheses in the study file."
        )
    sites: Items = [differences.between_sites(contents), *differences.relevance_table(contents)]
    people: Items = [differences.between_people(contents), *pictures_of(drawn, "people")]
    untreated = [
        *answer.predictions(contents, leads=False),
        *differences.overall(contents, leads=False),
    ]
    return [
        Section("All predictions", [] if is_whole else answer.predictions(contents), leads),
        Section("The sites, and their average", forests),
        Section("Before and after the pilot", next_steps.pilot_table(contents)),
        Section("Why sites differ", _present(*sites, *pictures_of(drawn, "sites"))),
        Section("How people differ", _present(*people, *differences.variation_table(contents))),
        Section("What to do next", _what_next(contents)),
        Section("How far to trust it", _trust(contents, checks, drawn)),
        Section("For a paper's methods section", methods_text(contents)),
        Section("The outcome's own level", untreated and [_LEVEL, *untreated], folded=True),
    ]


def _present(*items: str | Table | Picture) -> Items:
    return [item for item in items if item]


def _what_next(contents: Contents) -> Items:
    if not contents.layout.new:
        return [
            "To predict for a particular site, describe it or give its participants' covariates "
            "under targets in the study file."
        ]
    return [*next_steps.pilot_sizes(contents), *next_steps.next_sites(contents)]


def _trust(contents: Contents, checks: list[HeldOut], drawn: list[TaskFigures]) -> Items:
    if not (leading := [own for own in checks if own.task in contents.lead_tasks]):
        return ["No site could be held out, so the predictions were not checked."]
    return _present(
        held_out.HOW_IT_IS_CHECKED,
        *(own.summary() for own in leading),
        held_out.calibration_table(contents, checks),
        *pictures_of(drawn, "held out"),
        *(own.function_fit() for own in checks),
        *held_out.matching_table(contents),
    )


def _contest(
    contents: Contents, checks: list[HeldOut], drawn: list[TaskFigures], *, leads: bool
) -> list[Section]:
    items: Items = []
    for own in checks:
        items += [*([] if leads else [own.ranking()]), *own.comparison(headline=leads)]
    if items:
        items += [held_out.HOW_TO_READ, *held_out.function_scores(contents)]
    several = len(contents.study.hypotheses) > 1
    bases: Items = [*pictures_of(drawn, "bases")]
    return [
        Section("Which method predicts best", [*items, *pictures_of(drawn, "methods")], not leads),
        Section("Scores by hypothesis", [own.by_hypothesis() for own in checks if several], True),
        Section("The bases", bases and [_BASES, *bases], not leads),
    ]
