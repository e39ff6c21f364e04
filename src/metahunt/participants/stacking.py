"""A study's files as one long table, with columns matched by name and codes by their labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, listing
from metahunt.core.names import folded
from metahunt.participants.column import Column, Origin
from metahunt.participants.formats.cells import REDCAP_EVENT, Cells
from metahunt.participants.formats.compressed import bare_name
from metahunt.participants.numerals import Notation, shows_decimal_commas, token
from metahunt.participants.values import MAX_LEVELS

type Codebook = Mapping[str, Mapping[str, str]]  # by column: each code's label
_NOTATION_SAMPLE = 1000  # rows


@dataclass
class File:
    """One file's cells. Each column is typed once, and its text is then let go."""

    cells: Cells
    site_column: str
    decimal: str | None = None
    missing: Sequence[object] = ()  # codes of this file alone
    site: str | None = None  # its one site, if it has no site column
    hypotheses: list[str] = field(default_factory=list)  # those whose rows it holds
    _typed: dict[str, Column] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self._typed or name in self.cells.frame

    @property
    def unused(self) -> list[str]:
        """The columns that were not read, except those that share a name."""
        read = {folded(name) for name in (*self._typed, *self.cells.frame)}
        names = [str(name).strip() for name in self.cells.header]
        counts = Counter(map(folded, names))
        return [n for n in names if n and counts[folded(n)] == 1 and folded(n) not in read]

    @cached_property
    def origin(self) -> Origin:
        return Origin.of(self.cells)

    @cached_property
    def notation(self) -> Notation:
        if self.decimal or not self.cells.has_comma_numbers:
            return Notation(self.decimal)
        sample = self.cells.frame.head(_NOTATION_SAMPLE)
        columns = (
            sample[name].astype(str).str.strip() for name in sample if name != self.site_column
        )
        return Notation(None, any(map(shows_decimal_commas, columns)))

    @cached_property
    def person(self) -> Array:
        """Each row's person, from 0. Only a REDCap export has several rows for one."""
        if self.cells.record is None:
            return np.arange(len(self.origin.row))
        record = self.column(self.cells.record, as_names=True).distinct()[0]
        record = np.where(record < 0, -1 - np.arange(len(record)), record)
        site = self.column(self.site_column, as_names=True).distinct()[0]
        # Sites may each count their records from 1.
        return pd.factorize(record * (site.max() + 1) + site if (site >= 0).all() else record)[0]

    def column(self, name: str, as_names: bool = False) -> Column:
        if name not in self:
            return Column.filled(name, self.origin, self.site if name == self.site_column else None)
        if as_names:
            return Column.of(self.cells, name, as_names=True, origin=self.origin)
        if name not in self._typed:
            column = Column.of(self.cells, name, self.notation, origin=self.origin)
            self._typed[name] = column.with_value(column.matches(self.missing), None)
            if name not in (self.site_column, self.cells.record):
                del self.cells.frame[name]
                pa.default_memory_pool().release_unused()
        return self._typed[name]

    def only(self, rows: Array) -> File:
        cells = replace(self.cells, frame=self.cells.frame[rows])
        typed = {name: column.take(rows) for name, column in self._typed.items()}
        return replace(self, cells=cells, _typed=typed)


@dataclass
class Stack:
    files: list[File]
    known: Codebook  # how other data, which these must agree with, are coded
    codebook: dict[str, dict[str, str]] = field(default_factory=dict)  # of the columns so far

    @cached_property
    def origin(self) -> Origin:
        origins = [file.origin for file in self.files]
        return origins[0] if len(origins) == 1 else Origin.stack(origins)

    @cached_property
    def person(self) -> Array | None:
        """Each row's person, or None if each row is one."""
        if not any(file.cells.record for file in self.files):
            return None
        starts = np.cumsum([0, *(file.person.max() + 1 for file in self.files)])
        return np.concatenate([f.person + n for f, n in zip(self.files, starts, strict=False)])

    def is_event(self, name: str) -> bool:
        return self.person is not None and folded(name) in REDCAP_EVENT

    def column(self, name: str, as_names: bool = False) -> Column:
        parts = [file.column(name, as_names) for file in self.files]
        labels = dict(self.known.get(name, {}))
        # Labelled files come first, since they say what the other files' words stand for.
        for place in sorted(range(len(parts)), key=lambda place: not parts[place].labels):
            if labels:
                coded = parts[place].in_codes_of(labels)
                were_words = len(parts) > 1 and len(coded.words) < len(parts[place].words)
                parts[place] = replace(coded, is_category=coded.is_category or were_words)
            labels = parts[place].labels
        column = parts[0] if len(parts) == 1 else Column.stack(parts, self.origin)
        words = column.words if as_names or len(column.words) <= MAX_LEVELS else []
        self.codebook[name] = labels or {token(word): word for word in words}
        return column

    def at_any_event(self, rows: Array) -> Array:
        """All rows of the people who have one of `rows`."""
        return rows if self.person is None else np.isin(self.person, self.person[rows])

    def _first_values(self, column: Column) -> Array:
        """For each person, the first of their rows that has a value, if any has."""
        assert self.person is not None
        order = np.lexsort((column.is_empty | column.gaps(), self.person))
        return order[np.unique(self.person[order], return_index=True)[1]]

    def at_first_value(self, column: Column) -> Column:
        return column if self.person is None else column.take(self._first_values(column))

    def per_person(self, column: Column) -> Column:
        """Each person's one value, in whichever of their rows it stands."""
        if self.person is None:
            return column
        values, spellings = column.distinct()
        values, chosen = np.where(column.gaps(), -1, values), self._first_values(column)
        if (differs := (values >= 0) & (values != values[chosen][self.person])).any():
            other = chosen[self.person[np.argmax(differs)]]
            raise InputError(
                f"{column.place(differs)}: this REDCap record has {column.first(differs)!r} here, "
                f"and {spellings[values[other]]!r} in row {self.origin.row[other]}. Choose an "
                f"event, as in columns: {{{column.name}: {{where: {{redcap_event_name: EVENT}}}}}}."
            )
        return column.take(chosen)

    def split(self, rows: Array) -> list[Array]:
        """One part of `rows` for each file."""
        return np.split(rows, np.cumsum([len(file.origin.row) for file in self.files])[:-1])


def site_names_of(paths: Sequence[Path]) -> list[str]:
    """Files without a site column name their site, or their folders do if the files are alike."""
    names = [bare_name(path) for path in paths]
    if len(set(names)) < len(names) and len({path.parent.name for path in paths}) == len(paths):
        names = [path.parent.name for path in paths]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        alike = [path for path, name in zip(paths, names, strict=True) if name == twice[0]]
        raise InputError(
            f"{listing(alike)} have no site column, and would all be the site {twice[0]!r}. "
            "Rename them, or add the column."
        )
    return names
