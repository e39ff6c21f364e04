"""One column of a study's data, in which each cell is a number, a text or empty."""

import datetime
import decimal
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, listing
from metahunt.core.names import composed, folded
from metahunt.core.text import TEXT
from metahunt.participants.formats.cells import Cells
from metahunt.participants.numerals import (
    NO,
    NOT_A_NUMBER,
    SPREADSHEET_GAPS,
    YES,
    Notation,
    code_number,
    number_text,
    token,
)

_NO_WORDS = pd.CategoricalDtype(pd.Index([], dtype=TEXT))


@dataclass(frozen=True)
class Origin:
    """Where each cell came from, for messages."""

    files: list[str]
    file: Array  # each row's position in `files`
    row: Array  # its number in that file

    @classmethod
    def of(cls, cells: Cells) -> Self:
        rows = cells.frame.index.to_numpy()
        return cls([cells.source], np.broadcast_to(0, len(rows)), rows)

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        """Of one file each."""
        file = np.repeat(np.arange(len(parts)), [len(part.row) for part in parts])
        return cls([p.files[0] for p in parts], file, np.concatenate([p.row for p in parts]))

    def take(self, rows: Array) -> Self:
        return replace(self, file=self.file[rows], row=self.row[rows])

    def __str__(self) -> str:
        more = f" and {len(self.files) - 1} more files" if len(self.files) > 1 else ""
        return self.files[0] + more


