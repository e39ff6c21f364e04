"""A simulated study shaped like Many Labs: unequal sites, a few experiments, a known truth."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from metahunt.core.seeds import derive_seed


def simulate_study(
    seed: int, sites: int, site_size: int, hypotheses: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The participants, and each site's true average effect and mean outcome.

    Each site mixes three basis functions, with weights that follow its covariates. `site_size`
    is typical; one site in 18 is a large online panel. Every third hypothesis has one effect
    everywhere, and every second has a yes-or-no outcome.
    """
    rng = np.random.default_rng(derive_seed(seed, "simulated participants"))
    panel = np.arange(sites) % 18 == 17
    online, abroad = panel | (rng.random(sites) < 0.25), rng.random(sites) < 0.35
    sizes = np.round(site_size * np.where(panel, 8, 0.7 + rng.exponential(0.4, sites))).astype(int)
    site = np.repeat(np.arange(sites), sizes)
    count = len(site)
    older = np.where(panel, 14, 2 + 3 * online * rng.random(sites))
    age = np.minimum(18 + rng.exponential(older[site]), 85).round()
    female = rng.random(count) < rng.uniform(0.45, 0.8, sites)[site]
    leaning = rng.normal(0.4, 0.5, sites)
    politics = np.clip(rng.normal(leaning[site], 1.4), -3, 3).round()
    names = np.array([f"simulated_{number + 1:02d}" for number in range(sites)])
    columns = {
        "site": names[site],
        "setting": np.where(online, "online", "lab")[site],
        "abroad": abroad[site].astype(int),
        "age": np.where(rng.random(count) < 0.01, np.nan, age),
        "gender": np.where(female, "female", "male"),
        "politics": politics,
    }
    traits = np.column_stack([np.ones(count), np.tanh((age - 22) / 8), female - 0.5, politics / 3])
    drivers = np.column_stack([online - 0.3, abroad - 0.35, leaning - 0.4]) * [1, 2, 1]

    def mixture(rng: np.random.Generator, spread: float) -> np.ndarray:
        bases = spread * rng.normal(size=(3, 4)) * [1, 0.5, 0.5, 0.5]
        means = softmax(drivers @ rng.normal(size=(3, 3)), axis=1)
        weights = np.array([rng.dirichlet(12 * row + 1e-6) for row in means])
        return ((weights @ bases)[site] * traits).sum(axis=1)

    truth = []
    for number in range(1, hypotheses + 1):
        rng = np.random.default_rng(derive_seed(seed, "simulated hypothesis", number))
        control = mixture(rng, 0.6)
        treated = control + 0.5 + mixture(rng, 0.0 if number % 3 == 0 else 0.7)
        if number % 2 == 0:
            control, treated = 1 / (1 + np.exp(-1.7 * control)), 1 / (1 + np.exp(-1.7 * treated))
        arm = rng.integers(0, 2, count)
        mean = np.where(arm, treated, control)
        outcome = rng.random(count) < mean if number % 2 == 0 else mean + rng.normal(size=count)
        columns[f"treated{number}"] = arm
        columns[f"outcome{number}"] = np.where(
            rng.random(count) < 0.02, np.nan, np.round(1.0 * outcome, 3)
        )
        averages = {"effect": treated - control, "mean": (treated + control) / 2}
        averages = {key: np.bincount(site, values) / sizes for key, values in averages.items()}
        truth.append(pd.DataFrame({"outcome": f"outcome{number}", "site": names, **averages}))
    return pd.DataFrame(columns), pd.concat(truth, ignore_index=True)
