"""The rows of one site that one hypothesis and task can use, as the gate lets them through."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.design import Contrast, Design
from metahunt.estimators.ratios import Arms, Link
from metahunt.estimators.restricted_mean import pseudo_values, reaches
from metahunt.participants.table import Participants
from metahunt.sites.disclosure.design import telling_groups
from metahunt.sites.disclosure.gate import Gate
from metahunt.sites.nuisance import Experiment
from metahunt.study.estimand import Estimand
from metahunt.study.settings import DesignSettings


@dataclass
class Sample:
    """In an order that does not depend on the file's. `positions` are those in the site's rows."""

    estimand: Estimand
    positions: Array
    X: Array
    responses: dict[str, Array]
    randomised: bool | None
    gate: Gate

    @classmethod
    def of(
        cls,
        X: Array,
        rows: Participants,
        study: DesignSettings,
        hypothesis: str,
        task: str,
        gate: Gate,
    ) -> Self:
        """`X` holds the covariates of all `rows`."""
        responses = rows.responses(hypothesis)
        usable = usable_positions(X, responses)
        responses = gate.responses({role: own[usable] for role, own in responses.items()})
        estimand, randomised = study.estimand(hypothesis, task), study.is_randomised(hypothesis)
        return cls(estimand, usable, X[usable], responses, randomised, gate)

    @property
    def task(self) -> str:
        return self.estimand.task

    @property
    def link(self) -> Link | None:
        return link_of(self.estimand)

    @cached_property
    def y(self) -> Array:
        """Censored times are replaced by pseudo-values, from each arm's own survival curve."""
        y, horizon = self.responses["y"], self.estimand.horizon
        if horizon is None:
            return y
        values, events = np.empty(len(y)), self.responses["e"]
        for arm in self._followed_up:
            values[arm] = pseudo_values(y[arm], events[arm], horizon, self.contrast.shares[arm])
        return values

    @property
    def reaches_horizon(self) -> bool:
        y, horizon = self.responses["y"], self.estimand.horizon
        return horizon is None or all(
            reaches(y[arm], self.responses["e"][arm], horizon) for arm in self._followed_up
        )

    @property
    def _followed_up(self) -> list[Array]:
        arms = self.responses.get("t", np.zeros(len(self.X)))
        return [arms == arm for arm in np.unique(arms)]

    @property
    def treated(self) -> Array | None:
        """None unless the task contrasts the arms."""
        return self.responses["t"] == 1 if self.task == "causal" else None

    @property
    def members(self) -> list[Array]:
        """Masks of the treated and the controls, or of everyone."""
        treated = self.treated
        return [np.ones(len(self.X), bool)] if treated is None else [treated, ~treated]

    @cached_property
    def design(self) -> Design:
        return Design.of(len(self.X), *map(self.responses.get, "wcs"))

    @cached_property
    def contrast(self) -> Contrast:
        """The site's plain estimator."""
        treated = self.treated
        return self.design.mean() if treated is None else self.design.difference(treated)

    @property
    def model_weights(self) -> Array | None:
        """For whatever is averaged over parts of the site, such as a tree's leaves."""
        return self.gate.narrowed(self.design.weights) if self.design.is_weighted else None

    @property
    def has_few_events(self) -> bool:
        """If so, nothing that ties the outcome to covariates may be shared."""
        has_none = not self.gate.is_open and np.ptp(self.y) == 0
        groups = [np.ones(len(self.X), bool), *self.members]
        return bool(has_none) or any(map(self.has_few_events_in, groups))

    def has_few_events_in(self, members: Array) -> bool:
        outcomes = (self.responses[role] for role in "ye" if role in self.responses)
        return any(self.gate.has_few_events(values[members]) for values in outcomes)

    def shown(
        self, matrix: Array, scores: Array, rows: Array, parents: Array | None = None
    ) -> Array:
        """The gate's mask of columns, for some `rows`. The design's own groups count as shared."""
        treated = None if self.treated is None else self.treated[rows]
        groups = [] if self.gate.is_open else telling_groups(self.responses, self.gate.threshold)
        if count := len(groups):
            matrix = np.column_stack([*(group[rows] for group in groups), matrix])
            own = np.arange(count).repeat(2).reshape(-1, 2)
            parents = None if parents is None else np.vstack([own, parents + count])
        return self.gate.columns(matrix, scores, treated, parents)[count:]

    def linearised(self, arms: Arms) -> Self:
        """With an outcome whose effect in a group is how its log ratio differs from the site's.

        It is 0 throughout if the site has no log ratio of its own.
        """
        link, y = self.link, np.zeros(len(self.X))
        assert link is not None
        if link.is_finite(arms):
            risks = np.where(self.responses["t"] == 1, *arms.risks)
            y = link.slopes(risks) * (self.y - risks)
        return replace(self, responses=self.responses | {"y": y})

    @cached_property
    def experiment(self) -> Experiment:
        treated, known = self.responses["t"] == 1, self.responses.get("p")
        if known is None and self.randomised:
            known = self.design.treated_shares(treated)
        return Experiment(self.X, treated, self.y, known, self.design)

    @cached_property
    def scores(self) -> Array:
        """What the site's function is the mean of: outcomes, or doubly robust scores."""
        return self.gate.scores(self.experiment.effect_scores) if self.task == "causal" else self.y


def link_of(estimand: Estimand) -> Link | None:
    return Link(odds=estimand.scale == "odds_ratio") if estimand.is_ratio else None


def usable_positions(X: Array, responses: dict[str, Array]) -> Array:
    """The rows with an outcome and an arm, in an order that does not depend on the file's."""
    usable = np.flatnonzero(np.isfinite(list(responses.values())).all(axis=0))
    return usable[row_order([values[usable] for values in (*responses.values(), *X.T)])]


def usable_rows(X: Array, responses: dict[str, Array]) -> tuple[Array, dict[str, Array]]:
    usable = usable_positions(X, responses)
    return X[usable], {role: values[usable] for role, values in responses.items()}


def row_order(keys: list[Array]) -> Array:
    """As np.lexsort(keys), but each earlier key is read only where all the later ones tie."""
    order = np.argsort(keys[-1], kind="stable")
    tied, groups, values = np.arange(len(order)), np.zeros(len(order), int), keys[-1][order]
    for key in keys[-2::-1]:
        same = (values[1:] == values[:-1]) & (groups[1:] == groups[:-1])
        if not same.any():
            break
        still = np.append(same, False) | np.append(False, same)
        tied, groups = tied[still], np.append(0, np.cumsum(~same))[still]
        values = key[order[tied]]
        within = np.lexsort([values, groups])
        order[tied], values = order[tied][within], values[within]
    return order
