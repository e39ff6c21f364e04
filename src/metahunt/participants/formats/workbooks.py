"""Excel and OpenDocument workbooks. Each cell keeps its own type."""

from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook, CellError

from metahunt.core.errors import InputError, listing, suggestion
from metahunt.participants.formats.cells import (
    HEADER_WITHIN,
    Cells,
    Request,
    description_rows,
    find_header,
)

_SAME_TABLE = 0.75  # a sheet with this share of the best sheet's columns may hold more of its rows


def read_workbook(path: Path, request: Request) -> Cells:
    with CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        if request.sheet is not None:
            if request.sheet not in names:
                raise InputError(
                    f"{request.source} has no sheet {request.sheet!r}. "
                    f"{suggestion(request.sheet, names)}"
                )
            names = [request.sheet]
        merged = path.suffix.lower() != ".ods"  # the library cannot list its merged cells
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=merged) for name in names}
    tops = {
        name: [list(map(str, row)) for row in sheet.to_python(False, nrows=HEADER_WITHIN)]
        for name, sheet in sheets.items()
    }
    tops = {name: top for name, top in tops.items() if top}
    if not tops:
        raise InputError(f"{request.source} is empty.")
    name, notes = _choose_sheet(tops, request)
    place = find_header(tops[name], request.names)[0]
    header = tops[name][place]
    above = place + 1 + description_rows(header, tops[name][place + 1 :])
    rows = _with_merged_cells(sheets[name], above)
    table = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1), dtype=object).iloc[above:]
    cells = request.cells(table[(table != "").any(axis=1)], list(map(_as_name, rows[place])))
    cells.notes += notes
    return cells


def _as_name(cell: object) -> object:
    """A column called 2020 is stored as the number 2020.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _choose_sheet(tops: dict[str, list[list[str]]], request: Request) -> tuple[str, list[str]]:
    headers = [top[find_header(top, request.names)[0]] for top in tops.values()]
    wanted = request.names or max((list(filter(None, row)) for row in headers), key=len)
    found = {name: find_header(top, wanted)[1] for name, top in tops.items()}
    best = max(found, key=lambda name: found[name])
    rivals = [name for name in found if found[name] >= _SAME_TABLE * found[best]]
    if len(rivals) > 1:
        raise InputError(
            f"{request.source} has data on the sheets {listing(rivals)}. Name one in data.sheet."
        )
    others = [name for name in found if name != best and found[name] > 1]
    note = (
        f"{request.source}: only the sheet {best!r} is read, though some of its columns are also "
        f"on {listing(others)}."
    )
    return best, [note] if others else []


def _shown_values(sheet: Any) -> list[list[Any]]:
    """An error such as #DIV/0! is its text, as in a CSV file, and not an empty cell."""
    return [
        [cell.value if isinstance(cell, CellError) else cell for cell in row]
        for row in sheet.to_python(False, preserve_errors=True)
    ]


def _with_merged_cells(sheet: Any, first_row: int) -> list[list[Any]]:
    """A merged cell stores its value once, but shows it for every row that it spans."""
    rows = _shown_values(sheet)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        if top >= first_row and left < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows
