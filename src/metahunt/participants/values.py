"""From a column's cells to numbers, levels and arms."""

import re

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, listing
from metahunt.core.names import composed, folded
from metahunt.core.text import TEXT
from metahunt.participants.column import Column, spread
from metahunt.participants.numerals import NO, NOT_A_NUMBER, YES, Notation, token
from metahunt.study.sections import Hypothesis

MAX_LEVELS = 100
CONTROL_WORDS = {"control", "placebo", "untreated", "usual care", "no", "none"}
_WITH_UNIT = r"[$€£]\s?-?[\d.,]+|-?[\d.,]+(\s?[%$€£]|\s[^\W\d]+)"  # 12%, $5 or 43 years
_MOST_STEPS = 10  # a few such values, as doses, are as likely to be meant as levels
_TIME = r"([ T]\d\d?:\d\d.*)?"
_ISO_DATE = rf"\d{{4}}-\d\d-\d\d{_TIME}"
_CLEAR_DATE = rf"(\d{{4}}/\d\d?/\d\d?|\d\d?[ -]?[A-Za-z]{{3}}[ -]?\d{{4}}){_TIME}"
# The order of day and month, or the century, is not known.
_OTHER_DATE = rf"(\d{{1,4}}[/.-]\d\d?[/.-]\d{{2,4}}|\d\d?[ -][A-Za-z]{{3}}[ -]\d\d){_TIME}"


def _read_words(column: Column) -> tuple[Array, Array]:
    """For each of the column's words: the number that it stands for, and whether it is unread."""
    words = pd.Series(column.words, dtype=TEXT)
    keys = words.str.lower()
    is_gap = keys.isin(NOT_A_NUMBER).to_numpy()
    numbers = np.full(len(words), np.nan)
    is_answer = keys.isin(YES | NO).to_numpy()
    is_iso, is_clear = words.str.fullmatch(_ISO_DATE), words.str.fullmatch(_CLEAR_DATE)
    if is_answer.any() and np.isin(column.numbers[~np.isnan(column.numbers)], [0, 1]).all():
        numbers = np.where(is_answer, keys.isin(YES), np.nan)
    elif (is_iso | is_clear).any() and np.isnan(column.numbers).all():
        form = "mixed" if is_clear.any() else "ISO8601"  # which is far quicker
        dates = pd.to_datetime(
            words.where(is_iso | is_clear), format=form, errors="coerce", utc=True
        )
        numbers = ((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy()
    return numbers, np.isnan(numbers) & ~is_gap


def numbers_of(column: Column, remedy: str = "") -> Array:
    """Yes and no are 1 and 0, and a date is its days since 1970."""
    if not column.words:
        return np.array(column.numbers) if column.numbers.strides == (0,) else column.numbers
    column.refuse_doubts()
    numbers, unread = _read_words(column)
    if unread.any():
        bad = column.by_word(unread, False)
        value = column.first(bad)
        fault = "is not a number. Correct it"
        if re.fullmatch(_OTHER_DATE, value):
            fault = "looks like a date. Write dates as 2024-01-31"
        elif YES & set(map(folded, column.words)) and not np.isnan(numbers).all():
            fault = "is neither yes nor no. Correct it"
        raise InputError(
            f"{column.place(bad)}: {value!r} {fault}{remedy}, give it a number under "
            f"columns.{column.name}.groups, or declare it in data.missing."
        )
    return np.where(np.isnan(column.numbers), column.by_word(numbers, np.nan), column.numbers)


def as_numbers(texts: pd.Series, place: str, decimal: str | None = None) -> pd.Series:
    """A column of `read_cells` as numbers. `place` names it in errors."""
    numbers, _, doubts = Notation(decimal).read(texts.astype(TEXT))
    bad = np.isnan(numbers) & ~texts.str.lower().isin(["", *NOT_A_NUMBER])
    if bad.any():
        value = texts[bad].iloc[0]
        fault = doubts.get(value, "is not a number. Correct it")
        raise InputError(f"{place}, row {bad.idxmax()}: {value!r} {fault}.")
    return pd.Series(numbers, texts.index)


def is_numeric(column: Column) -> bool:
    """Whether the column is meant as numbers. Any other text in it is then a mistake."""
    if column.doubts.keys() & set(column.words):
        return True
    numbers, unread = _read_words(column)
    words = [word for word, is_unread in zip(column.words, unread, strict=True) if is_unread]
    is_answer = np.isin(numbers, [0, 1])
    if not words:
        return bool(is_answer.any()) or not column.is_category
    if column.is_category or is_answer.any():
        return False
    forms = [_OTHER_DATE, _WITH_UNIT] if len(words) > _MOST_STEPS else [_OTHER_DATE]
    if any(all(re.fullmatch(form, word) for word in words) for form in forms):
        return True
    read = np.where(np.isnan(column.numbers), column.by_word(numbers, np.nan), column.numbers)
    read = read[~np.isnan(read)]
    # However often "refused" was answered, it does not turn many numbers into levels.
    return len(read) >= column.by_word(unread, False).sum() or len(pd.unique(read)) > len(words)


def levels_of(column: Column) -> tuple[pd.Series, dict[str, str]]:
    """Each cell's level, and each level's label: its value label, or its first spelling."""
    codes, values = column.distinct()
    levels = [token(value) for value in values]
    if len(set(levels)) > MAX_LEVELS:
        raise InputError(
            f"{column.place()} has {len(set(levels)):,} levels, such as {listing(values[:3])}; "
            f"the limit is {MAX_LEVELS}. Group them under columns, or leave the covariate out."
        )
    labels: dict[str, str] = {}
    for level, value in zip(levels, values, strict=True):
        labels.setdefault(level, column.labels.get(level, composed(value)))
    return spread(codes, levels), labels


def arms_present(column: Column) -> dict[str, str]:
    """Each arm's token, and its value label or spelling."""
    values = {token(value): value for value in reversed(column.distinct()[1])}
    return {
        arm: column.labels.get(arm, values[arm]) for arm in sorted(values.keys() - NOT_A_NUMBER)
    }


def default_arms(column: Column) -> tuple[list[str], list[str]] | None:
    """The treated and the control codes, if the values or their labels say which is which."""
    arms = arms_present(column)
    labels = {arm: token(label) for arm, label in arms.items()}
    for meanings in (labels, {arm: arm for arm in arms}):
        treated = [arm for arm in arms if meanings[arm] in YES]
        if set(meanings.values()) <= YES | NO and not CONTROL_WORDS & {labels[t] for t in treated}:
            return treated, [arm for arm in arms if arm not in treated]
    return None


def arms_of(column: Column, hypothesis: Hypothesis, key: str) -> Array:
    """1 for treated, 0 for control, and missing for anyone outside the contrast."""
    named = hypothesis.treated, hypothesis.control
    codes = named if any(named) else default_arms(column)
    treated, control = map(column.matches, codes or named)
    if (both := treated & control).any():
        raise InputError(f"{key}: {column.first(both)!r} is both treated and control.")
    if codes is None or (any(named) and not all(named)):
        rest = ~(treated | control | column.is_empty | column.gaps())
        if codes is None or len(arms_present(column.take(rest))) > 1:
            arms = listing(column.described(arm) for arm in arms_present(column))
            raise InputError(
                f"{column.place()} has the arms {arms}. Say which to compare, with treated: and "
                f"control: under {key}."
            )
        treated, control = (treated, rest) if hypothesis.treated else (rest, control)
    return np.where(treated | control, treated, np.nan)
