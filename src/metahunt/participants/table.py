"""The participants of a study, typed and recoded as its study file says."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, listing
from metahunt.participants import design_columns, oddities
from metahunt.participants.column import Column
from metahunt.participants.gathering import Source, gather_files
from metahunt.participants.numerals import code_number
from metahunt.participants.reading import read_table
from metahunt.participants.recoding import Recoder
from metahunt.participants.site_names import as_site_names
from metahunt.participants.stacking import Codebook, File, Stack
from metahunt.participants.values import arms_of, arms_present, is_numeric, levels_of, numbers_of
from metahunt.study.settings import DataSettings

_MANY_ROWS = 100_000


@dataclass(frozen=True)
class Participants:
    """Columns: `site`, `x:` covariates, and `y:`, `t:` and `p:` (probability) by hypothesis.

    A design adds `w:` (weights), `c:` (cluster), `s:` (strata) and `e:` (event) by hypothesis, and
    `weight` for the site's population. If only some files hold a hypothesis, its `in:` column is
    1 for their rows.
    """

    frame: pd.DataFrame
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """By covariate and level: the value label, or the level as the data spell it."""
    codebook: Codebook = field(default_factory=dict)
    """The same for the files' own columns, before any recode."""
    unused: list[str] = field(default_factory=list)
    """The files' other columns."""
    arms: dict[str, list[list[str]]] = field(default_factory=dict)
    """By hypothesis: the treated and the control values, as the data label or spell them."""

    @property
    def sites(self) -> list[str]:
        return sorted(self.frame["site"].unique())

    def by_site(self) -> Iterator[tuple[str, Participants]]:
        # Iterating over the groups would first copy the whole frame.
        for site, rows in sorted(self.frame.groupby("site").indices.items()):
            yield str(site), replace(self, frame=self.frame.take(rows))

    def at(self, sites: list[str]) -> Participants:
        chosen = self.frame["site"].isin(sites)
        return self if chosen.all() else replace(self, frame=self.frame[chosen])

    def covariates(self, names: list[str]) -> pd.DataFrame:
        return self.frame[[f"x:{name}" for name in names]].set_axis(names, axis=1)

    def with_covariates(self, names: list[str]) -> Participants:
        """Without the other covariates, which splitting by site would copy."""
        kept = {f"x:{name}" for name in names}
        others = [name for name in self.frame if name.startswith("x:") and name not in kept]
        return replace(self, frame=self.frame.drop(columns=others))

    def responses(self, hypothesis: str) -> dict[str, Array]:
        """The outcome "y", and those of the hypothesis's other columns that exist, by letter."""
        names = {role: f"{role}:{hypothesis}" for role in "ytpwcse"}
        return {
            role: self.frame[name].to_numpy() for role, name in names.items() if name in self.frame
        }

    @property
    def weights(self) -> Array | None:
        """Of one site's rows in its population. None if all count equally."""
        if "weight" not in self.frame or self.frame["weight"].nunique() < 2:
            return None
        return self.frame["weight"].to_numpy()

    def has_outcomes(self, hypothesis: str) -> bool:
        return bool(self.frame[f"y:{hypothesis}"].notna().any())

    def sites_of(self, hypothesis: str) -> list[str]:
        """The sites that ran it. One without a single outcome is absent from it, not excluded."""
        return sorted(self.frame["site"][self.frame[f"y:{hypothesis}"].notna()].unique())

    def of_hypothesis(self, hypothesis: str) -> Participants:
        """Without the rows of files that hold only other hypotheses."""
        if f"in:{hypothesis}" not in self.frame:
            return self
        return replace(self, frame=self.frame[self.frame[f"in:{hypothesis}"] == 1])

    def population(self) -> Participants:
        """The rows that describe each site: its size, its profile and its grid.

        Files of different hypotheses may hold the same people. So a site is described by the
        files of one hypothesis: that which has most rows there. A row without weight is no part
        of a site that has weights.
        """
        rows = self._counted_once()
        if "weight" not in rows.frame:
            return rows
        weighted = rows.frame["weight"] > 0
        kept = weighted | ~weighted.groupby(rows.frame["site"]).transform("any")
        return rows if kept.all() else replace(rows, frame=rows.frame[kept])

    def _counted_once(self) -> Participants:
        held = self.frame.filter(regex="^in:").fillna(0)
        if held.shape[1] == 0:
            return self
        counts = held.groupby(self.frame["site"]).sum()
        place = counts.index.get_indexer(self.frame["site"])
        largest, has_any = counts.to_numpy().argmax(axis=1), counts.to_numpy().any(axis=1)
        counted = held.to_numpy()[np.arange(len(held)), largest[place]] == 1
        return replace(self, frame=self.frame[counted | ~has_any[place]])


