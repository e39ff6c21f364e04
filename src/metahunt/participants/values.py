"""From text cells to numbers, categories and arms."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.errors import InputError, listing
from metahunt.core.names import folded

# These mean "missing" among numbers or arms. In a site name or category they are text.
NOT_A_NUMBER = {"", "na", "n/a", "nan", "null", "none", ".", "-", "#n/a", "<na>"}
_YES, _NO = {"1", "yes", "y", "true"}, {"0", "no", "n", "false"}
_GROUP_MARK = "[ \u00a0\u202f']"  # between thousands, and never a decimal mark
MAX_LEVELS = 100


def token(value: Any) -> str:
    """The form in which codes are compared: 1, 1.0 and "01" agree, and so do "F" and "f"."""
    text = folded(value)
    try:
        number = float(text.replace(",", ".") if text.endswith((",0", ",00")) else text)
    except ValueError:
        return text
    return str(int(number)) if number.is_integer() else text


def tokens(cells: pd.Series) -> pd.Series:
    return cells.map({cell: token(cell) for cell in cells.unique()}).astype(str)


def token_set(values: Any) -> set[str]:
    """Snakemake's YAML reader turns a bare yes into true, so true stands for every yes."""
    found = set()
    for value in values if isinstance(values, list) else [values]:
        found |= (_YES if value else _NO) if isinstance(value, bool) else {token(value)}
    return found


def parse_numbers(cells: pd.Series, place: str, decimal: str | None) -> tuple[pd.Series, pd.Series]:
    """The numbers, and which cells are neither a number nor missing. Yes and no are 1 and 0."""
    text = cells.str.replace("−", "-").str.casefold()
    text = text.mask(text.isin(NOT_A_NUMBER))
    spaced = text.str.fullmatch(rf"[-+]?\d{{1,3}}({_GROUP_MARK}\d{{3}})+([.,]\d*)?", na=False)
    if spaced.any():
        text = text.mask(spaced, text.str.replace(_GROUP_MARK, "", regex=True))
    if set(text.dropna().unique()) <= _YES | _NO:
        return text.isin(_YES).astype(float).mask(text.isna()), text.isna() & False
    with_comma = text[text.str.fullmatch(r"[-+]?[\d.]*,[\d,.]+(e[-+]?\d+)?", na=False)]
    if decimal is None and len(with_comma):
        could_be_thousands = with_comma.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
        if could_be_thousands.all() or text.str.contains(".", regex=False, na=False).any():
            raise InputError(
                f"{place}, row {with_comma.index[0]}: {with_comma.iloc[0]!r} could have a decimal "
                "comma or a thousands separator. Set data.decimal to ',' or '.'."
            )
        decimal = ","
    if decimal:
        grouping = "." if decimal == "," else ","
        grouped = text.str.fullmatch(
            rf"[-+]?\d{{1,3}}(\{grouping}\d{{3}})+(\{decimal}\d*)?", na=False
        )
        text = text.mask(grouped, text.str.replace(grouping, "")).str.replace(decimal, ".")
    valid = text.str.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", na=False)
    numbers = text.where(valid).astype(float)
    return numbers, text.notna() & ~np.isfinite(numbers)


def as_numbers(cells: pd.Series, place: str, decimal: str | None, remedy: str = "") -> pd.Series:
    numbers, bad = parse_numbers(cells, place, decimal)
    if bad.any():
        raise InputError(
            f"{place}, row {bad.idxmax()}: {cells[bad].iloc[0]!r} is not a number. Correct it"
            f"{remedy}, or declare it in data.missing."
        )
    return numbers


def is_numeric(cells: pd.Series, place: str, decimal: str | None) -> bool:
    """Whether most values are numbers. The rest are then mistakes, not levels."""
    numbers, bad = parse_numbers(cells, place, decimal)
    return bool(numbers.notna().sum() >= bad.sum())


def as_levels(cells: pd.Series, place: str) -> pd.Series:
    levels = tokens(cells).mask(cells == "")
    if levels.nunique() > MAX_LEVELS:
        raise InputError(
            f"{place} has {levels.nunique():,} levels, such as "
            f"{listing(levels.dropna().unique()[:3])}; the limit is {MAX_LEVELS}. Group them under "
            "columns, or leave the covariate out."
        )
    return levels


def default_arms(found: Iterable[str]) -> bool:
    return set(found) - NOT_A_NUMBER <= _YES | _NO


def as_arms(cells: pd.Series, hypothesis: dict[str, Any], place: str, key: str) -> pd.Series:
    """1 for treated, 0 for control, and missing for anyone outside the contrast."""
    codes = tokens(cells)
    treated = token_set(hypothesis.get("treated", []))
    control = token_set(hypothesis.get("control", []))
    found = sorted(set(codes.unique()) - (NOT_A_NUMBER - treated - control - {"none"}))
    if treated & control:
        raise InputError(f"{key}: {listing(treated & control)} is both treated and control.")
    if not treated and not control and default_arms(found):
        treated, control = _YES, _NO
    elif not treated or not control:
        rest = set(found) - treated - control
        if len(rest) > 1 or not (treated or control):
            raise InputError(
                f"{place} has the arms {listing(found)}. Say which to compare, with treated: and "
                f"control: under {key}."
            )
        treated, control = treated or rest, control or rest
    return codes.isin(treated).astype(float).where(codes.isin(treated | control))
