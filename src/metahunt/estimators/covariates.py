"""Site covariates as a standardised matrix, with one encoding for sources and targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError, listing
from metahunt.estimators.labels import label_text

MAX_COLUMNS = 200  # the search over subsets grows with it, and more is usually an identifier
_CONSTANT = 1e-12  # a spread below this share of a column's size is rounding
COLLINEAR = 1e-8  # a singular value below this share of the largest counts as zero


@dataclass(frozen=True)
class Design:
    """Encoded covariates. `groups` lists the columns that belong to each covariate."""

    matrix: Array
    groups: tuple[Array, ...]

    def take(self, rows: Array) -> Design:
        return Design(self.matrix[rows], self.groups)


class CovariateEncoder:
    """Centres and scales numbers, and gives each level of a category a column.

    Columns of data frames are matched by name. A constant covariate gets no column. The columns
    named in `joint` keep their relative scale and count as one covariate, a position in space.
    """

    def __init__(self, W: Any, joint: Sequence[str] = ()) -> None:
        self.by_name = isinstance(W, pd.DataFrame)
        columns = _as_columns(W)
        if absent := [name for name in joint if name not in columns]:
            raise InputError(f"W has no column {listing(absent)}.")
        self.names, self.joint = list(columns), list(joint)
        self.levels = {n: sorted(set(v)) for n, v in columns.items() if v.dtype == object}
        self.ranges = {n: (v.min(), v.max()) for n, v in columns.items() if v.dtype != object}
        owners = [name for name in columns for _ in self.levels.get(name, [None])]
        if len(owners) > MAX_COLUMNS:
            raise InputError(
                f"W has {len(owners)} columns, counting each level of a category; the limit is "
                f"{MAX_COLUMNS}. Remove identifiers and merge rare levels."
            )
        raw = self._expand(columns, len(W))
        spread = raw.std(axis=0)
        self.varying = spread > _CONSTANT * np.abs(raw).max(axis=0, initial=0)
        # The joint columns form one group, whose name is empty.
        labels = ["" if name in joint else name for name in owners]
        kept = np.array(labels, dtype=object)[self.varying]
        self.group_names = list(dict.fromkeys(kept))
        groups = tuple(np.flatnonzero(kept == name) for name in self.group_names)
        self.centre, self.scale = raw.mean(axis=0)[self.varying], spread[self.varying]
        for group in groups:  # the variances of one covariate's columns sum to 1
            self.scale[group] = np.linalg.norm(self.scale[group])
        terms = [
            name if level is None else f"{name}={level}"
            for name in columns
            for level in self.levels.get(name, [None])
        ]
        self.terms = [term for term, varies in zip(terms, self.varying, strict=True) if varies]
        self.design = Design((raw[:, self.varying] - self.centre) / self.scale, groups)

    def transform(self, W: Any) -> Array:
        """Encode new sites. A level that no source had counts as the sources' average."""
        columns, count = self._matched(W)
        raw = self._expand(columns, count)[:, self.varying]
        return np.nan_to_num((raw - self.centre) / self.scale)

    def outside(self, W: Any) -> dict[str, Array]:
        """For each covariate, which new sites lie beyond the sources' range or levels."""
        return {
            name: ~np.isin(values, self.levels[name])
            if name in self.levels
            else (values < self.ranges[name][0]) | (values > self.ranges[name][1])
            for name, values in self._matched(W)[0].items()
            if name not in self.joint
        }

    def aliased(self) -> list[str]:
        """Covariates that are constant, or that repeat what earlier ones say."""
        names = [name for name in self.names if name not in [*self.group_names, *self.joint]]
        rank = 0
        for index, name in enumerate(self.group_names):
            so_far = self.design.matrix[:, np.concatenate(self.design.groups[: index + 1])]
            gained = np.linalg.matrix_rank(so_far, rtol=COLLINEAR) - rank
            rank += gained
            # A category's columns sum to a constant, so one of them adds no rank.
            if name and gained < max(len(self.design.groups[index]) - 1, 1):
                names.append(name)
        return names

    def raw_coefficients(self, coefficients: Array) -> Array:
        """Turn rows of (intercept, slopes) on the encoded scale into the covariates' units."""
        slopes = coefficients[:, 1:] / self.scale
        return np.column_stack([coefficients[:, 0] - slopes @ self.centre, slopes])

    def as_table(self, W: Any) -> Any:
        """New sites with one row each. A single site may come as a vector, or a dict by name."""
        if W is None:
            return np.empty((1, 0))
        if isinstance(W, pd.Series | dict) and self.by_name:
            return pd.DataFrame({name: np.atleast_1d(value) for name, value in W.items()})
        return [list(W)] if np.ndim(W) == 1 and len(self.names) > 1 else W

    def _matched(self, W: Any) -> tuple[dict[str, Array], int]:
        W = self.as_table(W)
        by_name = self.by_name and isinstance(W, pd.DataFrame)
        columns = _as_columns(W, self.names if by_name else None)
        if len(columns) != len(self.names):
            raise InputError(
                f"The new sites have {len(columns)} covariates, but the sources had "
                f"{len(self.names)}: {listing(self.names)}."
            )
        matched = dict(zip(self.names, columns.values(), strict=True))
        for name, values in matched.items():
            if name in self.levels:
                matched[name] = np.array([_level(value) for value in values], dtype=object)
            elif values.dtype == object:
                raise InputError(f"The covariate {name!r} was numeric, but is {values[0]!r} here.")
        return matched, len(W)

    def _expand(self, columns: dict[str, Array], count: int) -> Array:
        parts = [np.empty((count, 0))]
        for name, values in columns.items():
            if name in self.levels:
                match = values[:, None] == np.array(self.levels[name], dtype=object)
                parts.append(np.where(match.any(axis=1, keepdims=True), match, np.nan))
            else:
                parts.append(values[:, None])
        return np.hstack(parts)


