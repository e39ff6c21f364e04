"""Which files a study reads, and which hypotheses each of them holds."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from metahunt.core.errors import InputError, listing
from metahunt.participants.formats.cells import Request
from metahunt.participants.reading import read_table
from metahunt.participants.sources import named_files
from metahunt.participants.stacking import File, site_names_of
from metahunt.study.sections import Data
from metahunt.study.settings import DataSettings

type Source = Path | pd.DataFrame | Sequence[Path]


def gather_files(
    source: Source,
    study: DataSettings,
    outcomes: bool,
    lone_site: str | None,
    also: Sequence[str] = (),
) -> tuple[list[File], list[str]]:
    """The files of `source` and, unless it is one site's or a target's, the hypotheses' own.

    The columns in `also` are read wherever they exist.
    """
    tables: list[Path | pd.DataFrame] = (
        [source] if isinstance(source, Path | pd.DataFrame) else list(dict.fromkeys(source))
    )
    own = {name: h.data for name, h in study.hypotheses.items() if h.data and lone_site is None}
    shared = [name for name in study.hypotheses if name not in own]
    lacking = [name for name in study.hypotheses if not (name in own and _names_files(own[name]))]
    if lacking and not tables:
        raise InputError(
            f"There are no data for {listing(lacking)}. Add data: {{path: FILE}} to the study."
        )
    is_borrowed = not shared and bool(lacking)
    groups = [(tables, study.data, shared)] if tables and not is_borrowed else []
    for name, data in own.items():
        alike = [other for other in own if own[other] == data]
        if name == alike[0]:
            # Without a path, it names another sheet of the study's own workbook.
            groups.append(([*named_files(data)] or tables, data, alike))
    reader = _Reader(study, outcomes, lone_site, sum(len(group[0]) for group in groups) > 1)
    files = [file for group in groups for file in reader.read(*group, also)]
    for name in study.source_columns(study.all_covariates):
        if not any(name in file for file in files):
            read_table(groups[0][0][0], [name], data=groups[0][1])  # fails, with a suggestion
        reader.note_lack(name, [file for file in files if name not in file], "it is missing there")
    return files, [note for file in files for note in file.cells.notes] + reader.notes


def _names_files(data: Data) -> bool:
    return bool(data.path or data.url)


class _Reader:
    def __init__(
        self, study: DataSettings, outcomes: bool, lone_site: str | None, several: bool
    ) -> None:
        self.study, self.outcomes, self.lone_site = study, outcomes, lone_site
        self.several = several
        self.notes: list[str] = []

    def read(
        self, tables: list[Path | pd.DataFrame], data: Data, names: list[str], also: Sequence[str]
    ) -> list[File]:
        """The files of one `data` section, for the hypotheses `names`."""
        study = self.study
        # A hypothesis's files are read as the study's are, unless it says otherwise.
        data = data.changed(
            encoding=data.encoding or study.data.encoding,
            decimal=data.decimal or study.data.decimal,
        )
        site, *site_conditions = study.source_columns([study.site])
        needs = {name: study.source_columns(study.hypotheses[name].columns()) for name in names}
        wanted = [*site_conditions, *study.source_columns(study.all_covariates)]
        required = [site] if self.lone_site is None and len(tables) == 1 else []
        required += [] if self.several else wanted
        if self.outcomes or self.several:  # which files hold a hypothesis decides a site's size
            wanted += [column for columns in needs.values() for column in columns]
        wanted += study.source_columns([name] if (name := study.population_weights) else [])
        missing = [code for code in data.missing if code not in study.data.missing]
        files, rows = [], 0
        for table in tables:
            cells = read_table(table, required, [site, *wanted, *also], data)
            rows += len(cells.frame)
            Request(f"{cells.source}, with the files before it,").refuse_too_many(rows)
            files.append(File(cells, site, data.decimal, missing))
        for file, table in zip(files, tables, strict=True):
            if (self.several or self.outcomes) and file.cells.frame.shape[1] == 0:
                read_table(table, [site, *wanted], data=data)  # fails, with a suggestion
            file.hypotheses = [h for h in names if all(column in file for column in needs[h])]
        self._name_sites(files, site)
        # One site need not have run every hypothesis, but some site must have.
        may_lack = self.lone_site is not None and any(file.hypotheses for file in files)
        for name in names if self.outcomes else []:
            if not may_lack and not any(name in file.hypotheses for file in files):
                fullest = max(
                    range(len(files)), key=lambda i: sum(c in files[i] for c in needs[name])
                )
                read_table(tables[fullest], needs[name], data=data)  # fails, with a suggestion
            for column in needs[name]:
                lacking = [file for file in files if column not in file]
                self.note_lack(column, lacking, f"{name} takes no rows from there")
        return files

    def _name_sites(self, files: list[File], site: str) -> None:
        unnamed = [file for file in files if site not in file]
        names = site_names_of([Path(file.cells.source) for file in unnamed])
        for file, name in zip(unnamed, names, strict=True):
            file.site = name if len(files) > 1 else self.lone_site
        if len(unnamed) < len(files):
            self.note_lack(site, unnamed, "each is one site, named after its file")

    def note_lack(self, column: str, files: list[File], consequence: str) -> None:
        if files:
            names = listing((Path(file.cells.source).name for file in files), 4)
            self.notes.append(f"There is no column {column!r} in {names}: {consequence}.")
