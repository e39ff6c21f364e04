"""Simulated participants at sites whose true functions are known.

A site's index is  shape(x) + moderation × driver × (1 + age / 2) + its own deviation(x),  with age
in standard deviations. The index is the effect, or the mean, on the scale of the outcome's link.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit

from metahunt.core.arrays import Array

COVARIATES = ["age", "income", "sex", "group"]
SITE_COVARIATES = ["driver", "idle"]  # only the first can matter
FEWEST_ROWS, MOST_ROWS = 20, 2000
_GROUPS = {"a": 0.56, "b": 0.40, "rare": 0.04}
_WILD_FREEDOM = 3  # the heaviest tails of Student's t that have a variance

_MEANS: dict[str, Callable[[Array], Array]] = {
    "normal": lambda index: index,
    "skewed": lambda index: np.exp(index / 2),
    "rare": lambda index: expit(index - 3.8),  # a risk of about 4%
}


@dataclass(frozen=True)
class Population:
    sites: int
    rows: int  # at the median site
    effort: float  # studies per repetition; coverage varies less between studies of many sites
    shape: Literal["linear", "steps", "flat"] = "linear"
    outcome: Literal["normal", "skewed", "rare"] = "normal"
    task: Literal["causal", "prediction"] = "causal"
    moderation: float = 0.15
    heterogeneity: float = 0.2  # standard deviation of a site's own level; the noise's is 1
    own_shape: float = 0.05  # likewise, of each of its two own slopes and its own step
    wild: bool = False  # the deviations have heavy tails
    size_spread: float = 0.4  # standard deviation of log size


POPULATIONS = {
    "3 × 200": Population(3, 200, 1.5),
    "3 × 2,000, far apart": Population(3, 2000, 1.5, heterogeneity=0.6, size_spread=0),
    "5 × 100": Population(5, 100, 1),
    "10 × 200": Population(10, 200, 0.75),
    "40 × 200": Population(40, 200, 0.2),
    "200 × 20": Population(200, 20, 0.1, size_spread=0),
    "6 × 2,000, steps": Population(6, 2000, 0.5, "steps", size_spread=0),
    "20 × 200, steps": Population(20, 200, 0.3, "steps"),
    "80 × 50, steps": Population(80, 50, 0.15, "steps"),
    "15 × 20 to 2,000": Population(15, 150, 0.4, size_spread=1.5),
    "15 × 300, own shapes": Population(15, 300, 0.4, "steps", own_shape=0.25),
    "15 × 150, no variation": Population(
        15, 150, 0.3, "flat", moderation=0, heterogeneity=0, own_shape=0
    ),
    "8 × 300, wild sites": Population(8, 300, 0.75, heterogeneity=0.4, wild=True),
    "30 × 200, wild sites": Population(30, 200, 0.25, heterogeneity=0.4, wild=True),
    "12 × 200, skewed": Population(12, 200, 0.5, outcome="skewed", heterogeneity=0.3),
    "15 × 500, rare events": Population(15, 500, 0.4, outcome="rare", heterogeneity=0.4),
    "means: 12 × 100, steps": Population(12, 100, 0.5, "steps", task="prediction"),
    "means: 8 × 100, skewed": Population(
        8, 100, 0.75, outcome="skewed", task="prediction", heterogeneity=0.4
    ),
    "means: 20 × 100, rare events": Population(
        20, 100, 0.4, outcome="rare", task="prediction", heterogeneity=0.5
    ),
}


class World:
    """One study's draw from a population: its sites, their people, and the truth about them."""

    def __init__(self, population: Population, seed: int) -> None:
        self.population, self._rng = population, np.random.default_rng(seed)
        self._threshold = self._rng.uniform(-0.8, 0.8)  # so that no step sits on a lucky quantile

    def sources(self) -> pd.DataFrame:
        """The study's rows: covariates, `treated` and `outcome`."""
        population, rng = self.population, self._rng
        sizes = population.rows * np.exp(population.size_spread * rng.normal(size=population.sites))
        sizes = np.clip(sizes.round(), FEWEST_ROWS, MOST_ROWS).astype(int)
        people = self._people("source", sizes)
        deviations = np.repeat(self._deviations(len(sizes)), sizes, axis=0)
        treated = np.concatenate([rng.permutation(size) % 2 for size in sizes])
        means = self._means(people, deviations, treated if population.task == "causal" else 1)
        if population.outcome == "rare":
            outcomes = (rng.random(len(means)) < means).astype(float)
        elif population.outcome == "skewed":
            outcomes = means * rng.lognormal(-0.5, 1, len(means))  # the factor's mean is 1
        else:
            outcomes = means + rng.normal(size=len(means))
        return people.assign(treated=treated, outcome=outcomes)

    def targets(self, count: int, rows: int) -> pd.DataFrame:
        return self._people("target", np.full(count, rows))

    def possible_functions(self, people: pd.DataFrame, pairs: int) -> Array:
        """Draws × people: true functions that a new site with these people could have.

        No method sees a new site's own deviation, so one prediction can be judged against many.
        They come in opposite pairs, which makes their mean exact for a normal outcome.
        """
        drawn = self._deviations(pairs)
        deviations = np.vstack([drawn, -drawn])[:, None, :]
        treated = self._means(people, deviations, 1)
        if self.population.task == "prediction":
            return treated
        return treated - self._means(people, deviations, 0)

    def _people(self, prefix: str, sizes: Array) -> pd.DataFrame:
        rng, count = self._rng, sizes.sum()
        driver, idle, older, richer = np.repeat(rng.normal(size=(4, len(sizes))), sizes, axis=1)
        age = 0.3 * older + rng.normal(size=count)
        log_income = 0.3 * richer + 0.3 * age + 0.9 * rng.normal(size=count)
        return pd.DataFrame(
            {
                "site": np.repeat([f"{prefix}{n + 1}" for n in range(len(sizes))], sizes),
                "age": (50 + 10 * age).round(),
                "income": (30 * np.exp(0.6 * log_income)).round(1),
                "sex": rng.choice(["f", "m"], count),
                "group": rng.choice(list(_GROUPS), count, p=list(_GROUPS.values())),
                "driver": driver,
                "idle": idle,
            }
        )

    def _deviations(self, count: int) -> Array:
        """Sites × (level, two slopes, a step, and the level among controls)."""
        population, rng = self.population, self._rng
        draws = rng.normal(size=(count, 5))
        if population.wild:
            draws *= np.sqrt((_WILD_FREEDOM - 2) / rng.chisquare(_WILD_FREEDOM, (count, 1)))
        return draws * [population.heterogeneity, *[population.own_shape] * 3, 0.3]

    def _means(self, people: pd.DataFrame, deviations: Array, treated: Array | int) -> Array:
        population = self.population
        age = (people["age"].to_numpy(float) - 50) / 10
        income = np.log(people["income"].to_numpy(float) / 30) / 0.6
        female, rare = (
            (people["sex"] == "f").to_numpy(float),
            (people["group"] == "rare").to_numpy(),
        )
        level, by_age, by_sex, by_income, control = np.moveaxis(deviations, -1, 0)
        shape = {
            "linear": 0.3 * age + 0.3 * female + 1.2 * rare,
            "steps": 0.6 * (age > self._threshold)
            + 0.35 * female * income
            + 0.4 * np.maximum(-income - 0.3, 0),
            "flat": np.zeros(len(age)),
        }[population.shape]
        index = 0.2 + shape + population.moderation * people["driver"].to_numpy() * (1 + age / 2)
        index = index + level + by_age * age + by_sex * (2 * female - 1)
        index = index + by_income * np.sign(income - self._threshold)
        if population.task == "causal":
            index = control + 0.4 * age + 0.3 * np.tanh(income) + treated * index
        return _MEANS[population.outcome](index)
