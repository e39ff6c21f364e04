"""Stages that use participants' rows: preparing them, and fitting the site models."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from metahunt.core.files import (
    PathLike,
    read_frames,
    read_json,
    write_arrays,
    write_frame,
    write_json,
)
from metahunt.participants.table import Participants
from metahunt.sites.fitting import Site
from metahunt.sites.layout import Layout, prepare
from metahunt.sites.screening import require_sources, screen_sites
from metahunt.study.batches import batch_of
from metahunt.study.settings import Study


def prepare_data(
    study: Study,
    obtained: Sequence[PathLike],
    participants: PathLike,
    layout: PathLike,
    results: PathLike,
) -> None:
    """`obtained` holds the downloaded or simulated file, where the study names no path."""
    rows, plan = prepare(Path([*study.data.path, *obtained][0]), study)
    screened = screen_sites(rows.at(plan.sources), study)
    for row in screened[screened["excluded"] != ""].itertuples():
        print(f"Site {row.site!r} is excluded from {row.hypothesis} ({row.task}): {row.excluded}.")
    print(*plan.notes, f"{len(rows.frame)} participants at {len(rows.sites)} sites.", sep="\n")
    require_sources(screened)
    write_frame(participants, rows.frame)
    write_json(layout, plan.to_dict())
    write_frame(results, screened)


def fit_site_models(
    study: Study, participants: PathLike, layout: PathLike, batch: str, output: PathLike
) -> None:
    """Forests are not stored: each leaves only its values at the targets' distinct profiles."""
    (hypothesis,), plan = study.hypotheses, read_layout(layout)
    values = {}
    for name, rows in (
        Participants(read_frames([participants])).at(batch_of(plan.sources, batch)).by_site()
    ):
        for result in Site(name, rows, study, plan.grid.points).results(hypothesis):
            print(f"{name}, {result.task}: " + str(result.excluded or f"fitted on {result.n} rows"))
            if result.values is not None:
                values[hypothesis, result.task, name] = result.values
    write_arrays(
        output, {"keys": json.dumps(list(values)), "values": np.array(list(values.values()))}
    )


def read_layout(path: PathLike) -> Layout:
    return Layout.from_dict(read_json(path))
