"""The rows of one site that one hypothesis and task can use, as the gate lets them through."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metahunt.core.arrays import Array
from metahunt.sites.disclosure.gate import Gate
from metahunt.sites.nuisance import Experiment


@dataclass
class Sample:
    """In an order that does not depend on the file's. `positions` are those in the site's rows."""

    task: str
    positions: Array
    X: Array
    responses: dict[str, Array]
    randomised: bool | None
    gate: Gate

    @property
    def y(self) -> Array:
        return self.responses["y"]

    @property
    def treated(self) -> Array | None:
        """None unless the task contrasts the arms."""
        return self.responses["t"] == 1 if self.task == "causal" else None

    @property
    def arms(self) -> list[Array]:
        """The treated and the controls' outcomes, or everyone's."""
        return [self.y] if self.treated is None else [self.y[self.treated], self.y[~self.treated]]

    @property
    def has_few_events(self) -> bool:
        """If so, nothing that ties the outcome to covariates may be shared."""
        has_none = not self.gate.is_open and np.ptp(self.y) == 0
        return bool(has_none) or any(map(self.gate.has_few_events, [self.y, *self.arms]))

    @cached_property
    def experiment(self) -> Experiment:
        return experiment_of(self.X, self.responses, self.randomised)

    @cached_property
    def scores(self) -> Array:
        """What the site's function is the mean of: outcomes, or doubly robust scores."""
        return self.gate.scores(self.experiment.effect_scores) if self.task == "causal" else self.y


def experiment_of(X: Array, responses: dict[str, Array], randomised: bool | None) -> Experiment:
    treated = responses["t"] == 1
    known = responses.get("p", np.full(len(treated), treated.mean()) if randomised else None)
    return Experiment(X, treated, responses["y"], known)


def usable_positions(X: Array, responses: dict[str, Array]) -> Array:
    """The rows with an outcome and an arm, in an order that does not depend on the file's."""
    usable = np.flatnonzero(np.isfinite(list(responses.values())).all(axis=0))
    return usable[row_order([values[usable] for values in (*responses.values(), *X.T)])]


def usable_rows(X: Array, responses: dict[str, Array]) -> tuple[Array, dict[str, Array]]:
    usable = usable_positions(X, responses)
    return X[usable], {role: values[usable] for role, values in responses.items()}


def row_order(keys: list[Array]) -> Array:
    """As np.lexsort(keys), but the earlier keys are read only where the last one ties."""
    order = np.argsort(keys[-1], kind="stable")
    same = np.diff(keys[-1][order]) == 0
    if same.any():
        tied = np.append(same, False) | np.append(False, same)
        order[tied] = order[tied][np.lexsort([key[order[tied]] for key in keys])]
    return order
