"""The one interface of the compared methods: cases in, predictions out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.seeds import derive_seed
from metahunt.estimators.multilevel.data import Target
from metahunt.estimators.multilevel.model import Posterior
from metahunt.estimators.ratios import Link
from metahunt.methods.pooled_rows import PooledRows
from metahunt.participants.table import Participants
from metahunt.sites.aggregates import SiteResult
from metahunt.sites.grid import SharedGrid
from metahunt.study.settings import MethodSettings

SHIFT = "covariate shift"
_FEWEST_SOURCES = 2


def with_positions(covariates: pd.DataFrame, positions: Array) -> tuple[pd.DataFrame, list[str]]:
    """The shift between two sites is the distance between their positions. Also names those."""
    position = pd.DataFrame(positions, covariates.index).add_prefix(f"{SHIFT} ")
    return pd.concat([covariates, position], axis=1), list(position.columns)


@dataclass(frozen=True)
class Fit:
    """The multilevel model of a case's sources, and the target in its terms."""

    posterior: Posterior
    target: Target
    covariates: list[str]  # the site covariates that vary, in the posterior's order
    encoded: dict[str, Array]  # every site's covariates, as the target's are
    control: Fit | None = None  # for a ratio at a new site: of the risk without treatment


@dataclass(frozen=True)
class Case:
    """All that a method may know of one target and hypothesis. The target's outcomes are absent."""

    task: str
    hypothesis: str
    target: str
    link: Link | None  # for a ratio, whose logarithm all estimates and functions are
    is_new: bool  # as opposed to held out
    results: list[SiteResult]  # the sources' own, in the order of every array here
    covariates: pd.DataFrame  # one row per source, and then the target's
    positions: Array  # standardised covariate means, likewise; no columns without covariate_shift
    sizes: Array  # where a source gave none, the median
    target_size: float  # the usable rows expected there; if unknown, the median source's
    estimates: Array  # the sources' own differences in means, or means
    variances: Array
    functions: Array  # sources × the target's grid; no columns for methods that need rows
    grid_weights: Array
    fit: Callable[[], Fit]  # reuses each source's own work from target to target
    # A held-out site's published variance, where that is all that is known of its size.
    published_noise: float | None = None

    @property
    def sources(self) -> list[str]:
        return [result.site for result in self.results]

    @property
    def target_noise(self) -> float:
        """The sampling variance of the estimate that a study at the target would obtain."""
        typical = float(np.median(self.variances * self.sizes)) / self.target_size
        return self.published_noise or typical

    @property
    def has_functions(self) -> bool:
        return bool(np.isfinite(self.functions).all())

    def without_small_sites(self) -> Case:
        """For methods that cannot discount a site of a few people, unless too few others remain."""
        large = np.array([not result.small for result in self.results])
        if large.all() or large.sum() < _FEWEST_SOURCES:
            return self
        with_target = np.append(large, True)
        return replace(
            self,
            results=[result for result in self.results if not result.small],
            covariates=self.covariates[with_target],
            positions=self.positions[with_target],
            sizes=self.sizes[large],
            estimates=self.estimates[large],
            variances=self.variances[large],
            functions=self.functions[large],
        )

    def outside(self) -> list[str]:
        """The site covariates in which no source has the target's level, or so extreme a value."""
        names = []
        for name, column in self.covariates.items():
            sources, own = (values := column.to_numpy())[:-1], values[-1]
            numeric = pd.api.types.is_numeric_dtype(column)
            if not (sources.min() <= own <= sources.max() if numeric else own in sources):
                names.append(str(name))
        return names

    def shifts(self) -> Array:
        """Root mean square differences of covariate means, between all sites and the target."""
        norms = (self.positions**2).sum(axis=1)
        squares = np.maximum(norms + norms[:, None] - 2 * self.positions @ self.positions.T, 0)
        np.fill_diagonal(squares, 0)
        return np.sqrt(squares / self.positions.shape[1])

    def covariates_with_shift(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The sources' and the target's covariates, with their shift from the target if used."""
        frame = self.covariates
        if self.positions.shape[1]:
            shift = np.sqrt(((self.positions - self.positions[-1]) ** 2).mean(axis=1))
            frame = frame.assign(**{SHIFT: shift})
        return frame.iloc[:-1], frame.iloc[-1:]

    def seed(self, study: MethodSettings, purpose: str) -> int:
        return derive_seed(study.seed, purpose, self.task, self.hypothesis, self.target)


@dataclass(frozen=True)
class Prediction:
    """At a new site, `lower` and `upper` cover the truth; at a held-out one, its own estimate."""

    estimate: float
    lower: float
    upper: float
    study_lower: float  # these cover the estimate that a study at the target would obtain
    study_upper: float
    details: dict[str, Any] = field(default_factory=dict)  # what was chosen, or went wrong
    function: Array | None = None  # at the target's grid points, if the method predicts one

    @classmethod
    def of(
        cls,
        estimate: Any,
        interval: Sequence[Any],
        study_interval: Sequence[Any] | None = None,
        *,
        function: Array | None = None,
        **details: Any,
    ) -> Prediction:
        """A conformal interval covers a noisy estimate, and so serves as both."""
        numbers = [estimate, *interval, *(interval if study_interval is None else study_interval)]
        estimate, lower, upper, study_lower, study_upper = (np.asarray(x).item() for x in numbers)
        return cls(estimate, lower, upper, study_lower, study_upper, details, function)


def source_results(cases: Sequence[Case]) -> dict[str, SiteResult]:
    """Of every site that is a source in some case, in the order of their names."""
    return dict(sorted({r.site: r for case in cases for r in case.results}.items()))


class Method:
    label: ClassVar[str]
    tasks: ClassVar[tuple[str, ...]] = ("causal", "prediction")
    in_talk: ClassVar[bool] = True
    stage: ClassVar[str] = "baselines"  # the rule that runs it

    def __init__(self, study: MethodSettings) -> None:
        self.study, self.alpha = study, study.alpha

    def applies_to(self, case: Case) -> bool:
        """Whether the sources sent what the method needs: by default, their functions."""
        return case.has_functions

    def predict(self, cases: Sequence[Case]) -> list[Prediction]:
        """The cases share a task, and either a target or, for a RowMethod, a hypothesis."""
        return [self.predict_one(case) for case in cases]

    def predict_one(self, case: Case) -> Prediction:
        raise NotImplementedError


class RowMethod(Method):
    """A method that needs participants' rows, and so cannot run federated."""

    stage = "row_baselines"

    def __init__(
        self,
        study: MethodSettings,
        participants: Participants,
        site_covariates: pd.DataFrame,
        grid: SharedGrid,
        encoded: dict[tuple[str, ...], PooledRows] | None = None,
    ) -> None:
        """Methods that are given the same `encoded` share one copy of the rows."""
        super().__init__(study)
        self.site_covariates, self.grid = site_covariates, grid
        self._participants = participants
        self._encoded = {} if encoded is None else encoded
        self._sites = set(participants.sites)

    def applies_to(self, case: Case) -> bool:
        """Not to a described target, nor where a source has only a published result."""
        return case.target in self._sites and all(r.values is not None for r in case.results)

    def rows(self, hypothesis: str, task: str) -> PooledRows:
        names = tuple(self.study.covariates_of(hypothesis, task))
        if names not in self._encoded:
            self._encoded[names] = PooledRows(self._participants, list(names))
        return self._encoded[names]
