"""Simulations of the advice on a site: python benchmarks/decisions.py [--repeats N].

They ask whether the first candidate beats a random one, whether a pilot's intervals cover and
narrow as promised, and how often variation between people is claimed.
"""

import argparse
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from metahunt import analyse
from metahunt.core.arrays import Array
from metahunt.reporting.tables import as_text

TAU, SIZE = 0.1, 200
ROWS: dict[str, Any] = {
    "site": "site",
    "covariates": ["x0", "x1", "x2", "x3"],
    "hypotheses": {"h": {"treatment": "arm", "outcome": "y"}},
    "randomised": True,
    "tasks": ["causal"],
    "methods": [],
    "learners": {"causal": "linear"},
    "validation_sites": 3,
}


def default(results: Any) -> pd.Series:
    return results.predictions.query("method == 'metahunt'").iloc[0]


def next_site(rng: np.random.Generator) -> dict[str, float]:
    """8 published sources, a target and 6 candidates. Effects are linear in 2 site covariates."""
    sites = pd.DataFrame(rng.normal(size=(15, 2)), columns=["a", "b"])
    truth = sites.to_numpy() @ rng.normal(0, 0.4, 2) + rng.normal(0, TAU, 15)
    sites = sites.assign(site=[f"s{n}" for n in range(15)], se=0.1, y=rng.normal(truth, 0.1))
    described = sites.set_index("site")[["a", "b"]].to_dict("index")
    candidates = {name: described[name] for name in sites["site"][9:]}

    def fit(rows: pd.DataFrame, **keys: Any) -> Any:
        return analyse(
            rows,
            site="site",
            site_covariates=["a", "b"],
            hypotheses={"h": {"estimate": "y", "se": "se"}},
            targets={"described": {"s8": described["s8"]}},
            methods=[],
            validation_sites=3,
            **keys,
        )

    before = fit(sites[:8], decisions={"candidates": {"described": candidates}})
    ranked = [sites.query("site == @name") for name in before.next_sites["candidate"]]
    errors = [
        (default(fit(pd.concat([sites[:8], own])))["estimate"] - truth[8]) ** 2 for own in ranked
    ]
    return {
        "squared error, no further site": (default(before)["estimate"] - truth[8]) ** 2,
        "squared error, a random candidate": np.mean(errors),
        "squared error, the first candidate": errors[0],
        "gain of the first over a random one": np.mean(errors) - errors[0],
    }


def people(
    rng: np.random.Generator, name: str, size: int, level: float, slope: float
) -> pd.DataFrame:
    """Only x0 modifies the effect. x1 predicts the outcome, and is correlated with x0."""
    X: Array = rng.normal(size=(size, 4))
    X[:, 1], X[:, 3] = 0.5 * X[:, 0] + X[:, 1], X[:, 3] > 1
    arm = np.arange(size) % 2
    y = X[:, 1] + arm * (level + slope * X[:, 0]) + rng.normal(size=size)
    return pd.DataFrame(X).add_prefix("x").assign(site=name, arm=arm, y=y)


def trial(rng: np.random.Generator, slope: float, size: int) -> dict[str, float]:
    """8 sources, and a pilot of `size` people."""
    levels = rng.normal(0, 3 * TAU, 9)
    rows = pd.concat(people(rng, f"s{n}", SIZE, own, slope) for n, own in enumerate(levels))
    target, keys = rows.query("site == 's0'"), ROWS | {"decisions": {"pilot_sizes": size}}
    before = analyse(rows, targets={"sites": ["s0"]}, **keys)
    own = people(rng, "s0", size, levels[0], slope)
    after = default(analyse(rows, targets={"sites": ["s0"], "pilot": own}, **keys))
    claims = before.variation.set_index("covariate")["more_than_noise"]
    groups = before.subgroups.query("covariate == 'x0'")
    inside = (levels[0] + slope * groups["value"]).between(groups["lower"], groups["upper"])
    return {
        "variation claimed at all": claims["(any)"],
        "claimed for x0": claims["x0"],
        "claimed for another covariate": claims[["x1", "x2", "x3"]].any(),
        "subgroups covered": inside.mean(),
        "covered after the pilot": after["lower"]
        < levels[0] + slope * target["x0"].mean()
        < after["upper"],
        "width before": before.pilot_sizes["width"].item(),
        "width promised": before.pilot_sizes["expected_width"].item(),
        "width after": after["upper"] - after["lower"],
    }


SIMULATIONS: dict[str, Callable[[np.random.Generator], dict[str, float]]] = {
    "next site": next_site,
    "no modifier, pilot of 10": lambda rng: trial(rng, 0, 10),
    "a modifier, pilot of 100": lambda rng: trial(rng, 0.25, 100),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=60)
    parser.add_argument("--only", choices=list(SIMULATIONS))
    given = parser.parse_args()
    for name in [given.only] if given.only else SIMULATIONS:
        with warnings.catch_warnings(action="ignore"):
            runs = [SIMULATIONS[name](np.random.default_rng(seed)) for seed in range(given.repeats)]
        table = pd.DataFrame(runs).astype(float).agg(["mean", "sem"]).T
        print(as_text(table.rename_axis(name).reset_index()), end="\n\n")


if __name__ == "__main__":
    main()
