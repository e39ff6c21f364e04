"""What a coordinator asks every site to compute."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from metahunt.core.errors import InputError, listing
from metahunt.exchange.documents import read_document, write_document
from metahunt.exchange.targets import described_targets
from metahunt.participants.table import Participants, categorical_covariates
from metahunt.participants.targets import study_covariates, study_targets
from metahunt.sites.aggregates import SiteProfile, site_profile
from metahunt.sites.descriptions import with_table_described
from metahunt.sites.disclosure.gate import Gate
from metahunt.sites.grid import SharedGrid, shared_grid
from metahunt.sites.regression import common_levels
from metahunt.study.sections import Batches, Data, Estimator, Targets
from metahunt.study.settings import Study


@dataclass(frozen=True)
class Protocol:
    estimator: Estimator
    study: Study  # without its paths
    categorical: list[str]
    targets: list[SiteProfile]  # for maximin, only their names
    grid: SharedGrid | None = None
    targets_have_own_file: bool = False
    levels: dict[str, list[str]] = field(default_factory=dict)  # those with a maximin indicator
    labels: dict[str, dict[str, str]] = field(default_factory=dict)  # by covariate and level
    checksum: str = ""  # of the file that it was read from
    matches: list[dict[str, Any]] = field(default_factory=list)  # of the described targets

    def private(self) -> Protocol:
        """As a site reads it: with the gate shut, whatever the coordinator chose for the target."""
        return replace(self, study=_with_private_grid(self.study, True))


def grid_protocol(study: Study, private: bool) -> Protocol:
    study.require_horizons()
    _refuse_tables(study, "A protocol asks sites about their rows")
    study, _ = with_table_described(_with_private_grid(study, private))
    if not study.targets:
        raise InputError(
            "There is no target to build a grid for. Pass its covariates with --data FILE, name a "
            "site with --target NAME, or add targets to the study file."
        )
    targets = study_targets(study)
    described, reference = described_targets(study, targets.sites if targets else [])
    categorical = {name for profile in described.profiles.values() for name in profile.shares}
    profiles, grid = [*described.profiles.values()], described.grids
    labels = _common_labels(reference, study.changed(site_covariates=[])) if reference else {}
    if targets:
        categorical |= {*categorical_covariates(targets, study)}
        profiles += [site_profile(name, rows, study) for name, rows in targets.by_site()]
        for name, own in _common_labels(targets, study).items():
            labels[name] = labels.get(name, {}) | own
    return Protocol(
        "metahunt",
        _for_every_site(study),
        [name for name in study.all_covariates if name in categorical],
        profiles,
        shared_grid(targets, study, grid) if targets else SharedGrid.of(grid),
        targets_have_own_file=study.targets.path is not None,
        labels=labels,
        matches=described.matches,
    )


def maximin_protocol(study: Study) -> Protocol:
    _refuse_designs(study)
    _refuse_tables(study, "Maximin effects need regressions on participants' rows")
    keys = [f"hypotheses.{name}.published" for name, own in study.hypotheses.items() if own.table]
    if keys := keys + ["targets.described"] * bool(study.targets.described):
        raise InputError(f"Maximin effects need participants' rows, so remove {keys[0]}.")
    targets = study_targets(study)
    example = (targets or study_covariates(study)).population()
    study = _with_private_grid(study, True)
    return Protocol(
        "maximin",
        _for_every_site(study),
        categorical_covariates(example, study),
        [SiteProfile(name, 0) for name in (targets.sites if targets else [])],
        levels=common_levels(example.covariates(study.covariates), Gate.of(study).threshold),
        labels=_common_labels(example, study),
    )


def write_protocol(path: Path, protocol: Protocol) -> None:
    content: dict[str, Any] = {
        "estimator": protocol.estimator,
        "study": protocol.study.model_dump(mode="json"),
        "categorical": protocol.categorical,
        "targets": [asdict(profile) for profile in protocol.targets],
        "targets_have_own_file": protocol.targets_have_own_file,
        "levels": protocol.levels,
        "labels": protocol.labels,
        "matches": protocol.matches,
        "grid": protocol.grid and protocol.grid.to_dict(),
    }
    write_document(path, "protocol", content)


def read_protocol(path: Path) -> Protocol:
    """Keys that version 1 lacks get the meaning that it gave them."""
    content = read_document(path, "protocol")
    if content.get("estimator") not in ("metahunt", "maximin"):
        raise InputError(f"{path} asks for the unknown estimator {content.get('estimator')!r}.")
    try:
        return _from_content(content, path)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is no valid protocol ({error!r}). Ask for it again.") from None


def _from_content(content: dict[str, Any], path: Path) -> Protocol:
    grid = SharedGrid.from_dict(content["grid"]) if content["estimator"] == "metahunt" else None
    categorical = list(content["categorical"])
    study = Study.checked(content["study"], path.parent, str(path))
    if grid:
        study.require_horizons()
    else:
        _refuse_designs(study)
    if grid and set(grid.points) != set(study.covariates):
        raise ValueError("the grid's columns are not the study's covariates")
    points = grid.points.filter(categorical) if grid else pd.DataFrame()
    in_grid = {name: {level: level for level in points[name].dropna()} for name in points}
    return Protocol(
        content["estimator"],
        _for_every_site(study),  # so that it cannot point a site to other files
        categorical,
        [SiteProfile(**entry) for entry in content.get("targets", [])],
        grid,
        content.get("targets_have_own_file", False),
        content.get("levels", {}),
        content.get("labels", in_grid),
        content["checksum"],
        content.get("matches", []),
    )


def grid_table(grid: SharedGrid) -> pd.DataFrame:
    """The grid for sites that work in other software."""
    points = grid.points.set_axis(grid.points.index + 1)
    return points.rename_axis("point").reset_index(allow_duplicates=True)


def _refuse_designs(study: Study) -> None:
    for name, own in study.hypotheses.items():
        keys = [
            *own.design(),
            *["scale"] * (own.scale != "difference"),
        ]
        if keys:
            raise InputError(
                f"Maximin effects are those of a linear regression on independent, equally "
                f"weighted rows, so they cannot use {listing(keys)}, which {name} has. Use "
                "`metahunt run`, or a study file without them."
            )


def _refuse_tables(study: Study, reason: str) -> None:
    if tables := [name for name, own in study.hypotheses.items() if not own.outcome]:
        raise InputError(
            f"{reason}, but {listing(tables)} has only published results. Use `metahunt run`."
        )


def _with_private_grid(study: Study, private: bool) -> Study:
    return study.changed(grid=study.grid.changed(private=private))


def _common_labels(rows: Participants, study: Study) -> dict[str, dict[str, str]]:
    """How the levels that may be published are spelt, so that a site's codes can be matched."""
    shown = Gate.of(study).covariates(rows.covariates(categorical_covariates(rows, study)))
    return {
        str(name): {
            level: rows.labels.get(str(name), {}).get(level, level)
            for level in sorted(values.dropna().unique())
        }
        for name, values in shown.items()
    }


def _for_every_site(study: Study) -> Study:
    """Without paths, and without the other settings that describe one file or one machine."""
    data = Data(
        missing=study.data.missing,
        case_sensitive_sites=study.data.case_sensitive_sites,
        simulate=study.data.simulate if study.is_simulated else None,
    )
    return study.for_one_file().changed(
        data=data,
        targets=Targets(study_size=study.targets.study_size),
        decisions=study.decisions.changed(candidates=study.decisions.candidates.changed(path=None)),
        batches=Batches(),
        hypotheses={name: own.without_files() for name, own in study.hypotheses.items()},
    )
