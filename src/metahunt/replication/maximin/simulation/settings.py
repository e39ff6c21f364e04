"""The talk's ten settings, and its published results."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.estimators.maximin.resampling import maximin_weights

ALPHA = 0.05
_FOLDER = Path(__file__).parent


@dataclass(frozen=True, eq=False)
class Setting:
    """Sites of `rows` rows, with independent standard normal covariates and noise."""

    name: str
    rows: int
    coefs: Array
    loading: Array

    @property
    def truth(self) -> float:
        return float(maximin_weights(self.coefs @ self.coefs.T, 0.0) @ self.coefs @ self.loading)

    def outcomes(self, Xs: Array, noise: Array) -> Array:
        return np.einsum("lij,lj->li", Xs, self.coefs) + noise


def load_settings(names: list[str], covariates: int, rows: int | None = None) -> list[Setting]:
    """The file holds the leading entries of each vector; the rest are zero."""
    known = json.loads((_FOLDER / "settings.json").read_text(encoding="utf-8"))

    def padded(leading: list[float]) -> Array:
        return np.pad(np.array(leading, float), (0, covariates - len(leading)))

    return [
        Setting(
            name,
            rows or setting["rows"],
            np.array([padded(coef) for coef in setting["coefs"]]),
            padded(setting["loading"]),
        )
        for name, setting in known.items()
        if name in names
    ]


def published(table: str) -> pd.DataFrame:
    """The talk's table of "intervals" or of "resampling", by setting."""
    return pd.read_csv(_FOLDER / f"published_{table}.csv", index_col="setting")
