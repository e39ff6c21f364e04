"""Every site's rows in one encoding, for the methods that need rows."""

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.participants.table import Participants
from metahunt.sites.aggregates import SiteResult
from metahunt.sites.disclosure.gate import Gate
from metahunt.sites.features import Features, filled
from metahunt.sites.sample import Sample
from metahunt.study.settings import DesignSettings


class PooledRows:
    def __init__(self, participants: Participants, covariates: list[str]) -> None:
        self._sites = dict(participants.by_site())
        frames = {name: filled(site.covariates(covariates)) for name, site in self._sites.items()}
        self.features = features = Features(pd.concat(frames.values()))
        self.names = features.names
        self._in_file_order = {name: features(frame) for name, frame in frames.items()}
        self.covariates, self.weights = dict[str, Array](), dict[str, Array]()
        for name, X in self._in_file_order.items():
            weights = self._sites[name].weights
            weights = np.ones(len(X)) if weights is None else np.nan_to_num(weights)
            order = np.lexsort([weights, *X.T])
            self.covariates[name], self.weights[name] = X[order], weights[order] / weights.mean()
        self.means = {name: self.average(name, X) for name, X in self.covariates.items()}

    def average(self, site: str, values: Array) -> Array:
        """Over the site's population. `values` has a row for each of its `covariates`."""
        return np.average(values, axis=0, weights=self.weights[site])

    def sample(self, result: SiteResult, study: DesignSettings) -> Sample:
        """The rows behind a result. For a ratio, their effect is the departure from its own."""
        X, rows = self._in_file_order[result.site], self._sites[result.site]
        sample = Sample.of(X, rows, study, result.hypothesis, result.task, Gate())
        return sample.linearised(arms) if (arms := result.adjusted_arms) else sample
