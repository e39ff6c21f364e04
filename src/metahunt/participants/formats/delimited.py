"""Text files: CSV, TSV, and what R's write.table writes. Every cell is read as text.

Arrow reads a regular file, with one full row on each line. Any other is read row by row, so that a
message can name the row at fault.
"""

import codecs
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from metahunt.core.errors import InputError
from metahunt.participants.formats.cells import (
    HEADER_WITHIN,
    Cells,
    Request,
    description_rows,
    find_header,
    record_column,
)

_SAMPLE_LINES = 500  # enough for a title, and for question texts that run over many lines
_MOST_SLICES = 1000  # more would slow every later step
_R_ESCAPE = "\\"  # write.table puts it before a quote within a value
_BATCH_ROWS = 20_000  # held as Python strings at a time


@dataclass(frozen=True)
class _Shape:
    separator: str
    header: list[str]
    rows_above: int  # the title, the header and any descriptions
    lines_above: int
    names_found: int
    has_comma_numbers: bool
    escape: str | None = None
    padded: bool = False  # spaces stand between a separator and a quote


def read_delimited(path: Path, request: Request) -> Cells:
    with path.open("rb") as start:
        # Qualtrics saves its TSV export as UTF-16, and marks it so.
        marked = start.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    encoding = codecs.lookup("utf-16" if marked else request.encoding or "utf-8").name
    with path.open(encoding="utf-8-sig" if encoding == "utf-8" else encoding) as stream:
        shape = _shape(list(itertools.islice(stream, _SAMPLE_LINES)), request)
        places = request.places(shape.header)

        def body() -> Iterator[str]:
            stream.seek(0)
            return itertools.islice(stream, shape.lines_above, None)

        blank = " \t\n" + shape.separator
        has_cells = np.fromiter(map(str.lstrip, body(), itertools.repeat(blank)), bool)
        request.refuse_too_many(int(has_cells.sum()))
        notes: list[str] = []
        table = _read_regular(path, encoding, shape, places.values(), len(has_cells))
        if table is None:
            table, has_cells = _read_by_row(body(), shape, places.values(), request.source, notes)
    table = _without_blank_rows(table, has_cells)
    frame = pd.DataFrame(
        {name: pd.arrays.ArrowExtensionArray(table[str(place)]) for name, place in places.items()},
        np.flatnonzero(has_cells) + shape.rows_above + 1,
        copy=False,
    )
    return Cells(
        frame,
        request.source,
        shape.header,
        notes=notes,
        has_comma_numbers=shape.has_comma_numbers,
        record=record_column(shape.header, places),
    )


def _without_blank_rows(table: pa.Table, has_cells: np.ndarray) -> pa.Table:
    """Slices share the table's memory, which a filter would double."""
    runs = np.flatnonzero(np.diff(has_cells, prepend=False, append=False)).reshape(-1, 2)
    if not 0 < len(runs) <= _MOST_SLICES:
        return table.filter(has_cells) if table.num_columns else table
    return pa.concat_tables(table.slice(start, end - start) for start, end in runs)


def _rows(lines: Iterable[str], separator: str, escape: str | None = None) -> Any:
    if separator == " ":
        lines = (line.strip(" \n") + "\n" for line in lines)
    return csv.reader(
        lines, delimiter=separator, escapechar=escape, skipinitialspace=separator != "\t"
    )


def _shape(lines: list[str], request: Request) -> _Shape:
    sample = "".join(lines)
    if not sample.strip():
        raise InputError(f"{request.source} is empty.")
    if "\0" in lines[0]:
        raise UnicodeError
    shapes = [_shape_with(separator, lines, request) for separator in ",;\t|"]
    best = max(shapes, key=lambda shape: (shape.names_found, len(shape.header)))
    if best.names_found:
        return best
    spaced = _shape_with(" ", lines, request)  # tried last, since names and titles hold spaces too
    return spaced if spaced.names_found or len(best.header) == 1 else best


