"""What a run is asked to do, and the names of its work files.

A work file's folder is named after a hash of all that the file depends on: settings, the content
of inputs, and code. So a file that exists is current, whatever its age or Snakemake's records.
"""

import json
import os
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from metahunt.core.files import content_hash, file_hash, write_json, write_text
from metahunt.core.installation import library_versions, script_hash, source_hash
from metahunt.pipeline.folders import default_folder, work_folder
from metahunt.pipeline.publishing import is_current
from metahunt.study.base import Location, Settings
from metahunt.study.loading import (
    DEFAULT_STUDY,
    AnyStudy,
    amended,
    read_settings,
    resolve_study,
)
from metahunt.study.sections import Estimator
from metahunt.study.settings import Study


class Received(Settings):
    """The files of a federated run, which stand in for the study's data."""

    protocol: Location
    summaries: list[Location] = []
    values: list[Location] = []
    sites: list[Location] = []
    published: list[Location] = []
    target_data: Location | None = None

    def files(self) -> list[Path]:
        optional = [self.target_data] if self.target_data else []
        return [
            self.protocol,
            *self.summaries,
            *self.values,
            *self.sites,
            *self.published,
            *optional,
        ]


@dataclass
class Request:
    study: AnyStudy
    out: Path
    work: Path
    estimator: Estimator = "metahunt"
    received: Received | None = None
    stages: list[Path] = field(default_factory=list)  # the work folders that this run uses

    @classmethod
    def of(cls, settings: dict[str, Any], source: str) -> Request:
        """`settings` are a study's keys, and optionally this class's."""
        settings = dict(settings)
        out, work, estimator, received = (
            settings.pop(key, None) for key in ("out", "work", "estimator", "received")
        )
        study = resolve_study(settings, Path(), source)
        suffix = "-federated" if received else "-maximin" if estimator == "maximin" else ""
        out = Path(out or default_folder(study.name, suffix)).resolve()
        return cls(
            study,
            out,
            Path(work).resolve() if work else work_folder(out),
            estimator or "metahunt",
            received and Received.checked(received, Path(), source),
        )

    @classmethod
    def of_command_line(cls, files: Sequence[Path], changes: Sequence[str]) -> Request:
        """From Snakemake's --configfile and --config, read again as `metahunt run` reads them."""
        settings = read_settings(files, changes)
        if "request" in settings:
            return cls.load(Path(settings["request"]))
        if not files and not {"analysis", "hypotheses"} & set(settings):
            settings = amended(read_settings([DEFAULT_STUDY]), settings)
        return cls.of(settings, str(files[-1]) if files else "config")

    @classmethod
    def load(cls, path: Path) -> Request:
        content = json.loads(path.read_bytes())
        request = cls.of(content["settings"], str(path))
        vars(request)["input_hashes"] = content["input_hashes"]
        return request

    def save(self, path: Path) -> None:
        """For Snakemake and its jobs, which then need not hash the inputs again."""
        settings = self.study.as_json() | {"out": str(self.out), "work": str(self.work)}
        settings |= {"estimator": self.estimator}
        settings |= {"received": self.received and self.received.as_json()}
        write_json(path, {"settings": settings, "input_hashes": self.input_hashes})

    @cached_property
    def inputs(self) -> list[Path]:
        if not (self.received and isinstance(self.study, Study)):
            return self.study.input_files()
        return self.received.files() + self.study.added_files()

    @cached_property
    def input_hashes(self) -> dict[str, str]:
        return {str(path): file_hash(path) for path in self.inputs}

    @property
    def input_content(self) -> list[tuple[str, str]]:
        return self._content(self.inputs)

    @property
    def data_content(self) -> list[tuple[str, str]]:
        """The part that the sites' results depend on, so that a new pilot refits no site."""
        assert isinstance(self.study, Study)
        files = self.received.files() if self.received else self.study.data_files()
        return self._content(files)

    def _content(self, files: list[Path]) -> list[tuple[str, str]]:
        """A file's name and folder can name a site. The folder that holds them all cannot."""
        top = os.path.commonpath([path.parent for path in files] or [Path()])
        return [(os.path.relpath(path, top), self.input_hashes[str(path)]) for path in files]

    @cached_property
    def fingerprint(self) -> str:
        """Of everything that the results depend on."""
        return _key(self.study, self.estimator, self.received, self.input_content, source_hash())

    def stage(self, rule: str, *dependencies: Any) -> str:
        """The folder for a rule's files. It depends on its code, settings and earlier stages."""
        names = [Path(item).name if isinstance(item, str) else item for item in dependencies]
        self.stages.append(self.work / "files" / f"{rule}.{_key(script_hash(rule), *names)}")
        # Snakemake would take braces in a parent folder for wildcards.
        return os.path.relpath(self.stages[-1])

    def reasons_to_publish(self, announce: bool) -> list[str]:
        """If the results are outdated, a file newer than them, which makes Snakemake agree."""
        if is_current(self.out, self.fingerprint):
            return []
        if announce:
            write_text(self.work / "outdated", uuid.uuid4().hex)
        return [os.path.relpath(self.work / "outdated")]

    def remove_outdated_work(self) -> None:
        for folder in (self.work / "files").iterdir():
            if folder not in self.stages:
                shutil.rmtree(folder)


def _key(*dependencies: Any) -> str:
    return content_hash([library_versions(), *map(_portable, dependencies)])[:16]


def _portable(value: Any) -> Any:
    """Without folders, so that a copy of a study is the same study."""
    if isinstance(value, Settings):
        return {name: _portable(own) for name, own in value}
    if isinstance(value, dict):  # the order of hypotheses is that of the tables
        return [[key, _portable(own)] for key, own in value.items()]
    if isinstance(value, list | tuple):
        return [_portable(item) for item in value]
    return value.name if isinstance(value, Path) else value
