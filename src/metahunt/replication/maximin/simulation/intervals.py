"""Repetitions of the proposed interval."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from metahunt.core.arrays import Array
from metahunt.core.seeds import derive_seed
from metahunt.estimators.maximin.effects import site_effects
from metahunt.estimators.maximin.model import Maximin
from metahunt.replication.maximin.simulation.settings import ALPHA, Setting, load_settings


def simulate_intervals(
    names: list[str],
    repetitions: Iterable[int],
    covariates: int,
    seed: int,
    rows: int | None = None,
) -> pd.DataFrame:
    """One row per setting and repetition, each with a seed of its own.

    `rows` replaces the settings' own number of rows a site.
    """
    settings, records = load_settings(names, covariates, rows), []
    for repetition in repetitions:
        for setting in settings:
            generator = np.random.default_rng(derive_seed(seed, setting.name, repetition))
            Xs = generator.standard_normal((len(setting.coefs), setting.rows, covariates))
            noise = generator.standard_normal(Xs.shape[:2])
            records.append(proposed_interval(setting, Xs, noise, repetition, seed))
    return pd.DataFrame(records)


def proposed_interval(
    setting: Setting, Xs: Array, noise: Array, repetition: int, seed: int
) -> dict[str, Any]:
    """The default `Maximin`, and the same without the inflation of its draws."""
    model = Maximin(random_state=derive_seed(seed, "draws", setting.name, repetition))
    model.fit(Xs, setting.outcomes(Xs, noise))
    uninflated = clone(model).set_params(inflation=0.0).fit_summaries(model.summaries_)
    effects = site_effects(model.summaries_, [], setting.loading[None])
    record = {
        "setting": setting.name,
        "repetition": repetition,
        "truth": setting.truth,
        "estimate": effects.estimates[0] @ model.weights_,
        "instability": model.instability(),
    }
    for prefix, fit in (("", model), ("uninflated_", uninflated)):
        (lower,), (upper,) = effects.interval(fit.sampled_weights_, ALPHA)
        record |= {f"{prefix}lower": lower, f"{prefix}upper": upper}
    return record
