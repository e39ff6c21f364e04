"""The mixtures of site functions that guard against the worst site."""

from typing import ClassVar

from metahunt.estimators.robust import FunctionalMaximin, MinimaxRegret
from metahunt.methods.case import Case, Method, Prediction


class MinimaxRegretFunction(Method):
    label = "Minimax regret"
    tasks = ("prediction",)
    estimator: ClassVar[type[MinimaxRegret | FunctionalMaximin]] = MinimaxRegret

    def predict_one(self, case: Case) -> Prediction:
        fit = self.estimator().fit(case.functions, case.grid_weights)
        interval = fit.predict_interval(self.alpha, functional="mean")
        return Prediction.of(fit.predict("mean"), interval, function=fit.predict())


class MaximinFunction(MinimaxRegretFunction):
    label = "Maximin"
    in_talk = False
    estimator = FunctionalMaximin
