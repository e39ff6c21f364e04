"""The gate. Every number that leaves a site or a target is computed from what it lets through.

It has two rules. Threshold: nothing rests on fewer than `threshold` people. Dominance: nobody
makes up most of a total. docs/federated.md says what each means for each number.
"""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.sites.disclosure.design import gated_design
from metahunt.sites.disclosure.dominance import (
    MOST_TIMES_THE_REST,
    Contributions,
    sides,
    top_coded,
    without_lone_value,
)
from metahunt.sites.disclosure.isolation import safe_columns
from metahunt.study.sections import Limits
from metahunt.study.settings import DesignSettings

# No setting goes lower: of two people, each could work out the other's value.
FEWEST_PEOPLE = 3
_MOST_BINS = 256  # of a covariate; trees gain nothing from more
_MOST_DRAWS = 100


@dataclass(frozen=True)
class Gate:
    """With a threshold of 1 it is open, and changes nothing."""

    threshold: int = 1

    @classmethod
    def of(cls, study: DesignSettings) -> Gate:
        return cls(max(study.limits.min_cell_size, FEWEST_PEOPLE) if study.grid.private else 1)

    @property
    def is_open(self) -> bool:
        return self.threshold <= 1

    def limits(self, asked: Limits) -> Limits:
        if self.is_open:
            return asked
        return asked.changed(
            min_site_size=max(asked.min_site_size, 2 * FEWEST_PEOPLE),
            min_arm_size=max(asked.min_arm_size, FEWEST_PEOPLE),
            min_leaf_size=max(asked.min_leaf_size, FEWEST_PEOPLE),
            min_cell_size=self.threshold,
        )

    def few(self, members: Array) -> bool:
        """Whether a mask holds some people, but too few."""
        return bool(0 < np.count_nonzero(members) < self.threshold)

    def covariates(self, rows: pd.DataFrame) -> pd.DataFrame:
        """What too few people have is missing, and dominant values are top-coded."""
        if self.is_open:
            return rows
        return pd.DataFrame({name: self._covariate(rows[name]) for name in rows}, rows.index)

    def _covariate(self, values: pd.Series) -> pd.Series:
        if not pd.api.types.is_numeric_dtype(values):
            return values.where(values.map(values.value_counts()).astype(float) >= self.threshold)
        numbers = values.to_numpy(float, na_value=np.nan, copy=True)
        present = np.isfinite(numbers)
        if present.any():
            differing = present & (numbers != np.median(numbers[present]))
            if self.few(differing) and 2 * differing.sum() < present.sum():
                present &= ~differing
        present &= not self.few(present)
        numbers[present] = top_coded(without_lone_value(numbers[present]))
        numbers[~present] = np.nan
        return pd.Series(numbers, values.index)

    def responses(self, responses: dict[str, Array]) -> dict[str, Array]:
        """Of the usable rows. Dominant outcomes are top-coded, in the site and then in each arm."""
        if self.is_open:
            return responses
        responses = responses | gated_design(responses, self.threshold, self.weights)
        y = top_coded(without_lone_value(responses["y"])).copy()
        for arm in [responses["t"] == 1, responses["t"] == 0] if "t" in responses else []:
            y[arm] = top_coded(y[arm])
        if (chances := responses.get("p")) is None:
            return responses | {"y": y}
        odds = chances / (1 - chances)
        capped = 1 / top_coded(1 / top_coded(odds))  # a person's weight is 1 + odds, or 1 + 1/odds
        chances = np.where(np.isclose(capped, odds), chances, capped / (1 + capped))
        return responses | {"y": y, "p": chances}

    def weights(self, weights: Array) -> Array:
        """Nobody has a weight of their own: neighbours in size share their mean."""
        return weights if self.is_open else self._binned(top_coded(weights))

    def narrowed(self, weights: Array) -> Array:
        """Weights so alike that none is dominant in any group of `threshold` people."""
        if self.is_open or np.ptp(weights) == 0:
            return weights
        reach = np.sqrt(MOST_TIMES_THE_REST * (self.threshold - 1))
        middle = np.exp(weights @ np.log(weights) / weights.sum())
        lowest = max(weights.min(), min(middle / reach, weights.max() / reach**2))
        narrowed = np.clip(weights, lowest, lowest * reach**2)
        return narrowed / narrowed.mean()

    def scores(self, scores: Array) -> Array:
        return scores if self.is_open else top_coded(scores)

    def has_few_events(self, y: Array) -> bool:
        """Whether so few differ from the usual outcome that their covariates could be traced."""
        return len(y) > 0 and self.few(y != np.sort(y)[len(y) // 2])

    def outcome_in_sums(self, y: Array, matrix: Array) -> Array:
        """Top-coded, so that it can be summed on either side of each indicator in `matrix`."""
        y, groups = y.copy(), [side for column in matrix.T for side in sides(column)]
        outcomes = Contributions(y, self.threshold)
        while found := next(filter(None, map(outcomes.dominant, groups)), None):
            person, y[person] = found
            outcomes.is_own[person] = False
        return y

    def binned(self, X: Array) -> Array:
        """For trees, whose splits would else be the midpoints of two people's values."""
        return X if self.is_open else np.column_stack([self._binned(column) for column in X.T])

    def _binned(self, column: Array) -> Array:
        distinct, index, counts = np.unique(column, return_inverse=True, return_counts=True)
        size, below = max(self.threshold, len(column) // _MOST_BINS), np.cumsum([0, *counts])
        centres, start = np.empty(len(distinct)), 0
        while start < len(distinct):
            stop = int(np.searchsorted(below, below[start] + size))
            if stop >= len(distinct) or len(column) - below[stop] < size:
                stop = len(distinct)
            values, people = distinct[start:stop], counts[start:stop]
            is_shared = people.max() >= self.threshold
            centre = values[people.argmax()] if is_shared else np.average(values, weights=people)
            centres[start:stop], start = centre, stop
        return centres[index]

    def columns(
        self,
        matrix: Array,
        scores: Array | None = None,
        treated: Array | None = None,
        parents: Array | None = None,
    ) -> Array:
        """A mask of the columns whose means, cross-products and products with `scores` may leave.

        Earlier columns have priority. `treated` marks the arms, if the scores contrast them.
        `parents` (columns × 2) gives the two columns that each is made from, or itself twice.
        """
        if self.is_open:
            return np.ones(matrix.shape[1], bool)
        if parents is None:
            parents = np.arange(matrix.shape[1]).repeat(2).reshape(-1, 2)
        groups = [np.ones(len(matrix), bool), *([] if treated is None else [treated, ~treated])]
        return safe_columns(matrix, self.threshold, groups, scores, parents)

    def thinned(self, X: Array) -> Array:
        """A mask of all rows of `X`, which is sorted, but for `threshold` drawn at random.

        Two sums of covariates over nearly the same people differ by the covariates of the few.
        The draw follows from the rows alone: nobody outside knows it, and asking again repeats it.
        """
        kept = np.ones(len(X), bool)
        if not self.is_open:
            rng = np.random.default_rng(zlib.crc32(X.astype(np.float32).tobytes()))
            columns = [Contributions(column, self.threshold) for column in X.T]
            for _ in range(_MOST_DRAWS):
                drawn = rng.permutation(len(X))[: self.threshold]
                if not any(column.dominant(drawn) for column in columns):
                    break
            kept[drawn] = False
        return kept

    def cell_means(self, values: Array, cells: list[Array]) -> Array:
        """Cells whose sum is one person's value share one mean, so the overall mean is kept."""
        means = np.array([values[cell].mean() for cell in cells])
        column = Contributions(values, self.threshold)
        pooled = [index for index, cell in enumerate(cells) if column.dominant(cell)]
        while pooled:
            members = np.concatenate([cells[index] for index in pooled])
            rest = np.setdiff1d(np.arange(len(cells)), pooled)
            if not (len(rest) and column.dominant(members)):
                means[pooled] = values[members].mean()
                break
            pooled.append(rest[np.abs(means[rest] - means[pooled].max()).argmin()])
        return means