@dataclass(frozen=True)
class Column:
    """Text is held once for each distinct value, so work on it does not grow with the rows."""

    name: str
    origin: Origin
    numbers: Array  # NaN where the cell is text or empty
    text: pd.Categorical  # missing where the cell is a number or empty
    labels: dict[str, str] = field(default_factory=dict)  # value labels, by their code's token
    doubts: dict[str, str] = field(default_factory=dict)  # texts that could be numbers, and how
    decimal: str | None = None
    is_category: bool = False  # the file stores it as one
    is_single: bool = False  # the file stores it in single precision
    holds_names: bool = False  # all cells are text: site 2.10 is not site 2.1

    @classmethod
    def of(
        cls,
        cells: Cells,
        name: str,
        notation: Notation | None = None,
        as_names: bool = False,
        origin: Origin | None = None,
    ) -> Column:
        """Stored numbers stay as they are. Text that spells a number is read as one."""
        values = cells.frame[name]
        is_category = isinstance(values.dtype, pd.CategoricalDtype)
        values = values.astype(object) if is_category else values
        numbers, texts = _stored(values, as_names)
        column = cls(
            name,
            origin or Origin.of(cells),
            numbers,
            _no_text(len(values)),
            {
                token(code): composed(str(label)).strip()
                for code, label in cells.labels.get(name, {}).items()
            },
            is_category=is_category,
            is_single=str(values.dtype).lower() in ("float32", "float[pyarrow]"),
            holds_names=as_names,
        )
        return column if texts is None else column._with_texts(texts, notation or Notation())

    @classmethod
    def filled(cls, name: str, origin: Origin, text: str | None = None) -> Column:
        """A column that its file lacks: empty, or one name throughout."""
        size = len(origin.row)
        cells = _no_text(size) if text is None else _categorical(np.zeros(size, int), [text])
        return cls(name, origin, np.full(size, np.nan), cells, holds_names=text is not None)

    @classmethod
    def stack(cls, parts: Sequence[Column], origin: Origin) -> Column:
        starts = np.cumsum([0, *(len(part.words) for part in parts)])
        codes = [
            np.where(part.text.codes < 0, -1, part.text.codes.astype(int) + start)
            for part, start in zip(parts, starts, strict=False)
        ]
        return cls(
            parts[0].name,
            origin,
            np.concatenate([part.numbers for part in parts]),
            _categorical(np.concatenate(codes), [word for part in parts for word in part.words]),
            {code: label for part in parts for code, label in part.labels.items()},
            {text: doubt for part in parts for text, doubt in part.doubts.items()},
            next((part.decimal for part in parts if part.decimal), None),
            any(part.is_category for part in parts),
            any(part.is_single for part in parts),
            any(part.holds_names for part in parts),
        )

    def _with_texts(self, texts: pd.Series, notation: Notation) -> Column:
        column, is_stored = replace(self, decimal=notation.decimal), ~np.isnan(self.numbers)
        if not self.holds_names and (plain := notation.read_plain(texts)):
            numbers, gaps = plain
            numbers = np.where(is_stored, self.numbers, numbers) if is_stored.any() else numbers
            if not gaps.any():
                return replace(column, numbers=numbers)
            codes = np.full(len(texts), -1, np.int8)
            codes[gaps], words = texts[gaps].replace("", None).factorize()
            return replace(column, numbers=numbers, text=_categorical(codes, words))
        codes, distinct = texts.factorize()
        words = pd.Series(distinct).str.replace("\0", "").str.strip()
        words = words.mask(words.str.lower().isin(SPREADSHEET_GAPS), "")
        if not self.holds_names:
            parsed, mark, doubts = notation.read(words)
            numbers = np.where(is_stored, self.numbers, np.append(parsed, np.nan)[codes])
            column = replace(column, numbers=numbers, decimal=mark, doubts=doubts)
            words = words.where(np.isnan(parsed))
        return replace(column, text=_categorical(codes, words.mask(words == "")))

    @property
    def words(self) -> list[str]:
        """The distinct texts."""
        return list(self.text.categories)

    @property
    def is_empty(self) -> Array:
        return np.isnan(self.numbers) & (self.text.codes < 0)

    def by_word(self, values: Iterable[Any], elsewhere: Any) -> Array:
        """Spreads one value for each of `words` over the cells."""
        return np.array([*values, elsewhere])[self.text.codes]

    def place(self, rows: Array | None = None) -> str:
        """The file and column, and the first of `rows`."""
        if rows is None:
            return f"{self.origin}, column {self.name!r}"
        first = int(np.argmax(rows))
        file = self.origin.files[self.origin.file[first]]
        return f"{file}, column {self.name!r}, row {self.origin.row[first]}"

    def first(self, rows: Array) -> str:
        """The value in the first of `rows`."""
        return str(self.take(np.array([np.argmax(rows)])).spelled().iloc[0])

    def refuse_doubts(self) -> None:
        for text, doubt in self.doubts.items():
            if text in self.text.categories:
                raise InputError(f"{self.place(self.text == text)}: {text!r} {doubt}.")

    def distinct(self) -> tuple[Array, list[str]]:
        """Each cell's position among the distinct values, or -1 if empty, and their spellings."""
        codes, numbers = pd.factorize(self.numbers)
        codes = np.where(self.text.codes < 0, codes, self.text.codes.astype(int) + len(numbers))
        return codes, [*map(number_text, numbers), *self.words]

    def spelled(self) -> pd.Series:
        return spread(*self.distinct())

    def values_present(self) -> str:
        """The commonest values with their labels, for a message."""
        codes, values = self.distinct()
        order = np.argsort(-np.bincount(codes[codes >= 0], minlength=len(values)), kind="stable")
        shown = sorted(self.described(values[place]) for place in order[:12])
        return listing([*shown, *order[12:]], 12) or "no values"

    def described(self, value: str) -> str:
        label = self.labels.get(token(value), value)
        return value if token(label) == token(value) else f"{value} = {label}"

    def matches(self, codes: Iterable[object]) -> Array:
        """The cells that hold one of `codes`, or whose value label is one."""
        found = np.zeros(len(self.numbers), bool)
        for code in codes:
            spellings = (YES if code else NO) if isinstance(code, bool) else {str(code)}
            keys = {token(spelling) for spelling in spellings}
            labelled = {own for own, label in self.labels.items() if token(label) in keys}
            # A code is itself first, where labels are numbers too; a label says what is a yes.
            attempts = [labelled, spellings] if isinstance(code, bool) else [spellings, labelled]
            for attempt in attempts:
                if (own := self._holding(attempt)).any():
                    found |= own
                    break
        return found

    def _holding(self, codes: set[str]) -> Array:
        if not codes:
            return np.zeros(len(self.numbers), bool)
        exact = {folded(code) for code in codes}
        same = [folded(word) in exact for word in self.words]
        if not any(same):
            keys = {token(code) for code in codes}
            same = [token(word) in keys for word in self.words]
        found = self.by_word(same, False)
        for code in codes:
            number = code_number(code.replace(",", ".") if self.decimal == "," else code)
            if number is not None:
                found |= self._equals(number)
        return found

    def _equals(self, number: float) -> Array:
        if number.is_integer() and not self.is_single:
            return np.asarray(self.numbers == number)
        # 99.9 may have passed through single precision, or a portable file's base 30.
        with np.errstate(over="ignore"):
            single = np.float32(number)
        close = np.abs(self.numbers - number) <= 1e-13 * abs(number)
        return np.asarray(
            close | (self.numbers == float(single)) | (self.numbers == float(str(single)))
        )

    def gaps(self) -> Array:
        """The cells that spell a missing number, such as NA."""
        return self.by_word((folded(word) in NOT_A_NUMBER for word in self.words), False)

    def take(self, rows: Array) -> Column:
        text = _categorical(self.text.codes[rows], self.words)
        return replace(self, origin=self.origin.take(rows), numbers=self.numbers[rows], text=text)

    def with_value(self, rows: Array, value: object) -> Column:
        """With `value` in `rows`. None empties them."""
        if not rows.any():
            return self
        number = None if value is None or self.holds_names else code_number(value)
        word = None if value is None or number is not None else str(value)
        codes = np.where(rows, len(self.words), self.text.codes.astype(int))
        numbers = np.where(rows, np.nan if number is None else number, self.numbers)
        return replace(self, numbers=numbers, text=_categorical(codes, [*self.words, word]))

    def with_numbers(self, rows: Array, numbers: Array) -> Column:
        emptied = self.with_value(rows, None)
        return replace(emptied, numbers=np.where(rows, numbers, self.numbers))

    def in_codes_of(self, codebook: Mapping[str, str]) -> Column:
        """Coded as another file is, whose `codebook` gives each code's label.

        A value that is one of these labels, or has one, becomes that label's code.
        """
        code_of = {token(label): code for code, label in codebook.items()}
        if self.labels == codebook or not (self.labels or self.words):
            return replace(self, labels=dict(codebook))
        column, labels = self, dict(codebook)
        codes, values = self.distinct()
        for place, value in enumerate(values):
            key = token(value)
            label = self.labels.get(key)
            if label is None and (key in codebook or code_number(value) is not None):
                continue
            if label is not None and token(label) == token(codebook.get(key, "")):
                continue
            if (code := code_of.get(token(label or value), key)) != key:
                spelled = codebook[code] if token(codebook[code]) == code else code
                column = column.with_value(codes == place, spelled)
            elif label is not None and token(labels.get(key, key)) not in (key, token(label)):
                raise InputError(
                    f"{self.place(codes == place)}: the code {value} means {label!r}, but "
                    f"{codebook[key]!r} in another file. Give it one meaning and one label."
                )
            elif label is not None:
                labels[key] = label
        return replace(column, labels=labels)


