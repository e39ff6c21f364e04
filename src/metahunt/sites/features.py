"""Participants' covariates as a matrix, under the one policy for missing values."""

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array


def typical_values(rows: pd.DataFrame) -> dict[str, float | str]:
    """Each covariate's median or commonest level. One that is wholly missing has no entry."""
    typical: dict[str, float | str] = {}
    for name, values in rows.items():
        if pd.api.types.is_numeric_dtype(values):
            numbers = values.to_numpy(float, na_value=np.nan)
            if len(numbers := numbers[~np.isnan(numbers)]):
                typical[str(name)] = _median(numbers)
        elif values.notna().any():
            typical[str(name)] = values.mode().min()
    return typical


def _median(numbers: Array) -> float:
    ordered = np.sort(
        numbers
    )  # NumPy sorts with vector instructions, faster than it finds a median
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def filled(rows: pd.DataFrame) -> pd.DataFrame:
    gaps = rows.isna().to_numpy().any(axis=0)
    return rows.fillna(typical_values(rows.loc[:, gaps])) if gaps.any() else rows


class Features:
    """An encoding learned from some rows alone, so that a site needs nothing from the others.

    Columns are matched by name. Gaps get the rows' typical value, and a level that the rows lack
    sets none of their indicators.
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        self._typical = typical_values(rows)
        self._levels = {
            name: sorted(rows[name].dropna().unique())
            for name, value in self._typical.items()
            if isinstance(value, str)
        }
        for name, levels in self._levels.items():
            if len(levels) == 2:  # one indicator says it all; an unseen level joins the majority
                levels.remove(self._typical[name])
        self.names: list[str] = []
        self._scales: dict[tuple[str, str | None], tuple[float, float]] = {}
        for name, typical in self._typical.items():
            for level, values in self._expand(rows, name).items():
                if np.ptp(values) > 0:
                    self.names.append(f"{name}={level}" if level else name)
                    # Trees work in single precision. This origin and unit round nothing.
                    origin = _median(values) if isinstance(typical, str) else typical
                    unit = float(2.0 ** np.round(np.log2(values.std())))
                    self._scales[name, level] = origin, unit

    @property
    def covariates(self) -> list[str]:
        """The covariate that each column is made from."""
        return [name for name, _ in self._scales]

    def __call__(self, rows: pd.DataFrame) -> Array:
        matrix, column = np.zeros((len(rows), max(len(self.names), 1)), order="F"), 0
        for name in self._typical:
            for level, values in self._expand(rows, name).items():
                if (name, level) in self._scales:
                    origin, unit = self._scales[name, level]
                    matrix[:, column] = (values - origin) / unit
                    column += 1
        return matrix

    def _expand(self, rows: pd.DataFrame, name: str) -> dict[str | None, Array]:
        """A covariate's numbers, or an indicator for each of its levels."""
        if name not in self._levels:
            return {None: rows[name].to_numpy(float, na_value=self._typical[name])}
        levels = self._levels[name]
        values = rows[name].to_numpy(object, na_value=self._typical[name])
        codes = pd.Index(levels, dtype=object).get_indexer(values)
        return {level: (codes == code).astype(float) for code, level in enumerate(levels)}