def categorical_covariates(participants: Participants, study: DataSettings) -> list[str]:
    kinds = participants.covariates(study.all_covariates).dtypes
    return [str(name) for name, kind in kinds.items() if not pd.api.types.is_numeric_dtype(kind)]


def read_participants(
    source: Source,
    study: DataSettings,
    *,
    outcomes: bool = True,
    lone_site: str | None = None,
    categorical: list[str] | None = None,
    labels: Codebook | None = None,
    like: Participants | None = None,
) -> tuple[Participants, list[str]]:
    """Return the participants in a file, a list of files or a DataFrame, and notes on them.

    `lone_site` marks the file as one site's or a target's: it may lack some of the study's codes,
    and takes this name if it has no site column. Otherwise hypotheses' own files are read too.

    To agree with other data, pass these as `like`. Without their rows, pass which covariates are
    `categorical` there, and the `labels` of their levels.
    """
    files, notes = gather_files(source, study, outcomes, lone_site)
    known = like.codebook if like else {}
    is_whole = outcomes and lone_site is None
    recoder = Recoder(study, is_whole, partial(_target_column, study), known, notes)
    stack, sites = _with_sites(Stack(files, known), recoder)
    table = TypedColumns(stack, recoder, {"site": sites})
    kinds = categorical_covariates(like, study) if like else categorical
    for name in study.all_covariates:
        table.add_covariate(name, kinds, (labels or {}).get(name))
    codebook = dict(stack.codebook)
    if study.population_weights:
        table.add_weights(study.population_weights, optional=not outcomes)
    for name in study.hypotheses if outcomes else []:
        table.add_hypothesis(name)
    table.mark_files()
    recoder.check_missing_codes(table.wild)
    # A copy joins the columns into one block, which is quicker to split but doubles the memory.
    frame = pd.DataFrame(table.columns, copy=len(sites) < _MANY_ROWS)
    found: list[str | None] = [*notes, *table.wild, *oddities.identical_site_notes(frame)]
    for name in study.hypotheses if outcomes else []:
        found.append(oddities.separate_rows_note(frame, name, study.covariates))
    unused = list(dict.fromkeys(name for file in files for name in file.unused))
    participants = Participants(frame, table.labels, codebook, unused, table.arms)
    return participants, list(dict.fromkeys(filter(None, found)))


def _target_column(study: DataSettings, name: str) -> Column | None:
    if study.targets.path is None or name not in study.source_columns(study.all_covariates):
        return None
    return Column.of(read_table(study.targets.path, [name], data=study.data), name)


def _with_sites(stack: Stack, recoder: Recoder) -> tuple[Stack, pd.Series]:
    """Without the rows that have no site, and each participant's site."""
    study = recoder.study
    site = recoder.recoded(stack, study.site)
    if (unnamed := ~stack.at_any_event(~site.is_empty)).any():
        for file, rows in zip(stack.files, stack.split(unnamed), strict=True):
            if rows.all():
                raise InputError(
                    f"{file.cells.source}: the column {study.site!r} is empty, so no row has a "
                    "site."
                )
            if rows.any():
                where = f" of {file.cells.source}" if len(stack.files) > 1 else ""
                recoder.notes.append(
                    f"{rows.sum()} rows have no site and are left out; the first is row "
                    f"{file.origin.row[np.argmax(rows)]}{where}."
                )
        # In place, so that the whole files' text is let go.
        stack.files[:] = map(File.only, stack.files, stack.split(~unnamed), strict=True)
        stack, site = Stack(stack.files, stack.known, stack.codebook), site.take(~unnamed)
    sites = as_site_names(stack.per_person(site), study)
    if len(sites) < len(site.numbers):
        recoder.notes.append(
            f"The {len(site.numbers):,} rows of the REDCap export are joined into its "
            f"{len(sites):,} records."
        )
    return stack, sites


