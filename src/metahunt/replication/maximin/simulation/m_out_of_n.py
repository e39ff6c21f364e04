"""The proposed interval against subsampling and the m-out-of-n bootstrap, in low dimension."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.seeds import derive_seed
from metahunt.estimators.cholesky import solve_in_place
from metahunt.estimators.compiled import compiled
from metahunt.estimators.simplex import minimise_on_simplex
from metahunt.replication.maximin.simulation.intervals import proposed_interval
from metahunt.replication.maximin.simulation.settings import ALPHA, Setting, load_settings

COVARIATES, ROWS, SITES = 30, 1000, 4
SIZES = {"subsample": (200, 300, 400, 500), "bootstrap": (200, 300, 400, 500, 1000)}
SCHEMES = [f"{scheme}_{size}" for scheme, sizes in SIZES.items() for size in sizes]


def compare_resampling(
    names: list[str], repetitions: Iterable[int], resamples: int, seed: int
) -> pd.DataFrame:
    """One row per setting and repetition, with every interval's ends.

    The error of least squares does not depend on the coefficients. So the settings share each
    repetition's covariates and noise, and every resample is solved once for all of them.
    """
    settings, records = load_settings(names, COVARIATES, ROWS), []
    for repetition in repetitions:
        generator = np.random.default_rng(derive_seed(seed, "resampling", repetition))
        data = generator.standard_normal((SITES, ROWS, COVARIATES + 1))
        whole = (data.swapaxes(1, 2) @ data / ROWS)[:, None]
        estimates = plug_in(settings, whole)
        rows = [
            proposed_interval(setting, sites[:, :, :-1], sites[:, :, -1], repetition, seed)
            for setting in settings
            for sites in [data[: len(setting.coefs)]]
        ]
        for scheme in SIZES:
            for size, moments in resampled_moments(data, scheme, resamples, generator):
                roots = np.sqrt(size / ROWS) * (plug_in(settings, moments) - estimates)
                ends = estimates - np.quantile(roots, [1 - ALPHA / 2, ALPHA / 2], axis=1).T
                for row, (lower, upper) in zip(rows, ends, strict=True):
                    row |= {f"{scheme}_{size}_lower": lower, f"{scheme}_{size}_upper": upper}
        records += rows
    return pd.DataFrame(records)


def resampled_moments(
    data: Array, scheme: str, resamples: int, generator: np.random.Generator
) -> Iterator[tuple[int, Array]]:
    """Second moments of each site's resamples. A larger resample extends the smaller one."""
    sites, rows, columns = data.shape
    if scheme == "bootstrap":
        picks = generator.integers(rows, size=(sites, resamples, SIZES[scheme][-1]))
    else:
        picks = generator.permuted(np.tile(np.arange(rows), (sites, resamples, 1)), axis=2)
    sums, done = np.zeros((sites, resamples, columns, columns)), 0
    for size in SIZES[scheme]:
        _add_products(data, np.ascontiguousarray(picks[:, :, done:size]), sums)
        done = size
        yield size, sums / size


def plug_in(settings: list[Setting], moments: Array) -> Array:
    """Maximin estimates from least squares, settings × resamples.

    `moments` is sites × resamples of the second moments of the covariates and then the noise.
    """
    errors = _least_squares(moments).swapaxes(0, 1)
    counts = {len(setting.coefs) for setting in settings}
    pooled = {count: moments[:count, :, :-1, :-1].mean(axis=0) for count in counts}
    estimates = []
    for setting in settings:
        count = len(setting.coefs)
        coefs = setting.coefs + errors[:, :count]
        weights = minimise_on_simplex(coefs @ pooled[count] @ coefs.swapaxes(1, 2))
        estimates.append(np.sum(weights * (coefs @ setting.loading), axis=1))
    return np.array(estimates)


@compiled()
def _add_products(data: Array, picks: Array, sums: Array) -> None:
    block = np.empty((picks.shape[2], data.shape[2]))
    for site in range(picks.shape[0]):
        for resample in range(picks.shape[1]):
            for row in range(len(block)):
                pick = picks[site, resample, row]
                for column in range(block.shape[1]):
                    block[row, column] = data[site, pick, column]
            products = np.dot(block.T, block)
            for i in range(len(products)):
                for j in range(len(products)):
                    sums[site, resample, i, j] += products[i, j]


@compiled()
def _least_squares(moments: Array) -> Array:
    size = moments.shape[2] - 1
    solutions = moments[:, :, size, :size].copy()
    for site in range(moments.shape[0]):
        for resample in range(moments.shape[1]):
            solve_in_place(moments[site, resample].copy(), solutions[site, resample], size)
    return solutions
