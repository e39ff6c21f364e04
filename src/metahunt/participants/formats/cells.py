"""What every reader returns, and how it finds the header and the wanted columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from metahunt.core.errors import InputError, suggestion
from metahunt.core.names import folded

MAX_BYTES = 4 * 2**30
MAX_ROWS = 10_000_000
HEADER_WITHIN = 50  # rows

# A longitudinal REDCap export has one of these columns, by its raw name or by its label.
REDCAP_EVENT = ("redcap_event_name", "event name")
REDCAP_REPEAT = ("redcap_repeat_instance", "repeat instance")
_REDCAP_RECORD = ("record_id", "record id")
_QUALTRICS_LABELS = {"responseid": "response id", "startdate": "start date", "v1": "responseid"}


@dataclass
class Cells:
    """A file's columns, typed as its format stores them. The index is the row's number there."""

    frame: pd.DataFrame
    source: str
    header: Sequence[object] = ()  # all of the file's columns, read or not
    labels: dict[str, dict[object, str]] = field(default_factory=dict)  # by column and code
    notes: list[str] = field(default_factory=list)
    has_comma_numbers: bool = False  # a text file, with a value such as 1,5 near its top
    record: str | None = None  # the column that names the person, if one has several rows


@dataclass(frozen=True)
class Request:
    """Which columns to read. Names match whatever their letter case."""

    source: str
    required: Sequence[str] = ()
    optional: Sequence[str] = ()
    everything: bool = False
    encoding: str | None = None
    sheet: str | None = None

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.required, *self.optional]))

    def places(self, header: Sequence[object]) -> dict[str, int]:
        """The position in `header` of each column to read."""
        present = [str(name).strip() for name in header]
        alike: dict[str, list[int]] = {}
        for place, name in enumerate(present):
            alike.setdefault(folded(name), []).append(place)
        asked, chosen = self.names, dict[str, int]()
        others = filter(None, present) if self.everything else _redcap_columns(present)
        for name in [*asked, *others]:
            places = alike.get(folded(name), [])
            places = [place for place in places if present[place] == name] or places
            if len(places) > 1:
                raise InputError(
                    f"{self.source} has {len(places)} columns called {name!r}. Rename all but one."
                )
            if places and (name in asked or places[0] not in chosen.values()):
                chosen[name] = places[0]
            elif not places and name in self.required:
                raise InputError(
                    f"{self.source} has no column {name!r}. {suggestion(name, present)}"
                )
        return chosen

    def cells(self, table: pd.DataFrame, header: Sequence[object]) -> Cells:
        """The wanted columns of a table that is already in memory."""
        self.refuse_too_many(len(table))
        places = self.places(header)
        frame = table.iloc[:, list(places.values())].set_axis(list(places), axis=1)
        return Cells(frame, self.source, header, record=record_column(header, places))

    def refuse_too_many(self, rows: int) -> None:
        if rows > MAX_ROWS:
            raise InputError(f"{self.source} has more than the limit of {MAX_ROWS:,} rows.")


def _redcap_columns(header: Sequence[str]) -> list[str]:
    """The record's column and the event's, if this is an export with several rows a record."""
    markers = [name for name in header if folded(name) in REDCAP_EVENT + REDCAP_REPEAT]
    records = [name for name in header if folded(name) in _REDCAP_RECORD]
    if any(folded(name).startswith("redcap_") for name in markers):
        # The record's field may be renamed, but REDCap always exports it first.
        records += [name for name in header if name and name not in markers]
    return [records[0], *markers] if records and markers else []


def record_column(header: Sequence[object], places: dict[str, int]) -> str | None:
    present = [str(name).strip() for name in header]
    record = _redcap_columns(present)[:1]
    return next((name for name, place in places.items() if present[place] in record), None)


def find_header(rows: Sequence[Sequence[str]], names: Sequence[str]) -> tuple[int, int]:
    """The header's position among a table's first rows, and how many of `names` it holds."""
    keys = {folded(name) for name in names}
    found = [len(keys & {folded(cell) for cell in row}) for row in rows]
    most = max(found, default=0)
    # A title fills few cells. A header may leave some empty, as over R's row names.
    filled = {
        place: sum(bool(cell.strip()) for cell in row)
        for place, row in enumerate(rows)
        if found[place] == most
    }
    enough = 0.7 * max(filled.values(), default=0)
    return next((place for place, count in filled.items() if count >= enough), 0), most


def description_rows(header: Sequence[str], below: Sequence[Sequence[str]]) -> int:
    """How many rows under the header hold Qualtrics's question texts and import identifiers."""
    for count, row in enumerate(below[:2], start=1):
        if any(cell.replace("'", '"').strip().startswith('{"ImportId"') for cell in row):
            return count
    pairs = zip(header, below[0] if below else [], strict=False)
    return int(any(_QUALTRICS_LABELS.get(folded(name)) == folded(cell) for name, cell in pairs))