def _shape_with(separator: str, lines: list[str], request: Request) -> _Shape:
    escape = _R_ESCAPE if separator == " " else None
    reader, rows, ends = _rows(lines, separator, escape), [], []
    try:
        for row in itertools.islice(reader, HEADER_WITHIN):
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:  # a quote never closes: the separator is wrong, or the row is named later
        rows, ends = rows or [[]], ends or [1]
    place, found = find_header(rows, request.names)
    above = place + 1 + description_rows(rows[place], rows[place + 1 :])
    header, body = rows[place], [row for row in rows[above:] if any(row)]
    text = "".join(lines[ends[above - 1] :])
    has_commas = bool(re.search(r'"[-+]?\d*,\d' if separator == "," else r"\d,\d", text))
    padded = f'{separator} "' in text
    shape = _Shape(separator, header, above, ends[above - 1], found, has_commas, padded=padded)
    # An unquoted decimal comma also adds a cell to every row, so commas need R's quotes as proof.
    if _has_row_names(header, body) and (separator != "," or text.startswith('"')):
        return replace(shape, header=["", *header], escape=_R_ESCAPE)
    return replace(shape, escape=escape)


def _has_row_names(header: list[str], body: list[list[str]]) -> bool:
    """R's write.table starts each row with a name of its own, which the header leaves out."""
    widths = Counter(map(len, body))
    return (
        widths[len(header) + 1] > 0.9 * len(body)
        and len({row[0] for row in body}) == len(body)
        and sum(bool(row[-1].strip()) for row in body) > len(body) / 2
    )


def _read_regular(
    path: Path, encoding: str, shape: _Shape, places: Iterable[int], lines: int
) -> pa.Table | None:
    """None unless every line is one row as wide as the header."""
    if shape.separator == " " or shape.padded:
        return None
    wanted = [str(place) for place in sorted(set(places))] or ["0"]
    names = [str(place) for place in range(len(shape.header))]
    try:
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(
                use_threads=False,
                skip_rows=shape.lines_above,
                column_names=names,
                encoding=encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=shape.separator,
                escape_char=shape.escape or False,
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
            ),
        )
    except pa.ArrowInvalid:
        return None
    return table if len(table) == lines else None


def _read_by_row(
    lines: Iterable[str], shape: _Shape, places: Iterable[int], source: str, notes: list[str]
) -> tuple[pa.Table, np.ndarray]:
    """The wanted columns, and which rows hold anything."""
    wanted, has_cells, batches = sorted(set(places)), [], []
    schema = pa.schema([(str(place), pa.string()) for place in wanted])
    rows = _checked_rows(lines, shape, source, notes)
    while batch := list(itertools.islice(rows, _BATCH_ROWS)):
        has_cells += [bool("".join(row).strip()) for row in batch]
        columns = [[row[place] for row in batch] for place in wanted]
        batches.append(pa.record_batch(columns, schema=schema))
    return pa.Table.from_batches(batches, schema), np.array(has_cells, bool)


def _checked_rows(
    lines: Iterable[str], shape: _Shape, source: str, notes: list[str]
) -> Iterator[list[str]]:
    """Each row, at least as wide as the header."""
    own_lines: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            own_lines.append(line)
            yield line

    def stray_quote(number: int) -> InputError:
        return InputError(
            f'{source}, row {number}: a quote (") opens a value that runs on over the next rows. '
            "Remove the quote, or close it."
        )

    width, number, short = len(shape.header), shape.rows_above, []
    try:
        for row in _rows(remembered(), shape.separator, shape.escape):
            number += 1
            if len(own_lines) > 1 and _swallows_rows(own_lines, shape):
                raise stray_quote(number)
            own_lines.clear()
            if len(row) > width and "".join(row[width:]).strip():
                raise InputError(
                    f"{source}, row {number}: there are more values than column names. "
                    f"Put quotes around any value that contains {shape.separator!r}."
                )
            if len(row) < width and "".join(row).strip():
                short.append(number)
            yield row + [""] * (width - len(row))
    except csv.Error:  # the value has outgrown any real one
        raise stray_quote(number + 1) from None
    if short:
        notes.append(
            f"{source}: {len(short):,} rows have fewer values than column names, and their last "
            f"columns are read as empty; the first is row {short[0]}."
        )


def _swallows_rows(lines: Sequence[str], shape: _Shape) -> bool:
    """Whether the lines of one row are rows themselves, and not a comment with line breaks."""
    widths = [len(next(_rows([line], shape.separator))) for line in lines[1:] if line.strip()]
    full = widths.count(len(shape.header))
    # A real row has its separators once, wherever its lines break.
    separators = sum(line.count(shape.separator) for line in lines)
    return full >= max(1, len(widths) / 2) and separators >= 2 * (len(shape.header) - 1)
