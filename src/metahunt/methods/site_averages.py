"""Weighted averages and regressions of one number per site."""

from typing import Any

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.meta_regression import MetaRegression
from metahunt.methods.case import Case, Method, Prediction


class SiteMean(Method):
    """The random-effects mean of the sources' functions, each averaged over the target's grid."""

    label = "Site mean"
    in_talk = False

    def predict_one(self, case: Case) -> Prediction:
        fit = MetaRegression().fit(None, case.functions @ case.grid_weights, case.variances)
        noise = np.median(case.variances * case.sizes) / case.target_size
        return Prediction.of(fit.predict(), fit.predict_interval(None, self.alpha, noise))


class DifferenceInMeans(Method):
    label = "DiffMeans"
    tasks = ("causal",)

    def predict_one(self, case: Case) -> Prediction:
        return regress_on_sites(case, case.estimates, case.variances, self.alpha)


def regress_on_sites(
    case: Case, estimates: Array, variances: Array, alpha: float, **details: Any
) -> Prediction:
    """The last step of DR, ebal and DiffMeans. The interval is that of the fitted mean."""
    sources, target = case.covariates_with_shift()
    fit = MetaRegression().fit(
        sources, estimates, np.where(variances > 0, variances, case.variances)
    )
    return Prediction.of(fit.predict(target), fit.confidence_interval(target, alpha), **details)
