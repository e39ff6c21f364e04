"""The aggregates that leave a site."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from metahunt.core.arrays import Array
from metahunt.participants.table import Participants
from metahunt.study.settings import DesignSettings


@dataclass
class SiteProfile:
    """What is known of a site without its outcomes. A wholly missing covariate has no entry."""

    name: str
    size: int
    means: dict[str, float] = field(default_factory=dict)
    variances: dict[str, float] = field(default_factory=dict)
    shares: dict[str, dict[str, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, covariates: pd.DataFrame, min_cell: int = 1) -> "SiteProfile":
        """Levels, and covariates, that fewer than `min_cell` people have are left out."""
        profile = cls(name, len(covariates))
        for column, values in covariates.items():
            values, column = values.dropna().sort_values(), str(column)
            numeric = pd.api.types.is_numeric_dtype(values)
            counts = values.value_counts().sort_index()
            common = counts[counts >= min_cell]
            if numeric and len(counts) == 2 and len(common) == 1:
                values = values[values == common.index[0]]  # a 0/1 mean would count the rare ones
            if numeric and len(values) >= min_cell:
                constant = values.iloc[0] == values.iloc[-1]
                profile.means[column] = float(values.iloc[0] if constant else values.mean())
                profile.variances[column] = 0.0 if constant else float(values.var(ddof=0))
            elif len(common) and not numeric:
                profile.shares[column] = {
                    str(k): float(v) for k, v in (common / common.sum()).items()
                }
        return profile


def site_profile(name: str, site: Participants, study: DesignSettings) -> SiteProfile:
    min_cell = study.limits.min_cell_size if study.grid.private else 1
    return SiteProfile.of(name, site.covariates(study.all_covariates), min_cell)


@dataclass(frozen=True)
class Exclusion:
    """Why a site is no source."""

    reason: str
    detail: str = ""  # the counts behind the reason, which never leave the site

    def __str__(self) -> str:
        return f"{self.reason} ({self.detail})" if self.detail else self.reason


@dataclass
class SiteResult:
    """One site's answer for one hypothesis and task."""

    site: str
    hypothesis: str
    task: str
    n: int
    excluded: Exclusion | None = None
    n_treated: int | None = None
    estimate: float | None = None  # the difference in means, or the mean
    se: float | None = None
    adjusted: float | None = None  # the doubly robust effect
    adjusted_se: float | None = None
    imbalance: float | None = None
    imbalance_freedom: int | None = None
    poor_overlap: float | None = None
    flat: bool = False  # the function is only the site's estimate, and says nothing of covariates
    values: Array | None = None  # on the grid

    def scalars(self) -> dict[str, Any]:
        own = {key: value for key, value in vars(self).items() if key != "values"}
        return own | {"excluded": str(self.excluded or "")}


def results_frame(results: list[SiteResult]) -> pd.DataFrame:
    columns = [name for name in SiteResult.__dataclass_fields__ if name != "values"]
    frame = pd.DataFrame([result.scalars() for result in results], columns=columns)
    return frame.astype(dict.fromkeys(columns[5:], float))
