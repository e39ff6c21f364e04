"""Reweight a grid, so that it stands for a population known only by its means and shares."""

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.estimators.balancing import balance
from metahunt.sites.aggregates import SiteProfile
from metahunt.sites.features import filled


def matched_weights(points: pd.DataFrame, weights: Array, profile: SiteProfile) -> Array:
    """The weights nearest to `weights` in entropy that give the profile's means, or come close."""
    columns, goals = [], []
    for name, values in filled(points).dropna(axis=1).items():
        if name in profile.means:
            columns.append(values.to_numpy(float))
            goals.append(profile.means[str(name)])
        for level, share in profile.shares.get(str(name), {}).items():
            columns.append((values == level).to_numpy(float))
            goals.append(share)
    X = np.array(columns).reshape(len(goals), len(weights)).T
    varying = np.ptp(X, axis=0) > 0
    if not varying.any():
        return weights
    X, means = X[:, varying], np.array(goals)[varying]
    centre = weights @ X
    spread = np.sqrt(weights @ (X - centre) ** 2)
    return balance((X - centre) / spread, ((means - centre) / spread)[None], np.log(weights))[0][0]
