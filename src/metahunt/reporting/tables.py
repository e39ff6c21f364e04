"""Tables as CSV, Markdown, LaTeX and plain text. In each, users' text stays text."""

import re
from typing import Any

import pandas as pd
from tabulate import tabulate

from metahunt.core.files import PathLike, atomic_path, write_text

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "−": "$-$", "∞": r"$\infty$", "±": r"$\pm$"}
    | {"δ": r"$\delta$", "Δ": r"$\Delta$", "α": r"$\alpha$", "≤": r"$\le$", "≥": r"$\ge$"}
)


def cell_text(value: Any) -> str:
    """A value as people read it: three decimals, or three significant digits if very small."""
    if isinstance(value, float):
        if pd.isna(value):
            return "–"
        if abs(value) == float("inf"):
            return "∞" if value > 0 else "−∞"
        return f"{value:.3f}" if value == 0 or 1e-4 <= abs(value) < 1e7 else f"{value:.3g}"
    return "–" if value is None or value is pd.NA else " ".join(str(value).split())


def text_cells(frame: pd.DataFrame) -> list[list[str]]:
    """The header, then each row, as text."""
    rows = [frame.columns, *frame.astype(object).itertuples(index=False)]
    return [[cell_text(value) for value in row] for row in rows]


def numeric_columns(frame: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]


def write_csv(path: PathLike, frame: pd.DataFrame) -> None:
    """Write full precision. Text that a spreadsheet would run as a formula gets a leading '."""

    def inert(value: Any) -> Any:
        risky = isinstance(value, str) and re.match(r"[=@\t\r]|[+-](?![\d.]*$)", value)
        return f"'{value}" if risky else value

    frame = frame.copy()
    for column, numeric in zip(frame.columns, numeric_columns(frame), strict=True):
        if not numeric:
            frame[column] = frame[column].map(inert)
    with atomic_path(path) as scratch:
        frame.rename(columns=inert).to_csv(scratch, index=False)


def as_text(frame: pd.DataFrame) -> str:
    return _tabulate(text_cells(frame), frame, "simple")


def as_markdown(frame: pd.DataFrame, caption: str = "") -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    table = _tabulate([[escape(cell) for cell in row] for row in text_cells(frame)], frame, "pipe")
    return f"{escape(cell_text(caption))}\n\n{table}\n".lstrip()


def as_latex(frame: pd.DataFrame, caption: str = "") -> str:
    """A table that needs no package."""
    header, *rows = [
        " & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in text_cells(frame)
    ]
    alignment = "".join("r" if numeric else "l" for numeric in numeric_columns(frame))
    lines = [r"\begin{table}", r"\centering"]
    lines += [rf"\caption{{{cell_text(caption).translate(_LATEX)}}}"] if caption else []
    lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", r"\end{table}", ""])


def write_table(stem: PathLike, frame: pd.DataFrame, caption: str = "") -> None:
    """Write `stem` with each of the suffixes .csv, .md and .tex."""
    write_csv(f"{stem}.csv", frame)
    write_text(f"{stem}.md", as_markdown(frame, caption))
    write_text(f"{stem}.tex", as_latex(frame, caption))


def _tabulate(cells: list[list[str]], frame: pd.DataFrame, style: str) -> str:
    alignment = ["right" if numeric else "left" for numeric in numeric_columns(frame)]
    return tabulate(
        cells[1:],
        cells[0],
        tablefmt=style,
        colalign=alignment if len(frame) else None,
        disable_numparse=True,
    )
