"""Read a table that has one row for each site: its published numbers, and its covariates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, listing, suggestion
from metahunt.core.names import folded
from metahunt.participants.formats.cells import Cells
from metahunt.participants.reading import read_table
from metahunt.participants.recoding import Recoder
from metahunt.participants.site_names import as_site_names
from metahunt.participants.stacking import Codebook, File, Stack
from metahunt.participants.table import Participants, TypedColumns
from metahunt.participants.values import numbers_of
from metahunt.study.reported import COLUMN_KEYS, forms_within
from metahunt.study.sections import Published
from metahunt.study.settings import DataSettings

# A table copied from a forest plot ends with such a row, which would count all sites twice.
_POOLED_ROW = (
    r"(sub|grand )?total|overall|pooled|summary|combined|all (studies|trials|sites)|"
    r"(random|fixed|common)[ -]effects?|[rf]e model"
)
_POOLED_REST = r"( (effect|estimate|model|result))*:?( ?\(.*\))?"


@dataclass(frozen=True)
class Coding:
    """How other data have typed the covariates. A table decides for those that are not here."""

    is_category: Mapping[str, bool] = field(default_factory=dict)
    labels: Codebook = field(default_factory=dict)

    def extended(self, other: Participants) -> Coding:
        kinds = other.frame.filter(regex="^x:").dtypes.items()
        own = {str(name)[2:]: not pd.api.types.is_numeric_dtype(kind) for name, kind in kinds}
        return Coding(own | dict(self.is_category), other.labels | dict(self.labels))

    def categorical(self, name: str) -> list[str] | None:
        if name not in self.is_category:
            return None
        return [name] if self.is_category[name] else []


@dataclass(frozen=True)
class PublishedTable:
    """The frames have the same rows, indexed by site."""

    source: str
    numbers: pd.DataFrame  # by key, such as estimate and se
    rows: pd.Series  # each site's row number in the file
    covariates: Participants  # those that the table has
    shares: dict[str, pd.DataFrame]  # by covariate, from columns such as sex=f
    notes: list[str]

    def place(self, site: str) -> str:
        return f"{self.source}, row {self.rows[site]} (site {site!r})"


def read_published(
    tables: Sequence[Path | pd.DataFrame],
    published: Published,
    study: DataSettings,
    hypothesis: str,
    coding: Coding,
    is_shared: bool = False,
) -> PublishedTable:
    """Where `published` names no columns, they are called as its keys are.

    A table that `is_shared` with other hypotheses says in a column which rows are whose.
    """
    named = published.result_columns()
    if published.site:
        rules = {name: rule for name, rule in study.columns.items() if name != study.site}
        study = study.changed(site=published.site, columns=rules)
    if not named:  # the study's recodes are for participants' columns of the same names
        rules = {name: rule for name, rule in study.columns.items() if name not in COLUMN_KEYS}
        study = study.changed(columns=rules)
    files = [_read_file(table, published, study) for table in tables]
    notes = [note for file in files for note in file.cells.notes]
    recoder = Recoder(study, False, lambda _: None, notes=notes)
    stack = Stack(files, {})
    if is_shared and (lacking := [file for file in files if "hypothesis" not in file]):
        raise InputError(
            f"{lacking[0].cells.source} serves several hypotheses, so it needs a column "
            f"'hypothesis', holding {listing(study.hypotheses)}."
        )
    if is_shared or not named:
        stack = _rows_of(hypothesis, stack, study)
    named = named or _columns_by_key(files)
    numbers = pd.DataFrame({k: numbers_of(recoder.recoded(stack, c)) for k, c in named.items()})
    site = recoder.recoded(stack, study.site)
    if (unnamed := site.is_empty & numbers.notna().any(axis=1).to_numpy()).any():
        raise InputError(f"{site.place(unnamed)}: this row has a result but no site. Name it.")
    names = site.spelled().fillna("").map(folded)
    is_pooled = names.str.fullmatch(f"({_POOLED_ROW}){_POOLED_REST}").to_numpy(bool)
    if is_pooled.any():
        notes.append(
            f"{site.place(is_pooled)}: {site.first(is_pooled)!r} is no site, and left out."
        )
    # A heading or a footnote has only text. A target may have no result, but needs its covariates.
    is_target = names.isin([folded(name) for name in study.targets.sites]).to_numpy()
    kept = (numbers.notna().any(axis=1).to_numpy() | is_target) & ~is_pooled
    if (idle := ~(kept | is_pooled | site.is_empty)).any():
        sites = listing(site.spelled()[idle])
        notes.append(f"{stack.origin} has no result of {hypothesis} for {sites}.")
    stack, site = _only(stack, kept), site.take(kept)
    sites = as_site_names(site, study)
    if (again := sites.duplicated().to_numpy()).any():
        first = site.origin.row[np.argmax(sites == sites[again].iloc[0])]
        raise InputError(
            f"{site.place(again)}: the site {site.first(again)!r} is in row {first} too. Published "
            "results need one row for each site: remove one, or name them apart if they are "
            "separate studies."
        )
    typed = TypedColumns(stack, recoder, {"site": sites})
    for name in study.all_covariates:
        if any(study.source_columns([name])[0] in file for file in files):
            typed.add_covariate(name, coding.categorical(name), coding.labels.get(name))
    index = pd.Index(sites)
    shares = {
        name: pd.DataFrame({level: numbers_of(stack.column(c)) for level, c in own.items()}, index)
        for name, own in _share_columns([c for f in files for c in f.cells.header], study).items()
    }
    return PublishedTable(
        str(stack.origin),
        numbers[kept].set_axis(index),
        pd.Series(site.origin.row, index),
        Participants(pd.DataFrame(typed.columns), typed.labels, dict(stack.codebook)),
        shares,
        notes,
    )


def _read_file(table: Path | pd.DataFrame, published: Published, study: DataSettings) -> File:
    data = published.changed(
        encoding=published.encoding or study.data.encoding,
        decimal=published.decimal or study.data.decimal,
    )
    site, *conditions = study.source_columns([study.site])
    required = study.source_columns(list(published.result_columns().values()))
    if not study.with_rows().hypotheses and not published.path:  # nothing else can supply them
        required += study.source_columns(study.site_covariates)
    optional = [site, "site", *conditions, *study.source_columns(study.all_covariates)]
    optional += ["hypothesis", *([] if required else COLUMN_KEYS)]
    cells = read_table(table, required, list(dict.fromkeys(optional)), data)
    if shares := [c for own in _share_columns(cells.header, study).values() for c in own.values()]:
        cells = read_table(table, required, list(dict.fromkeys(optional + shares)), data)
    _require_site(cells, site)
    return File(cells, site, data.decimal, published.missing)


def _require_site(cells: Cells, site: str) -> None:
    if site not in cells.frame and "site" not in cells.frame:
        hint = suggestion(site, map(str, cells.header))
        raise InputError(f"{cells.source} has no column {site!r}, to name the sites. {hint}")
    if site not in cells.frame:
        cells.frame = cells.frame.rename(columns={"site": site})


def _share_columns(header: Sequence[object], study: DataSettings) -> dict[str, dict[str, str]]:
    """By covariate and level."""
    known = {folded(name): name for name in study.all_covariates}
    found: dict[str, dict[str, str]] = {}
    for column in (str(name).strip() for name in header):
        if (parts := re.fullmatch("(.+?)=(.+)", column)) and folded(parts[1]) in known:
            found.setdefault(known[folded(parts[1])], {})[parts[2].strip()] = column
    return found


def _columns_by_key(files: list[File]) -> dict[str, str]:
    present = [key for key in COLUMN_KEYS if any(key in file for file in files)]
    if not (forms := forms_within(present)):
        raise InputError(
            f"{files[0].cells.source} needs the columns estimate and se, or another form of result "
            f"from docs/published.md. It has {listing(files[0].cells.header, 12)}."
        )
    return {key: key for key in present if key == "n" or any(key in form for form in forms)}


def _rows_of(hypothesis: str, stack: Stack, study: DataSettings) -> Stack:
    """A column `hypothesis` lets one table serve several."""
    if not any("hypothesis" in file for file in stack.files):
        return stack
    column = stack.column("hypothesis", as_names=True)
    has_result = ~stack.column(stack.files[0].site_column, as_names=True).is_empty
    if (unknown := ~column.matches(study.hypotheses) & has_result).any():
        value = "" if column.is_empty[np.argmax(unknown)] else column.first(unknown)
        raise InputError(
            f"{column.place(unknown)}: unknown hypothesis {value!r}. "
            f"{suggestion(value, study.hypotheses)}"
        )
    return _only(stack, column.matches([hypothesis]))


def _only(stack: Stack, rows: Array) -> Stack:
    return Stack(list(map(File.only, stack.files, stack.split(rows), strict=True)), {})