def spread(codes: Array, values: Sequence[str | None]) -> pd.Series:
    """The text of each cell, from its position among `values`."""
    return pd.Series(pd.array(values, dtype=TEXT).take(codes, allow_fill=True))


def _no_text(size: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.full(size, -1, np.int8), dtype=_NO_WORDS, validate=False)


def _categorical(codes: Array, words: Any) -> pd.Categorical:
    """`words` may repeat, be missing, or go unused; the result's categories do none of these."""
    used = np.zeros(len(words) + 1, bool)
    used[codes] = True
    merged, distinct = pd.Series(words, dtype=TEXT).where(used[:-1]).factorize()
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], distinct, validate=False)


def _stored(values: pd.Series, as_names: bool) -> tuple[Array, pd.Series | None]:
    """The finite numbers that a column stores, and its other cells as text."""
    if values.dtype != object and pd.api.types.is_string_dtype(values.dtype):
        return np.broadcast_to(np.nan, len(values)), values.astype(TEXT)
    is_number = pd.api.types.is_any_real_numeric_dtype(values)
    if is_number and not as_names and getattr(values.dtype, "itemsize", 8) != 4:
        numbers = values.to_numpy(float, na_value=np.nan)
        if not np.isinf(numbers).any():
            return numbers, None
    if is_number and not as_names:
        # By way of its shortest spelling, single precision's 27.700001 is 27.7 again.
        spelled = pa.array(values).cast(pa.string())
        numbers = spelled.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if not np.isinf(numbers).any():
            return numbers, None
    codes, distinct = values.factorize()
    kept = [_stored_cell(cell, as_names) for cell in distinct]
    numbers = np.array([*(c if isinstance(c, float) else np.nan for c in kept), np.nan])
    return numbers[codes], spread(codes, [c if isinstance(c, str) else None for c in kept])


def _stored_cell(cell: Any, as_names: bool) -> float | str:
    if isinstance(cell, datetime.datetime):
        is_day = cell.tzinfo is None and cell.time() == datetime.time()
        return (cell.date() if is_day else cell).isoformat()
    if isinstance(cell, datetime.timedelta):
        cell = cell / datetime.timedelta(days=1)
    if isinstance(cell, bool | np.bool_):
        return str(cell)
    if isinstance(cell, int | np.integer):
        return str(cell) if as_names else float(cell)
    if isinstance(cell, float | np.floating | decimal.Decimal) and np.isfinite(float(cell)):
        return number_text(float(str(cell))) if as_names else float(str(cell))
    return cell.decode() if isinstance(cell, bytes) else str(cell)
