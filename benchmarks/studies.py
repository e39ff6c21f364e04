"""Simulated studies of any shape, with continuous covariates: no two people share a grid point."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import yaml
from pyarrow import csv


@dataclass(frozen=True)
class Shape:
    sites: int = 30
    rows: int = 6000
    covariates: int = 5
    hypotheses: int = 1
    site_covariates: int = 2
    largest_site: int = 0  # rows that the first site has beyond its share of the rest
    levels: int = 0  # of a category that replaces the last covariate

    def frame(self) -> pd.DataFrame:
        """The effect follows a covariate and a site covariate, and varies between sites besides."""
        rng, rows = np.random.default_rng(0), self.rows
        site = np.maximum(np.arange(rows) - self.largest_site, 0) % self.sites
        columns: dict[str, Any] = {"site": site + 1}
        means = rng.normal(0, 0.3, (self.covariates, self.sites))
        for name, own in zip(self._covariates(), means, strict=True):
            columns[name] = rng.normal(own[site]).round(5)
        x = columns["x1"]
        columns["t"] = rng.integers(0, 2, rows)
        for number in range(1, self.hypotheses + 1):
            level, deviation = rng.normal(0, [[0.5], [0.2]], (2, self.sites))
            effect = 0.5 + 0.3 * x + (means[0] + deviation)[site]
            mean = level[site] + np.tanh(x) + columns["t"] * effect
            columns[f"y{number}"] = rng.normal(mean).round(5)
        if self.levels:
            levels = np.array([f"level {number}" for number in range(self.levels)])
            columns[self._covariates()[-1]] = rng.choice(levels, rows)
        return pd.DataFrame(columns)

    def settings(self) -> dict[str, Any]:
        return {
            "site": "site",
            "covariates": self._covariates(),
            "site_covariates": self._covariates()[: self.site_covariates],
            "randomised": True,
            "hypotheses": {
                f"h{number}": {"treatment": "t", "outcome": f"y{number}"}
                for number in range(1, self.hypotheses + 1)
            },
        }

    def write(self, folder: Path, **settings: Any) -> Path:
        """The study file. Its rows are beside it, in rows.csv."""
        folder.mkdir(parents=True, exist_ok=True)
        csv.write_csv(pa.Table.from_pandas(self.frame()), folder / "rows.csv")
        study = {"name": "study", "data": {"path": "rows.csv"}} | self.settings() | settings
        (path := folder / "study.yaml").write_text(yaml.safe_dump(study), encoding="utf-8")
        return path

    def _covariates(self) -> list[str]:
        return [f"x{number}" for number in range(1, self.covariates + 1)]
