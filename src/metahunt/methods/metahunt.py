"""MetaHunt with its defaults, and as published."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from metahunt.estimators.hunt.model import MetaHunt, share_evidence
from metahunt.estimators.hunt.selection import describe
from metahunt.estimators.hunt.spa import TUNING_GRID
from metahunt.methods.case import SHIFT, Case, Method, Prediction

_DENOISINGS = {describe(choice): choice for choice in TUNING_GRID}


class DefaultMetaHunt(Method):
    label = "MetaHunt"
    in_talk = False
    stage = "metahunt"

    def fit(self, cases: Sequence[Case]) -> list[tuple[MetaHunt, pd.DataFrame]]:
        """A model for each of one target's hypotheses, and the target's covariates for it."""
        fits = []
        for case in cases:
            # The shift between every pair of sites is the distance between their positions.
            position = pd.DataFrame(case.positions, case.covariates.index).add_prefix(f"{SHIFT} ")
            W = pd.concat([case.covariates, position], axis=1)
            model = MetaHunt(position=list(position.columns))
            fits.append((model.fit(W[:-1], case.functions, case.grid_weights, case.sizes), W[-1:]))
        share_evidence([model for model, _ in fits])
        return fits

    def predict(self, cases: Sequence[Case]) -> list[Prediction]:
        predictions = []
        for case, (model, target) in zip(cases, self.fit(cases), strict=True):
            outside = [name for name, beyond in model.encoder_.outside(target).items() if beyond[0]]
            interval = model.predict_interval(
                target, self.alpha, functional="mean", sample_sizes=case.target_size
            )
            details: dict[str, Any] = {"n_bases": model.n_bases_, "outside": ", ".join(outside)}
            predictions.append(Prediction.of(model.predict(target, "mean"), interval, **details))
        return predictions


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
            n_bases=model.n_bases_,
            denoise=describe(model.denoise_),
            converged=model.converged_,
            unconverged_folds=choice["unconverged_folds"],
        )

    def _fit(self, case: Case, n_bases: Any, denoise: Any) -> MetaHunt:
        model = MetaHunt(n_bases, denoise, "dirichlet", random_state=case.seed(self.study, "folds"))
        return model.fit(case.covariates_with_shift()[0], case.functions, case.grid_weights)
