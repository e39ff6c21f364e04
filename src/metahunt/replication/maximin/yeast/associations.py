"""Each marker's effect in every medium, its maximin effect, and how far that generalises."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from metahunt.estimators.maximin.effects import site_effects
from metahunt.estimators.maximin.model import Maximin
from metahunt.estimators.maximin.results import effects_frame

ALPHA = 0.05
CORRELATED, INDEPENDENT = "correlated", "independent"
STABLE, SPECIFIC, OTHER = "Maximin", "A training medium, not maximin", "Neither"


def medium_effects(markers: pd.DataFrame, growth: pd.DataFrame) -> pd.DataFrame:
    """The debiased lasso in each medium alone."""
    frames = []
    for medium, X, y in _measured(markers, growth):
        effects = Maximin(fit_intercept=False).fit([X], [y]).to_frame(alpha=ALPHA)
        frames.append(_numbered(effects).assign(medium=medium))
    return pd.concat(frames, ignore_index=True)


def maximin_effects(
    markers: pd.DataFrame, growth: pd.DataFrame, deltas: list[float]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The effects and the media's weights, for each δ and for both views of the errors."""
    media, Xs, ys = zip(*_measured(markers, growth), strict=True)
    individuals = [y.index for y in ys]
    linked = [
        Maximin(delta, fit_intercept=False).fit(Xs, ys, individuals=individuals) for delta in deltas
    ]
    sites = linked[0].summaries_
    separate = [Maximin(delta, fit_intercept=False).fit_summaries(sites) for delta in deltas]
    # The projection directions take most of the time, and all these fits have the same ones.
    joint = site_effects(sites, linked[0].overlaps_, np.eye(markers.shape[1]))
    alone = replace(joint, covariance=joint.covariance * np.eye(len(sites)))
    frames, weights = [], []
    for errors, fits, effects in ((CORRELATED, linked, joint), (INDEPENDENT, separate, alone)):
        for fit in fits:
            key = {"errors": errors, "delta": fit.delta_}
            frame = effects_frame(effects, fit.sampled_weights_, list(markers), ALPHA)
            frames.append(_numbered(frame).assign(**key))
            shares = dict(zip(media, fit.weights_, strict=True))
            weights.append(key | shares | {"instability": fit.instability()})
    return pd.concat(frames, ignore_index=True), pd.DataFrame(weights)


def generalisation(
    media: pd.DataFrame, maximin: pd.DataFrame, training: list[str], level: float
) -> pd.DataFrame:
    """For each maximin fit and marker: its group, and the media in which it is significant.

    `same_sign` counts the test media among those where the effect has the maximin estimate's sign.
    """
    found = media.pivot(index="number", columns="medium", values="q_value") <= level
    counts = pd.DataFrame(
        {"all_media": found.sum(axis=1), "test_media": found.drop(columns=training).sum(axis=1)}
    )
    markers = maximin.join(counts, on="number")
    signs = np.sign(media.pivot(index="number", columns="medium", values="estimate")) * found
    tested = signs.drop(columns=training).loc[markers.number].to_numpy()
    markers["same_sign"] = (tested * markers[["estimate"]].to_numpy() > 0).sum(axis=1)
    conditions = [markers.q_value <= level, markers.all_media > markers.test_media]
    return markers.assign(group=np.select(conditions, [STABLE, SPECIFIC], OTHER))


def _measured(
    markers: pd.DataFrame, growth: pd.DataFrame
) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    for medium in growth:
        y = growth[medium].dropna()
        yield medium, markers.loc[y.index], y


def _numbered(effects: pd.DataFrame) -> pd.DataFrame:
    return effects.reset_index(names="marker").assign(number=np.arange(1, len(effects) + 1))
