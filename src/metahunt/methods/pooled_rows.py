"""Every site's rows in one encoding, for the methods that need rows."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.participants.table import Participants
from metahunt.sites.aggregates import SiteResult
from metahunt.sites.disclosure.gate import Gate
from metahunt.sites.features import Features, filled
from metahunt.sites.sample import Sample, row_order
from metahunt.study.settings import DesignSettings


class PooledRows:
    def __init__(self, participants: Participants, covariates: list[str]) -> None:
        own = participants.covariates(covariates)
        places = dict(sorted(participants.frame.groupby("site").indices.items()))
        self.features = Features(_filled_by_site(own, places.values()))
        rest = participants.with_covariates([]).frame
        weights = participants.weights
        weights = np.ones(len(own)) if weights is None else np.nan_to_num(weights)
        self.covariates, self.weights = dict[str, Array](), dict[str, Array]()
        self._sites: dict[str, Participants] = {}
        for name, rows in places.items():
            X = self.features(filled(own.take(rows)))
            order = row_order([weights[rows], *X.T])  # so that the file's order rounds nothing
            site, rows = str(name), rows[order]
            self.covariates[site], self.weights[site] = (
                X[order],
                weights[rows] / weights[rows].mean(),
            )
            self._sites[site] = replace(participants, frame=rest.take(rows))
        self.means = {name: self.average(name, X) for name, X in self.covariates.items()}

    def average(self, site: str, values: Array) -> Array:
        """Over the site's population. `values` has a row for each of its `covariates`."""
        return np.average(values, axis=0, weights=self.weights[site])

    def sample(self, result: SiteResult, study: DesignSettings) -> Sample:
        """The rows behind a result. For a ratio, their effect is the departure from its own."""
        X, rows = self.covariates[result.site], self._sites[result.site]
        sample = Sample.of(X, rows, study, result.hypothesis, result.task, Gate())
        return sample.linearised(arms) if (arms := result.adjusted_arms) else sample


def _filled_by_site(rows: pd.DataFrame, places: Iterable[Array]) -> pd.DataFrame:
    if not rows.isna().to_numpy().any():
        return rows
    return pd.concat([filled(rows.take(own)) for own in places])
