"""The coordinator's last step: from summaries to predictions, through the pooled run's own code."""

import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, listing
from metahunt.evaluation.cases import Cases
from metahunt.evaluation.description import describe, predicted_functions
from metahunt.evaluation.findings import Findings
from metahunt.evaluation.running import run_methods
from metahunt.methods.case import RowMethod
from metahunt.methods.registry import chosen_methods
from metahunt.participants.site_names import refuse_twins
from metahunt.reporting.study.figures import draw_task
from metahunt.reporting.study.outputs import write_tables
from metahunt.reporting.study.report import write_study_report
from metahunt.sites.aggregates import Exclusion, SiteProfile, SiteResult, results_frame
from metahunt.sites.grid import SharedGrid
from metahunt.sites.layout import Layout, validation_sample
from metahunt.sites.screening import require_sources
from metahunt.study.settings import Study

_ON_THE_GRID = (
    "Sites shared no rows. Each held-out site is therefore judged on the shared grid: its "
    "benchmark is its own fitted function, averaged over the targets' participants."
)


def unpack(summaries: dict[str, dict[str, Any]]) -> tuple[list[SiteProfile], list[SiteResult]]:
    profiles = [SiteProfile(**summary["profile"]) for summary in summaries.values()]
    return profiles, [
        SiteResult(**r | {"excluded": Exclusion(r["excluded"]) if r["excluded"] else None})
        for summary in summaries.values()
        for r in summary["results"]
    ]


def coordinate(
    protocol: dict[str, Any],
    study: Study,
    profiles: list[SiteProfile],
    results: list[SiteResult],
    folder: Path,
) -> None:
    cases, table = _cases(protocol, study, profiles, results)
    layout, tasks, estimates = cases.layout, study.active_tasks, []
    has_estimates = table.loc[table["excluded"] == "", "estimate"].notna().all()
    for task in tasks:
        methods = {
            name: kind(study)
            for name, kind in chosen_methods(study, task).items()
            if not issubclass(kind, RowMethod) and (has_estimates or name != "diff_means")
        }
        estimates.append(run_methods(methods, cases.by_target(task, layout.new)))
        compared = {name: methods[name] for name in ("metahunt", "site_mean")}
        estimates.append(run_methods(compared, cases.by_target(task, layout.held_out)))
    findings = Findings(study, layout, table, pd.concat(estimates))
    write_tables(
        findings,
        pd.concat([predicted_functions(cases, task, layout.new) for task in tasks]),
        folder,
    )
    shutil.rmtree(folder / "figures", ignore_errors=True)
    untuned = pd.DataFrame({"task": []})
    drawn = [
        draw_task(findings, task, untuned, describe(cases, task), folder / "figures" / task)
        for task in tasks
    ]
    write_study_report(findings, drawn, folder)


def _cases(
    protocol: dict[str, Any], study: Study, profiles: list[SiteProfile], results: list[SiteResult]
) -> tuple[Cases, pd.DataFrame]:
    new = {entry["name"]: SiteProfile(**entry) for entry in protocol["targets"]}
    if twice := [name for name, count in Counter(p.name for p in profiles).items() if count > 1]:
        raise InputError(f"The site {listing(twice)} appears twice. Pass each site once.")
    refuse_twins([*new, *(p.name for p in profiles)], study, "The targets and the summaries")
    notes = [_ON_THE_GRID]
    if own := [profile.name for profile in profiles if profile.name in new]:
        notes.append(
            f"The summary of {listing(own)} is not used, since a target's outcomes never are."
        )
    profiles = [profile for profile in profiles if profile.size]  # others withheld everything
    sources = sorted(profile.name for profile in profiles if profile.name not in new)
    results = sorted((r for r in results if r.site not in new), key=lambda result: result.site)
    if not results:
        raise InputError(
            "There are no source sites. Pass their summaries, or --values and --sites."
        )
    table = results_frame(results)
    require_sources(table)

    grid = SharedGrid.from_dict(protocol["grid"])
    overall, held_out = grid.overall_weights(), validation_sample(sources, study, notes)
    grid = replace(
        grid,
        indices=grid.indices | dict.fromkeys(held_out, np.arange(len(overall))),
        weights=grid.weights | dict.fromkeys(held_out, overall),
    )
    table["benchmark"] = [np.nan if r.excluded else np.array(r.values) @ overall for r in results]
    table["benchmark_se"] = table["se"]
    stacked = {
        key: np.array([results[row].values for row in rows.index])
        for key, rows in table[table["excluded"] == ""].groupby(["task", "hypothesis"])
    }

    def values(task: str, hypothesis: str, target: str) -> Array:
        return stacked[task, hypothesis][:, grid.indices[target]]

    everyone = dict(sorted(({profile.name: profile for profile in profiles} | new).items()))
    layout = Layout(everyone, sources, held_out, sorted(new), grid, notes, {})
    return Cases(study, layout, table, values), table
