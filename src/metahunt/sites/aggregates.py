"""The aggregates that leave a site."""

from dataclasses import dataclass, field
from math import fsum
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import Moments
from metahunt.estimators.ratios import Arms
from metahunt.participants.table import Participants
from metahunt.sites.disclosure.gate import Gate
from metahunt.sites.point_sums import PointSums
from metahunt.study.settings import DesignSettings

_ARRAYS = ("values", "moments", "arms", "adjusted_arms", "control_moments", "point_sums")


@dataclass
class SiteProfile:
    """What is known of a site without its outcomes. A wholly missing covariate has no entry."""

    name: str
    size: int
    means: dict[str, float] = field(default_factory=dict)
    variances: dict[str, float] = field(default_factory=dict)
    shares: dict[str, dict[str, float]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, name: str, covariates: pd.DataFrame, min_cell: int = 1, weights: Array | None = None
    ) -> SiteProfile:
        """Of what a gate with the threshold `min_cell` lets through."""
        profile = cls(name, len(covariates))
        weights = None if weights is None else Gate(min_cell).weights(weights)
        for column, values in Gate(min_cell).covariates(covariates).items():
            own = None if weights is None else weights[values.notna().to_numpy()]
            values, column = values.dropna(), str(column)
            if len(values) and pd.api.types.is_numeric_dtype(values):
                profile.means[column], profile.variances[column] = _mean_and_variance(
                    values.to_numpy(float), own
                )
            elif len(values):
                totals = (
                    values.value_counts()
                    if own is None
                    else pd.Series(own).groupby(values.to_numpy()).agg(fsum)
                )
                shares = totals.sort_index() / fsum(totals)
                profile.shares[column] = {str(k): float(v) for k, v in shares.items() if v}
        return profile


def _mean_and_variance(numbers: Array, weights: Array | None) -> tuple[float, float]:
    """Summed in order of size, so that the file's order rounds nothing."""
    if np.ptp(numbers) == 0:
        return float(numbers[0]), 0.0
    if weights is None:
        numbers = np.sort(numbers)
    else:
        order = np.lexsort([weights, numbers])
        numbers, weights = numbers[order], weights[order]
    mean = np.average(numbers, weights=weights)
    return float(mean), float(np.average((numbers - mean) ** 2, weights=weights))


def site_profile(name: str, site: Participants, study: DesignSettings) -> SiteProfile:
    return SiteProfile.of(
        name, site.covariates(study.all_covariates), Gate.of(study).threshold, site.weights
    )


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
    small: bool = False  # below the limits: the default uses it, others only for want of more
    top_coded: bool = False  # the gate capped an outcome
    yes_no: bool | None = None  # every outcome is 0 or 1
    effective_size: float | None = None  # these two only under weights, clusters or strata
    freedom: float | None = None  # of the variance
    # For a ratio, the estimates are logarithms, and missing without events in an arm. The values
    # and moments then say how the log ratio departs from the site's own.
    arms: Arms | None = None
    adjusted_arms: Arms | None = None
    control_moments: Moments | None = None  # of the risk without treatment
    values: Array | None = None  # on the grid
    moments: Moments | None = None  # on the shared basis
    point_sums: PointSums | None = None  # only to score a held-out site; never sent

    def scalars(self) -> dict[str, Any]:
        own = {key: value for key, value in vars(self).items() if key not in _ARRAYS}
        return own | {"excluded": str(self.excluded or "")}


def results_frame(results: list[SiteResult]) -> pd.DataFrame:
    columns = [name for name in SiteResult.__dataclass_fields__ if name not in _ARRAYS]
    frame = pd.DataFrame([result.scalars() for result in results], columns=columns)
    return frame.astype(dict.fromkeys(columns[5:], float))
