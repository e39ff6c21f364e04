"""Numbers that were written as text, and the one form in which codes are compared."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metahunt.core.arrays import Array
from metahunt.core.names import folded

# These mean "missing" among numbers or arms. In a site name or category they are text.
NOT_A_NUMBER = {"na", "n/a", "nan", "null", ".", "-", "<na>", "nat"}
# A spreadsheet shows these in a cell that has no value.
SPREADSHEET_GAPS = {"#n/a", "#null!"}
YES, NO = {"1", "yes", "y", "true", "checked"}, {"0", "no", "n", "false", "unchecked"}

_PLAIN = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_WITH_COMMA = r"[-+]?[\d.]*,[\d,.]+([eE][-+]?\d+)?"
_ONE_COMMA = r"[-+]?\d*,\d+([eE][-+]?\d+)?"
_CHOICES = r"[1-9]\d?(,[1-9]\d?)+"  # what a survey stores when several boxes are ticked
_MANY_WHOLE_PARTS = 3  # fewer can lie above all decimals by chance
_GROUP_MARK = "[ \u00a0\u202f'’]"  # between thousands, and never a decimal mark


def _grouped(mark: str, decimal: str) -> str:
    return rf"[-+]?[1-9]\d{{0,2}}({mark}\d{{3}})+({decimal}\d*)?"


_COMMA_THOUSANDS, _POINT_THOUSANDS = _grouped(",", r"\."), _grouped(r"\.", ",")


def number_text(number: float) -> str:
    """The shortest spelling, so that site 7 is "7" in every format."""
    return str(int(number)) if float(number).is_integer() else repr(float(number))


def counted(count: int | np.integer, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def code_number(code: object) -> float | None:
    """The number that a code spells, if it spells one."""
    text = folded(code).replace("−", "-")
    return float(text) if re.fullmatch(_PLAIN, text, re.ASCII) else None


def token(code: object) -> str:
    """The form in which codes are compared: 1, 1.0 and "01" agree, and so do "F" and "f"."""
    number = code_number(code)
    return folded(code) if number is None else number_text(number)


def shows_decimal_commas(texts: pd.Series) -> bool:
    """Whether a comma among these texts can only be a decimal mark."""
    single = texts[texts.str.fullmatch(_ONE_COMMA, na=False)]
    return _choices(single[~single.str.fullmatch(_COMMA_THOUSANDS)]) is None


def _choices(with_comma: pd.Series) -> set[str] | None:
    """The choices that these texts list, or None if one of them cannot be such a list."""
    if not with_comma.str.fullmatch(_CHOICES).all():
        return None
    lists = [text.split(",") for text in with_comma]
    if any(len(set(parts)) < len(parts) for parts in lists):
        return None
    # In measurements such as 27,5 and 31,2, what precedes the comma never follows one.
    before, after = {int(parts[0]) for parts in lists}, {int(parts[-1]) for parts in lists}
    if len(before) >= _MANY_WHOLE_PARTS and min(before) > max(after):
        return None
    return {part for parts in lists for part in parts}


@dataclass(frozen=True)
class Notation:
    """How a file writes its numbers."""

    decimal: str | None = None  # as the study declares it
    commas_elsewhere: bool = False  # some column of the file plainly has decimal commas

    def read_plain(self, texts: pd.Series) -> tuple[Array, Array] | None:
        """Quickly: the numbers, and where other text stands. None if that text needs a look."""
        cells = pa.array(texts)
        usual = pa.array(["", *NOT_A_NUMBER, *map(str.upper, NOT_A_NUMBER), "NaN"], cells.type)
        gaps = pc.is_in(cells, usual)
        cells = pc.if_else(gaps, None, cells) if pc.any(gaps).as_py() else cells
        if self.decimal == "," or self.commas_elsewhere:
            if pc.any(pc.match_substring(cells, ".")).as_py():
                return None
            if self.decimal == ",":
                cells = pc.replace_substring(cells, ",", ".")
        try:
            cells[:100].cast(pa.float64())  # a cast that fails is slow, so try a few first
            numbers = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        if not pc.all(pc.is_finite(numbers), min_count=0).as_py():
            return None
        return numbers.to_numpy(zero_copy_only=False), gaps.to_numpy(zero_copy_only=False)

    def read(self, texts: pd.Series) -> tuple[Array, str | None, dict[str, str]]:
        """The number that each distinct text spells, the decimal mark, and the doubts about it.

        These say what each unclear text could mean. Such texts are left unread.
        """
        plain = texts.str.replace("−", "-")
        spaced = plain.str.fullmatch(_grouped(_GROUP_MARK, "[.,]"))
        plain = plain.mask(spaced, plain[spaced].str.replace(_GROUP_MARK, "", regex=True))
        decimal, unclear, meanings = self._decimal_mark(plain)
        if decimal:
            grouped = plain.str.fullmatch(_POINT_THOUSANDS if decimal == "," else _COMMA_THOUSANDS)
            mark = "." if decimal == "," else ","
            plain = plain.mask(grouped, plain[grouped].str.replace(mark, ""))
            plain = plain.str.replace(decimal, ".")
        readable = pa.array(plain.where(plain.str.fullmatch(_PLAIN) & ~unclear))
        numbers = readable.cast(pa.float64()).to_numpy(zero_copy_only=False)
        doubts = dict.fromkeys(texts[unclear], meanings)
        return np.where(np.isfinite(numbers), numbers, np.nan), decimal, doubts

    def _decimal_mark(self, texts: pd.Series) -> tuple[str | None, pd.Series, str]:
        """The mark, the texts that it leaves unclear, and why."""
        commas = texts.str.fullmatch(_WITH_COMMA)
        points = texts.str.contains(".", regex=False) & texts.str.fullmatch(_PLAIN)
        thousands = points & texts.str.fullmatch(_POINT_THOUSANDS) if points.any() else points
        nothing, declare = commas & False, "Set data.decimal to ',' or '.'"
        if self.decimal == "," and (points & ~thousands).any() and not commas.any():
            return ",", thousands, "has a point, like others here, but data.decimal is ','"
        if self.decimal:
            return self.decimal, nothing, ""
        if not commas.any():
            unclear = thousands if self.commas_elsewhere and thousands.equals(points) else nothing
            return None, unclear, f"could have a decimal point or a thousands separator. {declare}"
        choices = _choices(texts[commas])
        # Where decimal commas are in use, a list is likely only if each choice also stands alone.
        if choices and (not self.commas_elsewhere or choices <= set(texts)):
            remedy = "Set data.decimal to ',', or list the column under categorical"
            return None, commas, f"could be a number or a list of choices. {remedy}"
        if points.any() or texts[commas].str.fullmatch(_COMMA_THOUSANDS).all():
            return None, commas, f"could have a decimal comma or a thousands separator. {declare}"
        return ",", nothing, ""