@dataclass
class TypedColumns:
    """The participants' columns, as they are typed."""

    stack: Stack
    recoder: Recoder
    columns: dict[str, Array | pd.Series]
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    wild: list[str] = field(default_factory=list)
    arms: dict[str, list[list[str]]] = field(default_factory=dict)

    def add_covariate(
        self, name: str, categorical: list[str] | None, known: Mapping[str, str] | None
    ) -> None:
        column = self._column(self.stack, name)
        column = column.in_codes_of(known) if known else column
        is_declared = name in self.recoder.study.categorical or name in (categorical or [])
        if is_declared or (categorical is None and not is_numeric(column)):
            self.columns[f"x:{name}"], self.labels[name] = levels_of(column)
            if known:
                _refuse_other_coding(column, list(self.labels[name]), list(known))
        else:
            remedy = ", list the column under categorical"
            self.columns[f"x:{name}"] = self._numbers(column, name, remedy)
            if column.labels and not column.words:
                self.labels[name] = column.labels

    def add_weights(self, name: str, *, optional: bool) -> None:
        """A target's file may be a plain list of its people."""
        needed = self.recoder.study.source_columns([name])
        if any(all(column in file for column in needed) for file in self.stack.files):
            self.columns["weight"] = design_columns.weights_of(self._column(self.stack, name))
        elif optional:
            self.recoder.notes.append(f"There is no column {name!r}, so every row counts equally.")

    def add_hypothesis(self, name: str) -> None:
        hypothesis, key = self.recoder.study.hypotheses[name], f"hypotheses.{name}"
        files = [file for file in self.stack.files if name in file.hypotheses]
        if not files:
            absent = np.full(len(self.columns["site"]), np.nan)
            self.columns |= {
                f"{role}:{name}": absent for role in ("yt" if hypothesis.treatment else "y")
            }
            return
        stack = self.stack if len(files) == len(self.stack.files) else Stack(files, {})
        outcome = self._column(stack, hypothesis.outcome)
        own = {"y": self._numbers(outcome, hypothesis.outcome)}
        if note := oddities.reversed_answer_note(outcome, hypothesis.outcome):
            self.recoder.notes.append(note)
        design_columns.check_outcome(outcome, own["y"], hypothesis, key, self.recoder.is_whole)
        if before := hypothesis.minus:
            own["y"] = own["y"] - self._numbers(self._column(stack, before), before)
        if hypothesis.treatment:
            arm = self._column(stack, hypothesis.treatment)
            self.recoder.require(arm, [*hypothesis.treated, *hypothesis.control], key)
            own["t"] = arms_of(arm, hypothesis, key)
            self.arms[name] = [
                list(arms_present(arm.take(own["t"] == side)).values()) for side in (1, 0)
            ]
            hypotheses = self.recoder.study.hypotheses.values()
            alike = [
                h
                for h in hypotheses
                if (h.treatment, h.data) == (hypothesis.treatment, hypothesis.data)
            ]
            if hypothesis is alike[0] and (note := oddities.other_arms_note(arm, alike)):
                self.recoder.notes.append(note)
        if isinstance(chance := hypothesis.assignment_probability, str):
            own["p"] = _probabilities(self._column(stack, chance))
        elif chance is not None:
            own["p"] = np.full(len(own["y"]), chance)
        held = self._rows_of(name)
        for role, design_key in design_columns.ROLES.items():
            if column := getattr(hypothesis, design_key):
                own[role] = design_columns.READERS[role](self._column(stack, column))
        if horizon := hypothesis.horizon:  # so that nothing later can matter, or be disclosed
            own["e"], own["y"] = own["e"] * (own["y"] <= horizon), np.minimum(own["y"], horizon)
        if own.keys() & design_columns.ROLES.keys():
            sites = np.asarray(self.columns["site"])[held]
            self.recoder.notes += design_columns.complete(own, sites, hypothesis, name)
        for role, values in own.items():
            self.columns[f"{role}:{name}"] = placed = np.full(len(held), np.nan)
            placed[held] = values

    def mark_files(self) -> None:
        names = list(self.recoder.study.hypotheses)
        if len({tuple(file.hypotheses) for file in self.stack.files}) > 1:
            self.columns |= {f"in:{name}": self._rows_of(name).astype(float) for name in names}

    def _rows_of(self, hypothesis: str) -> Array:
        files = self.stack.files
        sizes = [file.person.max() + 1 for file in files]
        return np.repeat([hypothesis in file.hypotheses for file in files], sizes)

    def _column(self, stack: Stack, name: str) -> Column:
        return stack.per_person(self.recoder.recoded(stack, name))

    def _numbers(self, column: Column, name: str, remedy: str = "") -> Array:
        numbers = numbers_of(column, remedy)
        rule = self.recoder.study.columns.get(name)
        is_bounded = rule is not None and rule.range is not None and None not in rule.range
        if not is_bounded and (note := oddities.wild_value_note(column, numbers, name)):
            self.wild.append(note)
        return numbers


def _probabilities(column: Column) -> Array:
    chances = numbers_of(column)
    if (bad := (chances <= 0) | (chances >= 1)).any():
        raise InputError(f"{column.place(bad)}: a probability must lie between 0 and 1.")
    return chances


def _refuse_other_coding(column: Column, levels: list[str], known: list[str]) -> None:
    """A site may have a level of its own, but not codes for words, or several and none shared."""
    kinds = [{code_number(level) is None for level in side} for side in (levels, known)]
    several = min(len(levels), len(known)) > 1
    if levels and set(levels).isdisjoint(known) and (several or kinds[0].isdisjoint(kinds[1])):
        raise InputError(
            f"{column.place()} holds {column.values_present()}, but the study's levels are "
            f"{listing(known)}. Code the column as the study does."
        )
