"""The participants of a study, typed and recoded as its study file says."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.participants.reading import Cells, read_cells
from metahunt.participants.site_names import as_site_names
from metahunt.participants.values import (
    as_arms,
    as_levels,
    as_numbers,
    is_numeric,
    token_set,
    tokens,
)
from metahunt.study.sections import UNCHANGED, Column, Hypothesis
from metahunt.study.settings import DataSettings


@dataclass(frozen=True)
class Participants:
    """Columns: `site`, `x:` covariates, and `y:`, `t:` and `p:` (probability) by hypothesis."""

    frame: pd.DataFrame

    @property
    def sites(self) -> list[str]:
        return sorted(self.frame["site"].unique())

    def by_site(self) -> Iterator[tuple[str, "Participants"]]:
        for site, rows in self.frame.groupby("site"):
            yield str(site), Participants(rows)

    def at(self, sites: list[str]) -> "Participants":
        return Participants(self.frame[self.frame["site"].isin(sites)])

    def covariates(self, names: list[str]) -> pd.DataFrame:
        return self.frame[[f"x:{name}" for name in names]].set_axis(names, axis=1)

    def responses(self, hypothesis: str) -> dict[str, Array]:
        """The outcome "y" and, where they exist, the arm "t" and the probability "p"."""
        names = {role: f"{role}:{hypothesis}" for role in "ytp"}
        return {
            role: self.frame[name].to_numpy() for role, name in names.items() if name in self.frame
        }


def categorical_covariates(participants: Participants, study: DataSettings) -> list[str]:
    kinds = participants.covariates(study.all_covariates).dtypes
    return [str(name) for name, kind in kinds.items() if not pd.api.types.is_numeric_dtype(kind)]


def read_participants(
    path: Path,
    study: DataSettings,
    *,
    outcomes: bool = True,
    categorical: list[str] | None = None,
    lone_site: str | None = None,
) -> tuple[Participants, list[str]]:
    """Return the participants, and notes on what was left out.

    `categorical` fixes the covariates' kinds, where they must agree with another file's.
    `lone_site` names the site if the file has no site column.
    """
    hypotheses = study.hypotheses if outcomes else {}
    names = study.all_covariates + [name for own in hypotheses.values() for name in own.columns()]
    site_source = study.source_columns([study.site])
    required = ([] if lone_site else site_source) + study.source_columns(names)
    cells = read_cells(path, required, site_source, study.data.model_dump(exclude_none=True))
    if site_source[0] not in cells.frame:
        cells.frame[site_source[0]] = lone_site
    notes, unnamed = [], _recoded(cells, study, study.site) == ""
    if unnamed.all():
        raise InputError(f"{path}: the column {study.site!r} is empty, so no row has a site.")
    if unnamed.any():
        notes.append(
            f"{unnamed.sum()} rows have no site and are left out; the first is row "
            f"{unnamed.idxmax()}."
        )
        cells.frame = cells.frame[~unnamed]

    decimal = study.data.decimal
    columns = {"site": as_site_names(_recoded(cells, study, study.site), study, path)}
    for name in study.all_covariates:
        text, place = _recoded(cells, study, name), _place(cells, name)
        if name in (categorical or study.categorical) or (
            categorical is None and not is_numeric(text, place, decimal)
        ):
            columns[f"x:{name}"] = as_levels(text, place)
        else:
            columns[f"x:{name}"] = as_numbers(
                text, place, decimal, ", list the column under categorical"
            )
    for name, hypothesis in hypotheses.items():
        columns |= _hypothesis_columns(cells, study, name, hypothesis)
    return Participants(pd.DataFrame(columns).reset_index(drop=True)), notes


def _hypothesis_columns(
    cells: Cells, study: DataSettings, name: str, hypothesis: Hypothesis
) -> dict[str, pd.Series]:
    def numbers(column: str) -> pd.Series:
        return as_numbers(_recoded(cells, study, column), _place(cells, column), study.data.decimal)

    columns = {f"y:{name}": numbers(hypothesis.outcome)}
    if treatment := hypothesis.treatment:
        text = _recoded(cells, study, treatment)
        columns[f"t:{name}"] = as_arms(
            text, hypothesis.model_dump(), _place(cells, treatment), f"hypotheses.{name}"
        )
        known = hypothesis.assignment_probability
        if known is not None:
            chance = numbers(known) if isinstance(known, str) else pd.Series(known, text.index)
            if (bad := (chance <= 0) | (chance >= 1)).any():
                raise InputError(
                    f"{_place(cells, str(known))}, row {bad.idxmax()}: a probability must lie "
                    "between 0 and 1."
                )
            columns[f"p:{name}"] = chance
    return columns


def _place(cells: Cells, column: str) -> str:
    return f"{cells.source}, column {column!r}"


def _recoded(cells: Cells, study: DataSettings, name: str) -> pd.Series:
    """The column as text, with its missing codes blanked and its rule applied."""
    rule = study.columns.get(name, Column())
    text = cells.frame[rule.source or name]
    missing = token_set(rule.missing)
    if name != study.site:  # site 99 is a site
        missing |= token_set(study.data.missing)
    if missing:
        text = text.mask(tokens(text).isin(missing), "")
    changed = text
    if rule.groups is not None:
        group_of = {c: group for group, codes in rule.groups.items() for c in token_set(codes)}
        otherwise = text if rule.otherwise == UNCHANGED else rule.otherwise
        otherwise = otherwise if otherwise is text else "" if otherwise is None else str(otherwise)
        changed = tokens(text).map(group_of).astype(str).fillna(otherwise).mask(text == "", "")
    if rule.multiply is not None or rule.add is not None:
        decimal = study.data.decimal
        numbers = as_numbers(changed, _place(cells, name), decimal)
        numbers = numbers * (1 if rule.multiply is None else rule.multiply) + (rule.add or 0)
        changed = numbers.astype(str).fillna("").str.replace(".", decimal or ".")
    applies = np.ones(len(text), dtype=bool)
    for column, codes in rule.where.items():
        applies &= tokens(cells.frame[column]).isin(token_set(codes)).to_numpy()
    return changed.where(applies, text)
