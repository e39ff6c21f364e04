"""The coordinator's first step: what every site is asked to compute."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from metahunt.core.errors import InputError
from metahunt.federated.documents import read_document, sealed
from metahunt.participants.sources import data_file
from metahunt.participants.table import Participants, categorical_covariates, read_participants
from metahunt.sites.grid import SharedGrid
from metahunt.sites.layout import read_targets, shared_grid, site_profile
from metahunt.sites.linear import common_levels
from metahunt.study.settings import Study

_AT_EVERY_SITE = ("missing", "case_sensitive_sites")  # other data settings describe one file


def study_targets(study: Study) -> Participants | None:
    """Only their covariates are read."""
    if not study.targets:
        return None
    return read_targets(study, None if study.targets.path else study_covariates(study))


def study_covariates(study: Study) -> Participants:
    with data_file(study) as path:
        return read_participants(path, study, outcomes=False)[0]


def grid_protocol(study: Study, private: bool) -> dict[str, Any]:
    study = study.changed(grid=study.grid.changed(private=private))
    targets = study_targets(study)
    if targets is None:
        raise InputError(
            "There is no target to build a grid for. Pass its covariates with --data FILE, name a "
            "site with --target NAME, or add targets to the study file."
        )
    return _protocol(
        "metahunt",
        study,
        targets,
        targets=[asdict(site_profile(name, rows, study)) for name, rows in targets.by_site()],
        grid=shared_grid(targets, study).to_dict(),
    )


def maximin_protocol(study: Study) -> dict[str, Any]:
    example = study_targets(study) or study_covariates(study)
    levels = common_levels(example.covariates(study.covariates), study.limits.min_cell_size)
    return _protocol("maximin", study, example, levels=levels)


def read_protocol(path: Path) -> tuple[dict[str, Any], Study]:
    protocol = read_document(path, "protocol")
    return protocol, Study.checked(protocol["study"], path.parent, str(path))


def grid_table(protocol: dict[str, Any]) -> pd.DataFrame:
    """The grid for sites that work in other software."""
    points = SharedGrid.from_dict(protocol["grid"]).points
    return points.set_axis(points.index + 1).rename_axis("point").reset_index(allow_duplicates=True)


def _protocol(
    estimator: str, study: Study, example: Participants, **content: Any
) -> dict[str, Any]:
    shared = study.model_dump(mode="json", exclude={"targets", "batches"})
    shared["data"] = {key: value for key, value in shared["data"].items() if key in _AT_EVERY_SITE}
    if study.is_simulated:
        shared["data"]["simulate"] = study.data.as_json()["simulate"]
    kinds = categorical_covariates(example, study)
    return sealed(
        "protocol", {"estimator": estimator, "study": shared, "categorical": kinds} | content
    )
