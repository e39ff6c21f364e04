"""Read a data file of any supported format into text cells. Nothing is interpreted here."""

import csv
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from metahunt.core.errors import InputError, listing, suggestion
from metahunt.core.names import folded

MAX_BYTES = 4 * 2**30
MAX_ROWS = 10_000_000
_HEADER_WITHIN = 50  # rows


@dataclass
class Cells:
    """Stripped text, with "" for an empty cell. The index is the row's number in the file."""

    frame: pd.DataFrame
    source: str
    labels: dict[str, dict[Any, str]] = field(default_factory=dict)  # of SPSS and Stata codes


def read_cells(
    path: Path,
    wanted: Iterable[str] | None = None,
    optional: Iterable[str] = (),
    options: dict[str, Any] | None = None,
) -> Cells:
    """Read the `wanted` and `optional` columns, or all. Names match whatever their letter case."""
    options, required = options or {}, list(dict.fromkeys(wanted or []))
    names = list(dict.fromkeys([*required, *optional]))
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GB. Drop unused columns.")
    labels: dict[str, dict[Any, str]] = {}
    parts, rows = [], 0
    try:
        for chunk in _chunks(path, names, options, labels):
            chosen = _choose(list(chunk.columns), names, required, wanted is None, path)
            parts.append(
                pd.DataFrame({n: _text(chunk.iloc[:, i]) for n, i in chosen.items()}, chunk.index)
            )
            if (rows := rows + len(chunk)) > MAX_ROWS:
                raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows.")
    except (InputError, MemoryError):
        raise
    except UnicodeError:
        raise InputError(
            f"{path} is not {options.get('encoding', 'UTF-8')} text. Save it as CSV UTF-8, or set "
            "data.encoding (such as cp1252 or utf-16)."
        ) from None
    except Exception as error:  # each format's library has its own
        raise InputError(f"{path} could not be read: {str(error).strip()}") from error
    frame = pd.concat(parts)
    is_header = (
        frame.apply(lambda cells: cells.str.casefold()) == frame.columns.str.casefold()
    ).all(axis=1)
    frame = frame[(frame != "").any(axis=1) & ~is_header]
    if frame.empty:
        raise InputError(f"{path} has no rows of data.")
    return Cells(frame, str(path), labels)


def _chunks(
    path: Path, names: list[str], options: dict[str, Any], labels: dict[str, Any]
) -> Iterator[pd.DataFrame]:
    suffix = path.suffix.lower()
    if suffix in (".sav", ".zsav", ".dta"):
        import pyreadstat

        read: Any = pyreadstat.read_dta if suffix == ".dta" else pyreadstat.read_sav
        frame, metadata = read(str(path), disable_datetime_conversion=True)
        labels.update(metadata.variable_value_labels)
        yield frame.set_axis(frame.index + 1)
    elif suffix in (".parquet", ".pq"):
        frame = pd.read_parquet(path)
        frame = frame.reset_index(drop=not any(frame.index.names))
        yield frame.set_axis(frame.index + 1)
    elif suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        yield _sheet(path, names, options.get("sheet"))
    else:
        yield from _delimited(path, names, options.get("encoding", "utf-8-sig"))


def _sheet(path: Path, names: list[str], sheet: Any) -> pd.DataFrame:
    sheets = pd.read_excel(
        path, None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    if sheet is not None:
        if str(sheet) not in sheets:
            raise InputError(f"{path} has no sheet {sheet!r}. {suggestion(str(sheet), sheets)}")
        sheets = {str(sheet): sheets[str(sheet)]}
    found = {
        name: _header(frame.head(_HEADER_WITHIN).astype(str).to_numpy().tolist(), names)
        for name, frame in sheets.items()
    }
    best = [name for name in found if found[name][0] == max(merit for merit, _ in found.values())]
    if len(best) > 1:
        raise InputError(f"{path} has data on the sheets {listing(best)}. Name one in data.sheet.")
    frame, row = sheets[best[0]], found[best[0]][1]
    return frame.set_axis(frame.index + 1).set_axis(_text(frame.iloc[row]), axis=1).iloc[row + 1 :]


def _delimited(path: Path, names: list[str], encoding: str) -> Iterator[pd.DataFrame]:
    with path.open(encoding=encoding, newline=None) as stream:
        lines = list(itertools.islice(stream, _HEADER_WITHIN))
        if not "".join(lines).strip():
            raise InputError(f"{path} is empty.")
        if "\0" in "".join(lines):
            raise UnicodeError
        tables = {
            s: [next(csv.reader([line], delimiter=s, skipinitialspace=True), []) for line in lines]
            for s in ",;\t|"
        }
        separator = max(tables, key=lambda s: _header(tables[s], names)[0])
        row = _header(tables[separator], names)[1]
        header = [name.strip() for name in tables[separator][row]]
        stream.seek(0)
        for _ in range(row):
            stream.readline()
        # The header is read as data too: its width then is what every row is held to.
        for chunk in pd.read_csv(
            stream,
            sep=separator,
            header=None,
            names=range(len(header) + 1),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=separator != "\t",
            chunksize=200_000,
        ):
            chunk.index += row + 1
            overflow = chunk.pop(len(header)).str.strip() != ""
            if overflow.any():
                raise InputError(
                    f"{path}, row {overflow.idxmax()}: there are more values than column names. "
                    f"Put quotes around any value that contains {separator!r}."
                )
            yield chunk.set_axis(header, axis=1).drop(index=row + 1, errors="ignore")


def _header(rows: Sequence[Sequence[str]], names: list[str]) -> tuple[tuple[int, int], int]:
    """The merit and position of the header: the first row with the most wanted names, or cells."""
    keys = {folded(name) for name in names}
    merits = []
    for row in rows:
        cells = [folded(cell) for cell in row]
        # A table's first column often has no name.
        merits.append((len(keys & set(cells)), sum(map(bool, cells[1:]))))
    best = max(merits, default=(0, -1))
    return best, merits.index(best) if merits else 0


def _choose(
    header: list[Any], names: list[str], required: list[str], everything: bool, path: Path
) -> dict[str, int]:
    present = [str(name).strip() for name in header]
    chosen: dict[str, int] = {}
    for name in [*names, *filter(None, present if everything else [])]:
        places = [i for i, other in enumerate(present) if other == name]
        places = places or [i for i, other in enumerate(present) if folded(other) == folded(name)]
        if len(places) > 1:
            raise InputError(
                f"{path} has {len(places)} columns called {name!r}. Rename all but one."
            )
        if places and (name in names or places[0] not in chosen.values()):
            chosen[name] = places[0]
        elif not places and name in required:
            raise InputError(f"{path} has no column {name!r}. {suggestion(name, present)}")
    return chosen


def _text(values: pd.Series) -> pd.Series:
    """Stored numbers lose a trailing ".0", so that site 7 is "7" in every format."""
    if not pd.api.types.is_string_dtype(values):
        values = values.astype(object).map(
            lambda v: str(int(v)) if isinstance(v, float) and v.is_integer() else v,
            na_action="ignore",
        )
    return values.astype(str).fillna("").str.strip()
