"""What the methods see under each measure of the covariate shift."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metahunt.analysis.cases import Cases
from metahunt.analysis.evidence import Evidence
from metahunt.core.arrays import Array
from metahunt.methods.case import SHIFT, Case
from metahunt.replication.readings.choices import NO_SHIFT, SOURCE_SHIFT
from metahunt.sites.aggregates import SiteProfile
from metahunt.study.settings import MethodSettings


def source_scaled_shifts(profiles: dict[str, SiteProfile], names: list[str]) -> pd.DataFrame:
    """Targets × sources: the measure of Jin, Egami and Rothenhäusler (arXiv 2412.08869).

    It is the root mean square of (source's mean − target's mean) / source's SD, over the columns
    that vary at the source. Each level of a category is a column.
    """
    moments = {}
    for site, profile in profiles.items():
        for name in names:
            if name in profile.means:
                moments[site, name] = profile.means[name], profile.variances[name]
            for level, share in profile.shares.get(name, {}).items():
                moments[site, f"{name}={level}"] = share, share * (1 - share)
    means, variances = (
        pd.Series({key: pair[part] for key, pair in moments.items()}).unstack(fill_value=0.0)
        for part in (0, 1)
    )
    variances = variances.where(variances > 0)
    squares = {
        target: ((means - own) ** 2 / variances).mean(axis=1) for target, own in means.iterrows()
    }
    return pd.DataFrame(squares).T.fillna(0.0) ** 0.5


@dataclass(frozen=True, kw_only=True)
class _CaseWithShifts(Case):
    given_shifts: pd.DataFrame  # targets × sources, by name, since a case may drop its small sites

    def shifts(self) -> Array:
        sites = self.covariates.index
        return self.given_shifts.loc[sites, sites].to_numpy()

    def covariates_with_shift(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        frame = self.covariates.assign(**{SHIFT: self.given_shifts.loc[self.target]})
        return frame.iloc[:-1], frame.iloc[-1:]


class ShiftedCases(Cases):
    def __init__(self, study: MethodSettings, evidence: Evidence, shift: str) -> None:
        super().__init__(study.changed(covariate_shift=shift != NO_SHIFT), evidence)
        self.shift = shift
        self._shifts: dict[tuple[str, ...], pd.DataFrame] = {}

    def case(self, task: str, hypothesis: str, target: str, *, on_grid: bool = True) -> Case:
        case = super().case(task, hypothesis, target, on_grid=on_grid)
        if self.shift != SOURCE_SHIFT:
            return case
        names = self.study.covariates_of(hypothesis, task)
        if tuple(names) not in self._shifts:
            self._shifts[tuple(names)] = source_scaled_shifts(self.layout.profiles, names)
        return _CaseWithShifts(**vars(case), given_shifts=self._shifts[tuple(names)])

    def of_all_sites(self, task: str, hypothesis: str) -> Case:
        """For tuning alone: every site is a source, on all the sites' grids together.

        With no target there is no shift. The row that stands for the target is never used.
        """
        case = super().case(task, hypothesis, self.targets[0], on_grid=False)
        results = self._usable[task, hypothesis]
        unused = np.full(len(results), np.nan)  # the recipe ignores the sites' sizes and estimates
        return replace(
            case,
            results=results,
            covariates=self.site_covariates.loc[[*(r.site for r in results), case.target]],
            positions=np.empty((len(results) + 1, 0)),
            sizes=unused,
            estimates=unused,
            variances=unused,
            functions=np.array([result.values for result in results]),
            grid_weights=self.layout.grid.overall_weights(),
        )
