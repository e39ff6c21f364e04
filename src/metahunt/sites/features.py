"""Participants' covariates as a matrix, under the one policy for missing values."""

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array


def typical_values(rows: pd.DataFrame) -> dict[str, float | str]:
    """Each covariate's median or commonest level. One that is wholly missing has no entry."""
    return {
        str(name): values.median() if pd.api.types.is_numeric_dtype(values) else values.mode().min()
        for name, values in rows.items()
        if values.notna().any()
    }


def filled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.fillna(typical_values(rows))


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
        names = [
            f"{name}={level}" if level else name
            for name in self._typical
            for level in self._levels.get(name, [""])
        ]
        raw = self._expand(rows)
        self._varying = np.ptp(raw, axis=0) > 0
        self.names = [name for name, varies in zip(names, self._varying, strict=True) if varies]
        raw = raw[:, self._varying]
        # Trees work in single precision. These changes of origin and unit round nothing.
        self._origin = np.median(raw, axis=0)
        self._unit = 2.0 ** np.round(np.log2(raw.std(axis=0)))

    def __call__(self, rows: pd.DataFrame) -> Array:
        if not self.names:
            return np.zeros((len(rows), 1))
        return (self._expand(rows)[:, self._varying] - self._origin) / self._unit

    def _expand(self, rows: pd.DataFrame) -> Array:
        parts = [np.empty((len(rows), 0))]
        for name, typical in self._typical.items():
            if name in self._levels:
                values = rows[name].to_numpy(object, na_value=typical)
                parts.append(values[:, None] == np.array(self._levels[name], dtype=object))
            else:
                parts.append(rows[name].to_numpy(float, na_value=typical)[:, None])
        return np.hstack(parts)
