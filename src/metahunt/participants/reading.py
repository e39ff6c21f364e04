"""Read a data file of any supported format, or a DataFrame, into cells."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from metahunt.core.errors import InputError
from metahunt.core.names import folded
from metahunt.core.text import TEXT
from metahunt.participants.column import Column
from metahunt.participants.formats import stored
from metahunt.participants.formats.cells import Cells, Request
from metahunt.participants.formats.compressed import refuse_too_large, unpacked
from metahunt.participants.formats.delimited import read_delimited
from metahunt.participants.numerals import counted
from metahunt.study.sections import Data

_TOTALS = ("total", "totals", "grand total")


def read_table(
    source: Path | pd.DataFrame,
    required: Iterable[str] | None = None,
    optional: Iterable[str] = (),
    data: Data | None = None,
) -> Cells:
    """Read the `required` and `optional` columns, or all, with the types that the format stores."""
    data = data or Data()
    request = Request(
        "The DataFrame" if isinstance(source, pd.DataFrame) else str(source),
        list(required or []),
        list(optional),
        everything=required is None,
        encoding=data.encoding,
        sheet=data.sheet,
    )
    if isinstance(source, pd.DataFrame):
        cells = stored.read_frame(source, request)
    else:
        cells = _read_file(source, request)
    _drop_rows_without_data(cells)
    if not len(cells.frame):
        raise InputError(f"{cells.source} has no rows of data.")
    return cells


def read_cells(
    path: Path, wanted: Iterable[str] | None = None, optional: Iterable[str] = ()
) -> Cells:
    """As `read_table`, for a small table whose cells are wanted as text. "" is an empty cell."""
    cells = read_table(path, wanted, optional)
    texts = {
        name: Column.of(cells, name, as_names=True).spelled().fillna("") for name in cells.frame
    }
    cells.frame = pd.DataFrame(texts).set_axis(cells.frame.index)
    return cells


def _read_file(path: Path, request: Request) -> Cells:
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    refuse_too_large(path.stat().st_size, path)
    try:
        with unpacked(path) as plain:
            return _read_format(plain, request)
    except InputError, MemoryError:
        raise
    except UnicodeError:
        raise InputError(
            f"{path} is not {request.encoding or 'UTF-8'} text. Save it as CSV UTF-8, or set "
            "data.encoding (such as cp1252). A file that is not text needs its usual extension."
        ) from None
    except Exception as error:  # each format's library has its own
        raise InputError(f"{path} could not be read: {str(error).strip()}") from error


def _read_format(path: Path, request: Request) -> Cells:
    suffix = path.suffix.lower()
    if suffix in stored.READSTAT_READERS:
        return stored.read_statistical(path, request)
    if suffix in (".rds", ".rda", ".rdata"):
        return stored.read_r(path, request)
    if suffix in (".parquet", ".pq"):
        return stored.read_parquet(path, request)
    if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        from metahunt.participants.formats.workbooks import read_workbook

        return read_workbook(path, request)
    return read_delimited(path, request)


def _drop_rows_without_data(cells: Cells) -> None:
    """Files that were pasted together repeat their header, and spreadsheets end in totals."""
    frame = cells.frame
    if frame.shape[1] == 0:
        return
    headers = _rows_that_spell(frame, [folded(name) for name in frame])
    empty = _rows_that_spell(frame, [""] * frame.shape[1])
    totals = _row_of_totals(frame)
    faults = {
        "a repeat of the header": headers,
        "empty in every column used": empty,
        "a row of totals": totals,
    }
    cells.notes += [
        f"{cells.source}: {counted(len(rows), 'row')} left out as {fault}; the first is "
        f"row {rows[0]}."
        for fault, rows in faults.items()
        if len(rows)
    ]
    if len(gone := headers.union(empty).union(totals)):
        cells.frame = frame.drop(index=gone)


def _row_of_totals(frame: pd.DataFrame) -> pd.Index:
    """The last row, if it alone has a word such as Total in some column."""
    for name, cell in frame.iloc[-1].items() if len(frame) > 1 else ():
        if folded(cell).rstrip(":") in _TOTALS and (frame[name].astype(TEXT) == cell).sum() == 1:
            return frame.index[-1:]
    return frame.index[:0]


def _rows_that_spell(frame: pd.DataFrame, texts: list[str]) -> pd.Index:
    rows = np.arange(len(frame))
    for place, text in enumerate(texts):
        if not len(rows):
            break
        values = frame.iloc[:, place]
        values = values if len(rows) == len(frame) else values.iloc[rows]
        if pd.api.types.is_numeric_dtype(values):
            rows = rows[values.isna().to_numpy() & (text == "")]
        else:
            spelled = values.astype(TEXT).fillna("").str.strip(" \t\ufeff").str.lower()
            rows = rows[(spelled == text).to_numpy()]
    return frame.index[rows]
