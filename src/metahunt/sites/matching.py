"""Reweight a grid, so that it stands for a population known only by its means and shares."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.estimators.balancing import TOLERANCE, balance
from metahunt.sites.aggregates import SiteProfile
from metahunt.sites.features import filled


@dataclass(frozen=True)
class Goals:
    """The means and shares of a profile that some points could match."""

    terms: list[tuple[str, str]]  # a covariate, and a level or ""
    values: Array  # points × terms
    means: Array

    @classmethod
    def of(cls, points: pd.DataFrame, profile: SiteProfile) -> Goals:
        terms, columns, means = [], [], []
        for column, values in filled(points).dropna(axis=1).items():
            if (name := str(column)) in profile.means:
                terms.append((name, ""))
                columns.append(values.to_numpy(float))
                means.append(profile.means[name])
            for level, share in profile.shares.get(name, {}).items():
                terms.append((name, level))
                columns.append((values == level).to_numpy(float))
                means.append(share)
        return cls(terms, np.array(columns).reshape(len(terms), len(points)).T, np.array(means))

    def of_covariates(self, names: list[str]) -> Goals:
        kept = [place for place, (name, _) in enumerate(self.terms) if name in names]
        return Goals([self.terms[place] for place in kept], self.values[:, kept], self.means[kept])

    def spread(self, weights: Array) -> Array:
        return np.asarray(np.sqrt(weights @ (self.values - weights @ self.values) ** 2))

    def matching(self, weights: Array) -> Array:
        """The weights nearest to `weights` in entropy that give the means, or come close."""
        varying = np.ptp(self.values, axis=0) > 0
        if not varying.any():
            return weights
        centre, spread = weights @ self.values[:, varying], self.spread(weights)[varying]
        X, means = (
            (own - centre) / spread for own in (self.values[:, varying], self.means[varying])
        )
        return np.asarray(balance(X, means[None], np.log(weights))[0][0])

    def can_hold(self, weights: Array) -> bool:
        """Whether some weights on the points give all the means."""
        gaps = np.abs(self.matching(weights) @ self.values - self.means)
        return bool((gaps <= TOLERANCE * self.spread(weights) + 1e-9 * np.abs(self.means)).all())


def matched_weights(points: pd.DataFrame, weights: Array, profile: SiteProfile) -> Array:
    return Goals.of(points, profile).matching(weights)
