"""Weighted averages and regressions of one number per site."""

from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from metahunt.core.arrays import Array
from metahunt.estimators.meta_regression import MetaRegression
from metahunt.methods.case import Case, Method, Prediction


class SiteMean(Method):
    """The random-effects mean of the sources' functions, each averaged over the target's grid.

    A source without a function counts by its estimate.
    """

    label = "Site mean"
    in_talk = False

    def applies_to(self, case: Case) -> bool:
        return True

    def predict_one(self, case: Case) -> Prediction:
        averages = case.functions @ case.grid_weights
        averages = np.where(np.isnan(averages), case.estimates, averages)
        fit = MetaRegression().fit(None, averages, case.variances)
        for_study = fit.predict_interval(None, self.alpha, case.target_noise)
        interval = fit.predict_interval(None, self.alpha) if case.is_new else for_study
        function = np.average(case.functions, axis=0, weights=1 / (case.variances + fit.tau2_))
        return Prediction.of(fit.predict(), interval, for_study, function=function)


class DifferenceInMeans(Method):
    label = "DiffMeans"
    tasks = ("causal",)

    def applies_to(self, case: Case) -> bool:
        return bool(np.isfinite(case.estimates).all())

    def predict_one(self, case: Case) -> Prediction:
        return regress_on_sites(case, case.estimates, case.variances, self.alpha)


def regress_on_sites(
    case: Case, estimates: Array, variances: Array, alpha: float, **details: Any
) -> Prediction:
    """The last step of DR, ebal and DiffMeans.

    A held-out site gets the talk's interval, which is for the fitted mean. A new site gets a
    prediction interval, widened from normal to Student's t since the heterogeneity is estimated.
    """
    sources, target = case.covariates_with_shift()
    fit = MetaRegression().fit(
        sources, estimates, np.where(variances > 0, variances, case.variances)
    )
    if not case.is_new:
        return Prediction.of(fit.predict(target), fit.confidence_interval(target, alpha), **details)
    centre, freedom = fit.predict(target), max(len(sources) - len(fit.encoder_.terms) - 2, 1)
    widening = stdtrit(freedom, 1 - alpha / 2) / ndtri(1 - alpha / 2)
    for_truth, for_study = (
        [
            centre + widening * (bound - centre)
            for bound in fit.predict_interval(target, alpha, noise)
        ]
        for noise in (0.0, case.target_noise)
    )
    return Prediction.of(centre, for_truth, for_study, **details)
