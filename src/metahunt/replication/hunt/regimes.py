"""Simulated sites whose functions, and expected functions, are known."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from metahunt.core.arrays import Array

GRID = np.linspace(0, 1, 50)


@dataclass(frozen=True)
class Regime:
    sites: int = 50
    bases: int = 4
    covariates: int = 4
    informative: int = 2
    effect: str = "linear"  # or "curved" or "absent"
    strength: float = 1.0  # of the covariates, on the log-weight scale
    concentration: float = 10.0  # of the weights about their mean; low makes sites pure
    noise: float = 0.25  # standard deviation of the estimation error at a site of 200
    size_spread: float = 0.7  # standard deviation of log size
    off_hull: float = 0.0  # standard deviation of what the bases cannot express


REGIMES = {
    "baseline": Regime(),
    "10 sites": Regime(sites=10),
    "20 sites": Regime(sites=20),
    "150 sites": Regime(sites=150),
    "500 sites": Regime(sites=500),
    "low noise": Regime(noise=0.03),
    "high noise": Regime(noise=0.8),
    "equal sizes": Regime(size_spread=0),
    "very unequal sizes": Regime(size_spread=1.5),
    "pure sites": Regime(strength=2.5, concentration=3),
    "no pure site": Regime(strength=0.4, concentration=50),
    "curved effects": Regime(effect="curved"),
    "absent effects": Regime(effect="absent"),
    "all covariates matter": Regime(informative=4),
    "12 covariates": Regime(covariates=12),
    "8 bases": Regime(bases=8),
    "not low rank": Regime(off_hull=0.4),
}


@dataclass(frozen=True)
class Sample:
    covariates: Array
    sizes: Array
    expected: Array  # E[f | W]
    true: Array
    observed: Array
    bases: Array

    def take(self, sites: slice) -> Sample:
        per_site = (self.covariates, self.sizes, self.expected, self.true, self.observed)
        return Sample(*(values[sites] for values in per_site), bases=self.bases)  # type: ignore[misc]


def simulate(regime: Regime, targets: int, seed: int) -> tuple[Sample, Sample]:
    """Sources and targets from one population. Each seed has new bases and coefficients."""
    rng = np.random.default_rng(seed)
    count = regime.sites + targets
    bases = 1 + _smooth_curves(rng, regime.bases, terms=10)
    W = rng.normal(size=(count, regime.covariates))
    drivers = W[:, : regime.informative]
    if regime.effect == "curved":
        drivers = np.column_stack([np.sqrt(2) * np.sin(2 * drivers), np.abs(drivers) * 1.6 - 1.3])
    drivers = drivers * (regime.effect != "absent") / np.sqrt(drivers.shape[1])
    mean_weights = softmax(
        regime.strength * drivers @ rng.normal(size=(drivers.shape[1], regime.bases)), axis=1
    )
    weights = np.array([rng.dirichlet(regime.concentration * row + 1e-9) for row in mean_weights])
    # Half the variance off the hull follows the covariates; the rest is each site's own.
    off_hull = regime.off_hull / np.sqrt(2)
    systematic = off_hull * drivers @ _smooth_curves(rng, drivers.shape[1], terms=20)
    true = weights @ bases + systematic + off_hull * _smooth_curves(rng, count, terms=20)
    sizes = np.maximum(np.round(200 * np.exp(regime.size_spread * rng.normal(size=count))), 10)
    errors = 0.9 * _smooth_curves(rng, count, terms=20) + 0.436 * rng.normal(size=true.shape)
    observed = true + regime.noise * np.sqrt(200 / sizes)[:, None] * errors
    sample = Sample(W, sizes, mean_weights @ bases + systematic, true, observed, bases)
    return sample.take(slice(regime.sites)), sample.take(slice(regime.sites, None))


def _smooth_curves(rng: np.random.Generator, count: int, terms: int) -> Array:
    """Random cosine series with unit mean square."""
    orders = np.arange(terms)
    amplitudes = 1 / (1 + orders / 2)
    waves = np.cos(np.pi * orders[:, None] * GRID) * np.where(orders, np.sqrt(2), 1)[:, None]
    return rng.normal(size=(count, terms)) * amplitudes / np.linalg.norm(amplitudes) @ waves
