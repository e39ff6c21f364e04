"""MetaHunt with its defaults, and as published."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metahunt.estimators.hunt.model import MetaHunt
from metahunt.estimators.hunt.selection import describe
from metahunt.estimators.hunt.spa import TUNING_GRID
from metahunt.estimators.multilevel.model import share_evidence
from metahunt.estimators.multilevel.predictive import Predictive
from metahunt.estimators.multilevel.ratio import RatioPredictive
from metahunt.methods.case import SHIFT, Case, Fit, Method, Prediction, with_positions

_DENOISINGS = {describe(choice): choice for choice in TUNING_GRID}


@dataclass(frozen=True)
class Forecast:
    """The default's answer for one case. Everything that is said of the target derives from it."""

    case: Case
    fit: Fit
    predictive: Predictive

    def prediction(self, alpha: float) -> Prediction:
        case, average = self.case, self.predictive.average()
        noise = case.published_noise
        noisy = average.with_noise(noise) if noise else self.predictive.study(case.target_size)
        study = noisy.interval(alpha)
        interval = average.interval(alpha) if case.is_new else study
        function, outside = self.predictive.values(), ", ".join(case.outside())
        details: dict[str, Any] = {"outside": outside}
        if isinstance(self.predictive, RatioPredictive):
            details["control_risk"] = self.predictive.control_risk
        return Prediction.of(average.mean, interval, study, function=function, **details)


def forecasts(cases: Sequence[Case]) -> list[Forecast]:
    """For one target's hypotheses, which learn together which site covariates matter."""
    fits = [case.fit() for case in cases]
    share_evidence([fit.posterior for fit in fits])
    return [
        Forecast(case, fit, _predictive(case, fit)) for case, fit in zip(cases, fits, strict=True)
    ]


def _predictive(case: Case, fit: Fit) -> Predictive:
    predictive = fit.posterior.predict(fit.target)
    if case.is_new and fit.posterior.shape is None and case.has_functions:
        # With nothing but function values, only the hunt lets the shape follow site covariates.
        W, position = with_positions(case.covariates, case.positions)
        model = MetaHunt(position=position)
        model.fit(W[:-1], case.functions, case.grid_weights, case.sizes)
        predictive = predictive.with_shape(model.predict(W[-1:])[0])
    if case.link and (control := fit.control):
        risks = control.posterior.predict(control.target)
        ratios = RatioPredictive.of(predictive, risks, case.link)
        has_shape = fit.posterior.shape is not None
        return ratios.carried_from(fit.posterior.reference, risks) if has_shape else ratios
    return predictive


class DefaultMetaHunt(Method):
    label = "MetaHunt"
    in_talk = False
    stage = "metahunt"

    def applies_to(self, case: Case) -> bool:
        return True

    def predict(self, cases: Sequence[Case]) -> list[Prediction]:
        return [forecast.prediction(self.alpha) for forecast in forecasts(cases)]


class PublishedMetaHunt(Method):
    """K and the denoising are tuned for each target, on its sources alone."""

    label = "MetaHunt (published)"
    stage = "metahunt"
    tuned: pd.DataFrame | None = None  # from `tune`, where an earlier rule has run it

    def tune(self, case: Case) -> pd.DataFrame:
        """The cross-validation error of each candidate, with the chosen one marked."""
        model = self._fit(case, self.study.n_bases, "cv")
        curve = model.cv_results_
        assert curve is not None
        chosen = curve["denoise"] == describe(model.denoise_)
        chosen &= curve["n_bases"] == max(model.n_bases_, curve["n_bases"].min())
        return curve.assign(
            chosen=chosen, task=case.task, hypothesis=case.hypothesis, site=case.target
        )

    def predict_one(self, case: Case) -> Prediction:
        curve = self.tune(case) if self.tuned is None else self.tuned
        own = (curve["site"] == case.target) & (curve["hypothesis"] == case.hypothesis)
        choice = curve[own & curve["chosen"]].iloc[0]
        # Without a cross-validation error, the functions span too few dimensions for any K.
        denoise = [_DENOISINGS[choice["denoise"]]] if np.isfinite(choice["cv_error"]) else "cv"
        model = self._fit(case, int(choice["n_bases"]), denoise)
        if case.positions.shape[1]:
            model.calibrate_relative(SHIFT, case.shifts()[:-1, :-1])
        target = case.covariates_with_shift()[1]
        return Prediction.of(
            model.predict(target, "mean"),
            model.predict_interval(target, self.alpha, functional="mean"),
            function=model.predict(target)[0],
            n_bases=model.n_bases_,
            denoise=describe(model.denoise_),
            converged=model.converged_,
            unconverged_folds=choice["unconverged_folds"],
        )

    def _fit(self, case: Case, n_bases: Any, denoise: Any) -> MetaHunt:
        model = MetaHunt(n_bases, denoise, "dirichlet", random_state=case.seed(self.study, "folds"))
        return model.fit(case.covariates_with_shift()[0], case.functions, case.grid_weights)
