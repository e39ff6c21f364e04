"""Every site's rows in one encoding, for the methods that need rows."""

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.participants.table import Participants
from metahunt.sites.features import Features, filled
from metahunt.sites.nuisance import Experiment
from metahunt.sites.sample import experiment_of, usable_rows


class PooledRows:
    def __init__(self, participants: Participants, covariates: list[str]) -> None:
        self._sites = dict(participants.by_site())
        frames = {name: filled(site.covariates(covariates)) for name, site in self._sites.items()}
        self.features = features = Features(pd.concat(frames.values()))
        self.names = features.names
        self._in_file_order = {name: features(frame) for name, frame in frames.items()}
        self.covariates = {name: X[np.lexsort(X.T)] for name, X in self._in_file_order.items()}
        self.means = {name: X.mean(axis=0) for name, X in self.covariates.items()}

    def usable(self, site: str, hypothesis: str) -> tuple[Array, dict[str, Array]]:
        return usable_rows(self._in_file_order[site], self._sites[site].responses(hypothesis))

    def experiment(self, site: str, hypothesis: str, randomised: bool | None) -> Experiment:
        return experiment_of(*self.usable(site, hypothesis), randomised)
