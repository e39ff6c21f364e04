"""Formats that store each column's type: SPSS, Stata, SAS, R, Parquet and pandas."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.errors import InputError, listing, suggestion
from metahunt.participants.formats.cells import Cells, Request

READSTAT_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_XPORT_RECORD = 80  # bytes
_SECONDS_A_DAY = 86_400


def read_frame(frame: pd.DataFrame, request: Request) -> Cells:
    """A named index counts as columns. Rows are numbered from 1."""
    named = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(named) if named else frame
    return request.cells(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), list(frame.columns))


def read_parquet(path: Path, request: Request) -> Cells:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        request.refuse_too_many(file.metadata.num_rows)
        header = file.schema_arrow.names
        table = file.read(_stored_names(header, request))
    return _described(table.to_pandas(ignore_metadata=True), header, {}, request)


def _stored_names(header: list[str], request: Request) -> list[str]:
    """The wanted columns, in the file's order and spelling."""
    return [header[place] for place in sorted(set(request.places(header).values()))] or header[:1]


def read_statistical(path: Path, request: Request) -> Cells:
    """SPSS, Stata and SAS. Values that the file declares missing are missing."""
    import pyreadstat

    if path.suffix.lower() == ".xpt" and path.stat().st_size % _XPORT_RECORD:
        # The format stores no count of rows, so the library would not notice.
        raise InputError(f"{request.source} is cut short. Copy or export it again.")
    read = getattr(pyreadstat, READSTAT_READERS[path.suffix.lower()])
    options = {} if _fixes_its_encoding(path) else {"encoding": request.encoding}
    described = read(str(path), metadataonly=True, **options)[1]
    request.refuse_too_many(described.number_rows or 0)
    header = described.column_names
    frame, described = read(str(path), usecols=_stored_names(header, request), **options)
    singles = [name for name in frame if described.readstat_variable_types[name] == "float"]
    for name in frame[singles].select_dtypes("float"):
        frame[name] = frame[name].astype(np.float32)
    return _described(frame, header, described.variable_value_labels, request)


def _fixes_its_encoding(path: Path) -> bool:
    """SPSS portable files, Stata 14 and later, and SPSS files that declare themselves UTF-8."""
    if path.suffix.lower() in (".sav", ".zsav"):
        import pyreadstat

        try:
            return bool(
                pyreadstat.read_sav(str(path), metadataonly=True)[1].file_encoding == "UTF-8"
            )
        except pyreadstat.ReadstatError, UnicodeError:
            return False
    with path.open("rb") as stream:
        release = re.search(rb"<release>(\d+)", stream.read(64))
    return path.suffix.lower() == ".por" or bool(release and int(release[1]) >= 118)


def _described(
    frame: pd.DataFrame, header: list[str], labels: dict[str, Any], request: Request
) -> Cells:
    """The cells of `frame`, which holds some of the columns in `header`."""
    cells = read_frame(frame, request)
    cells.header = header
    for name, place in request.places(list(frame.columns)).items():
        if own := labels.get(frame.columns[place]):
            cells.labels[name] = own
    return cells


def read_r(path: Path, request: Request) -> Cells:
    """A data frame in an .rds file, or one of those in a saved workspace."""
    import rdata

    read = rdata.read_rds if path.suffix.lower() == ".rds" else rdata.read_rda
    with warnings.catch_warnings():
        # It warns of each class that it does not know, such as a tibble's, and reads it anyway.
        warnings.simplefilter("ignore")
        content = read(
            path,
            constructor_dict={**rdata.conversion.DEFAULT_CLASS_MAP, **_R_CLASSES},
            default_encoding=request.encoding,
        )
    objects = content if type(content) is dict else {"": content}
    tables = {str(name): table for name, table in objects.items() if isinstance(table, _RTable)}
    if not tables:
        raise InputError(f"{request.source} holds no data frame.")
    if len(tables) > 1 and request.sheet not in tables:
        raise InputError(
            f"{request.source} holds the data frames {listing(tables)}. Name one in data.sheet."
            + (f" {suggestion(request.sheet, tables)}" if request.sheet else "")
        )
    table = tables.get(request.sheet or "") or next(iter(tables.values()))
    columns = {name: _r_column(table[name]) for name in _stored_names(list(table), request)}
    labels = {name: column.attrs.get("labels") for name, column in columns.items()}
    return _described(pd.DataFrame(columns), list(table), labels, request)


class _RTable(dict[str, Any]):
    """A data frame's columns, still in the form that rdata gives them."""


def _r_column(values: Any) -> pd.Series:
    if np.ma.isMaskedArray(values) and values.dtype.kind == "b":
        return pd.Series(pd.arrays.BooleanArray(values.data, np.ma.getmaskarray(values)))
    return values if isinstance(values, pd.Series) else pd.Series(values)


def _r_labelled(values: Any, attributes: dict[str, Any]) -> pd.Series:
    """A column that haven read from SPSS or Stata, with its labels and missing codes."""
    column = _r_column(values)
    column = column.mask(column.isin(np.asarray(attributes.get("na_values", []))))
    if "na_range" in attributes:
        column = column.mask(column.between(*np.asarray(attributes["na_range"])))
    if (labels := attributes.get("labels")) is not None and len(labels):
        names = labels.coords[labels.dims[0]].to_numpy().tolist()
        column.attrs["labels"] = dict(zip(labels.to_numpy().tolist(), names, strict=True))
    return column


_R_CLASSES: dict[str | bytes, Any] = {
    "data.frame": lambda columns, _: _RTable({str(name): own for name, own in columns.items()}),
    "haven_labelled": _r_labelled,
    "Date": lambda days, _: pd.to_datetime(_r_column(days) * float(_SECONDS_A_DAY), unit="s"),
    "POSIXct": lambda seconds, _: pd.to_datetime(_r_column(seconds), unit="s"),
}
