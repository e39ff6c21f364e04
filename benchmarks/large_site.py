"""The error of the function at a site of 300,000 rows, with and without the bound on trees."""

import numpy as np

from metahunt.estimators.design import Design
from metahunt.sites.learners import Learner
from metahunt.sites.nuisance import Experiment
from metahunt.study.sections import LearnerChoice, Trees

ROWS, GROWN = 300_000, 6  # trees in each of two forests; the default numbers are extrapolated


def truth(X: np.ndarray) -> np.ndarray:
    return np.tanh(2 * X[:, 0]) + 0.5 * X[:, 1] * (X[:, 2] > 0)


def main() -> None:
    rng = np.random.default_rng(0)
    X, points = rng.normal(size=(ROWS, 3)), rng.normal(size=(20_000, 3))
    arm, noise = rng.random(ROWS) < 0.5, rng.normal(size=ROWS)
    design = Design.of(ROWS, None, None, None)
    trial = Experiment(X, arm, arm * truth(X) + noise, np.full(ROWS, 0.5), design)

    def errors(name: str, params: dict[str, float], seed: int) -> np.ndarray:
        learner = Learner(LearnerChoice(name=name, params=params), GROWN, 5, seed)
        if name == "causal_forest":
            return learner.fit_effect(trial)(points) - truth(points)
        return learner.fit_regression(X, truth(X) + noise)(points) - truth(points)

    forests = ("random_forest", 1.0, Trees().prediction), ("causal_forest", 0.45, Trees().causal)
    for name, share, trees in forests:
        for label, params in (("bounded", {}), ("unbounded", {"max_samples": share})):
            first, second = (errors(name, params, seed) for seed in (0, 1))
            # What two forests share stays with more trees; the rest falls as one over their number.
            squared = np.mean(first * second + (first - second) ** 2 / 2 * GROWN / trees)
            print(f"{name:<15}{label:<11}root mean squared error {np.sqrt(squared):.3f}")


if __name__ == "__main__":
    main()
