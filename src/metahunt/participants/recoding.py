"""A study's `columns` rules, and the check that each code in a study file matches something."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, listing
from metahunt.participants.column import Column
from metahunt.participants.numerals import (
    NOT_A_NUMBER,
    SPREADSHEET_GAPS,
    code_number,
    counted,
    token,
)
from metahunt.participants.stacking import Codebook, Stack
from metahunt.participants.values import numbers_of
from metahunt.study import sections
from metahunt.study.settings import DataSettings


@dataclass
class Recoder:
    """In the whole study every code must match. One site, or a target, may lack some."""

    study: DataSettings
    is_whole: bool
    in_targets: Callable[[str], Column | None]  # a column of the targets' file, if it has it
    known: Codebook = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _missing_found: set[object] = field(default_factory=set)

    def recoded(self, stack: Stack, name: str) -> Column:
        """The column `name`, with a cell for each row of `stack`."""
        rule, key = self.study.columns.get(name, sections.Column()), f"columns.{name}"
        source, is_site = rule.source or name, name == self.study.site
        column = stack.column(source, as_names=is_site)
        coded = self._for_matching(stack, source) if source != name and not is_site else column
        applies, column = self._chosen_rows(stack, rule, key, column)
        # `where` limits the steps that change values or, without these, those that blank them.
        checked = True if _changes_values(rule) else applies
        column = column.with_value(self._missing(coded, rule, key) & checked, None)
        for code in [] if is_site else self.study.data.missing:  # site 99 is a site
            if (found := column.matches([code])).any():
                self._missing_found.add(code)
                column = column.with_value(found, None)
        if rule.range is not None:
            column = self._within(column, rule.range, checked, name)
        if rule.groups is not None:
            column = self._grouped(column, coded, rule, key, applies)
        if rule.multiply is not None or rule.add is not None:
            numbers = numbers_of(column.with_value(~applies, None))
            numbers = numbers * (1 if rule.multiply is None else rule.multiply) + (rule.add or 0)
            column = replace(column.with_numbers(applies, numbers), labels={})
        return column

    def _for_matching(self, stack: Stack, name: str) -> Column:
        return stack.column(name, as_names=name == self.study.source_columns([self.study.site])[0])

    def _chosen_rows(
        self, stack: Stack, rule: sections.Column, key: str, column: Column
    ) -> tuple[Array, Column]:
        """The rows that meet `where`, and the column without the REDCap events that do not."""
        applies = np.ones(len(column.numbers), bool)
        for name, codes in rule.where.items():
            condition = self._for_matching(stack, name)
            self.require(condition, codes, f"{key}.where.{name}")
            if stack.is_event(name):
                column = column.with_value(~condition.matches(codes), None)
            elif _changes_values(rule) or rule.missing or rule.range:
                applies &= stack.at_any_event(condition.matches(codes))
            else:
                raise InputError(
                    f"{key}.where says where to recode, but there is no step to apply. Add "
                    "missing, range, groups, multiply or add."
                )
        return applies, column

    def _missing(self, column: Column, rule: sections.Column, key: str) -> Array:
        """A list of missing codes often names some that nobody has, so one match is enough."""
        found = column.matches(rule.missing)
        if self.is_whole and (absent := self._absent(column, _unusual(rule.missing))):
            if len(absent) == len(rule.missing):
                raise _no_match(column, absent, f"{key}.missing")
            self.notes.append(f"{key}.missing: no cell holds {listing(absent)}.")
        return found

    def _within(
        self,
        column: Column,
        bounds: tuple[float | None, float | None],
        checked: Array | bool,
        name: str,
    ) -> Column:
        low = -np.inf if bounds[0] is None else bounds[0]
        high = np.inf if bounds[1] is None else bounds[1]
        numbers = numbers_of(column) if np.isnan(column.numbers).all() else column.numbers
        outside = ((numbers < low) | (numbers > high)) & checked
        if low > high or (self.is_whole and outside.any() and (outside | np.isnan(numbers)).all()):
            raise InputError(
                f"columns.{name}.range: no value lies between {low:g} and {high:g}. "
                f"{column.place()} holds {column.values_present()}."
            )
        if outside.any():
            self.notes.append(
                f"{name}: {counted(outside.sum(), 'value')} outside {low:g} to {high:g} set to "
                f"missing; the first is in {column.place(outside)}."
            )
        return column.with_value(outside, None)

    def _grouped(
        self, column: Column, coded: Column, rule: sections.Column, key: str, applies: Array
    ) -> Column:
        groups = rule.groups or {}
        self.require(coded, [code for codes in groups.values() for code in codes], f"{key}.groups")
        rest, grouped = applies & ~column.is_empty, column
        for group, codes in groups.items():
            members = coded.matches(codes) & applies & ~column.is_empty
            if (twice := members & ~rest).any():
                raise InputError(f"{key}.groups: {column.first(twice)!r} is in two groups.")
            grouped, rest = grouped.with_value(members, group), rest & ~members
        new = {token(group) for group in groups}
        if rule.otherwise != sections.UNCHANGED:
            grouped = grouped.with_value(rest, rule.otherwise)
            new.add(token(rule.otherwise))
            if not column.holds_names and {token(word) for word in column.words} <= NOT_A_NUMBER:
                grouped = grouped.with_value(rest & column.gaps(), None)  # NA among numbers
        labels = {code: label for code, label in column.labels.items() if code not in new}
        is_category = column.is_category and rule.otherwise == sections.UNCHANGED and rest.any()
        return replace(grouped, labels=labels, is_category=bool(is_category))

    def require(self, column: Column, codes: Sequence[object], key: str) -> None:
        """Refuses a code that matches nothing, unless this file may simply lack it."""
        absent = self._absent(column, codes)
        if absent and self.is_whole:
            raise _no_match(column, absent, key)
        if absent and len(absent) == len(codes) and not (column.is_empty | column.gaps()).all():
            if self._is_coded_otherwise(column, codes):
                raise _no_match(column, absent, key)
            self.notes.append(
                f"{key}: no row has {listing(absent)}. {column.place()} holds "
                f"{column.values_present()}."
            )

    def _absent(self, column: Column, codes: Sequence[object]) -> list[object]:
        """A value label that nobody has is no mistake, nor is a code that only targets have."""
        listed = {token(text) for pair in column.labels.items() for text in pair}
        absent = [c for c in codes if token(c) not in listed and not column.matches([c]).any()]
        if absent and self.is_whole and (other := self.in_targets(column.name)):
            return [code for code in absent if not other.matches([code]).any()]
        return absent

    def _is_coded_otherwise(self, column: Column, codes: Sequence[object]) -> bool:
        """Whether it shares no value with the other data, or is of another kind than `codes`."""
        values = {token(value) for value in column.distinct()[1]} - NOT_A_NUMBER
        if column.holds_names:
            return False
        if known := self.known.get(column.name):
            return values.isdisjoint(known)
        kinds = [{code_number(value) is None for value in side} for side in (values, codes)]
        return kinds[0].isdisjoint(kinds[1])

    def check_missing_codes(self, suspects: Sequence[str]) -> None:
        """Call once every column is read. `suspects` describes values that look like codes."""
        absent = [c for c in _unusual(self.study.data.missing) if c not in self._missing_found]
        if absent and self.is_whole:
            problem = f"data.missing: no column that the study uses holds {listing(absent)}."
            if suspects and not self._missing_found:
                raise InputError(f"{problem} Correct the code, or remove it. {suspects[0]}")
            self.notes.append(problem)


def _changes_values(rule: sections.Column) -> bool:
    return any(step is not None for step in (rule.groups, rule.multiply, rule.add))


def _unusual(codes: Sequence[object]) -> list[object]:
    """Without the usual spellings of a gap, which a format may have made empty already."""
    return [code for code in codes if token(code) not in {"", *NOT_A_NUMBER, *SPREADSHEET_GAPS}]


def _no_match(column: Column, codes: Sequence[object], key: str) -> InputError:
    return InputError(
        f"{key}: {listing(codes)} matches no value. {column.place()} holds "
        f"{column.values_present()}. Correct it, or remove it."
    )