def _as_columns(W: Any, wanted: list[str] | None = None) -> dict[str, Array]:
    """Each covariate, or each `wanted` one: floats, or text (in an object array) for a category."""
    if np.ndim(W) not in (1, 2):
        raise InputError("W must have one row per site and one column per site covariate.")
    if isinstance(W, np.ndarray) and W.dtype.kind in "fiub":
        table = (W if W.ndim == 2 else W[:, None]).astype(float)
        columns = {f"w{index}": values for index, values in enumerate(table.T)}
    else:
        columns = _of_frame(
            W if isinstance(W, pd.DataFrame) else pd.DataFrame(W).add_prefix("w"), wanted
        )
    for name, values in columns.items():
        gaps = pd.isna(values) if values.dtype == object else ~np.isfinite(values)
        if gaps.any():
            raise InputError(
                f"The site covariate {name!r} is missing or infinite in row {gaps.argmax()}. "
                "Fill it in, or leave out the site or the covariate."
            )
    return columns


def _of_frame(frame: pd.DataFrame, wanted: list[str] | None) -> dict[str, Array]:
    # A study encodes thousands of small frames, so this makes none: each costs more than the rest.
    names = [str(name) for name in frame.columns.tolist()]
    wanted = names if wanted is None else wanted
    if missing := [name for name in wanted if name not in names]:
        raise InputError(f"The new sites lack the covariate {listing(missing)}.")
    if twice := [name for name in dict.fromkeys(wanted) if names.count(name) > 1]:
        raise InputError(f"W has two columns {listing(twice)}.")
    series = dict(zip(names, (values for _, values in frame.items()), strict=True))
    return {name: _of_series(series[name]) for name in wanted}


def _of_series(values: pd.Series) -> Array:
    values = values.infer_objects() if values.dtype == object else values
    if pd.api.types.is_numeric_dtype(values.dtype):
        return np.asarray(values.array.to_numpy(float, na_value=np.nan))
    return np.array([_level(value) for value in values.tolist()], dtype=object)


def _level(value: Any) -> str | None:
    return None if pd.isna(value) else label_text(value)
