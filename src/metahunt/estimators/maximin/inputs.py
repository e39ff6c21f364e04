"""Turn arrays and data frames into checked matrices, matching covariates by name."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array, finite_array
from metahunt.core.errors import InputError, listing

MOST_SITES = 125  # Γ then has 7,875 entries, and their covariance takes 500 MB
MOST_COVARIATES = 3000  # each site's covariance then takes 72 MB
type Names = list[str] | None


def column_names(table: Any, what: str) -> Names:
    """A data frame's column names, or None for an array."""
    if not hasattr(table, "columns"):
        return None
    names = [str(name) for name in table.columns]
    if len(set(names)) < len(names):
        repeated = sorted({name for name in names if names.count(name) > 1})
        raise InputError(f"{what} repeats the column(s) {listing(repeated)}. Rename them.")
    return names


def labels(names: Names, size: int) -> list[str]:
    return names or [f"x{column}" for column in range(size)]


def positions(own: Names, own_size: int, wanted: Names, size: int, what: str) -> Array:
    """Where each wanted covariate lies among `own`: by name if both have names, else in order."""
    if own is None or wanted is None:
        if own_size != size:
            raise InputError(f"{what} has {own_size} covariate(s), but {size} are expected.")
        return np.arange(size)
    index = {name: position for position, name in enumerate(own)}
    if missing := [name for name in wanted if name not in index]:
        raise InputError(f"{what} lacks the covariate(s) {listing(missing)}.")
    if extra := sorted(set(own) - set(wanted)):
        raise InputError(f"{what} has the unexpected covariate(s) {listing(extra)}. Drop them.")
    return np.array([index[name] for name in wanted])


def matched_rows(table: Any, names: Names, size: int, what: str) -> Array:
    """`table` as a matrix with the fitted covariates in their fitted order."""
    own = column_names(table, what)
    rows = finite_array(table, what, 2)
    return rows[:, positions(own, rows.shape[1], names, size, what)]


def loading_matrix(loadings: Any, names: Names, size: int) -> tuple[Array, list[str], bool]:
    """Return the loadings as rows, a label for each, and whether a single one was given."""
    known = labels(names, size)
    if loadings is None:
        return np.eye(size), known, False
    if isinstance(loadings, str):
        return _spread([[1.0]], [loadings], known), [loadings], True
    if isinstance(loadings, pd.DataFrame) and (names or set(loadings.columns) <= set(known)):
        return _spread(loadings, loadings.columns, known), list(map(str, loadings.index)), False
    if isinstance(loadings, Mapping) or (
        isinstance(loadings, pd.Series) and (names or set(loadings.index) <= set(known))
    ):
        keys = list(loadings.keys())
        return _spread([[loadings[key] for key in keys]], keys, known), ["loading"], True
    single = np.asarray(loadings, dtype=object).ndim == 1
    rows = matched_rows([loadings] if single else loadings, None, size, "The loading")
    if not len(rows):
        raise InputError("No loading was given.")
    index = loadings.index if isinstance(loadings, pd.DataFrame) else range(len(rows))
    return rows, ["loading"] if single else [str(label) for label in index], single


def _spread(values: Any, keys: Any, known: list[str]) -> Array:
    """Named loadings may leave covariates out, which then count as zero."""
    keys = [str(key) for key in keys]
    if unknown := [key for key in keys if key not in known]:
        raise InputError(
            f"The loading names {listing(unknown)}, but the covariates are {listing(known)}."
        )
    given = finite_array(values, "The loading", 2)
    if not given.size or len(set(keys)) < len(keys):
        raise InputError("A loading must name at least one covariate, and each only once.")
    rows = np.zeros((len(given), len(known)))
    rows[:, [known.index(key) for key in keys]] = given
    return rows


def by_site(entries: Any, what: str, sites: Sequence[str] | None = None) -> dict[str, Any]:
    """Name the entries of a list or dict with one entry per site, in the order of `sites`."""
    if hasattr(entries, "columns") or not hasattr(entries, "__len__"):
        raise InputError(f"{what} must be a list or dict with one entry per site.")
    if sites is not None and len(entries) != len(sites):
        raise InputError(f"{what} has {len(entries)} entries, but there are {len(sites)} sites.")
    if not 1 <= len(entries) <= MOST_SITES:
        raise InputError(
            f"{what} has {len(entries)} entries. Give one per site, for 1 to {MOST_SITES} sites."
        )
    if isinstance(entries, pd.Series) and not entries.index.equals(pd.RangeIndex(len(entries))):
        entries = dict(entries)
    if not isinstance(entries, Mapping):
        sites = sites or [f"site {number + 1}" for number in range(len(entries))]
        return dict(zip(sites, entries, strict=True))
    named = {str(site): entry for site, entry in entries.items()}
    if len(named) < len(entries):
        raise InputError(f"{what} has two sites whose names read the same.")
    if missing := [site for site in sites or [] if site not in named]:
        raise InputError(f"{what} lacks the site(s) {listing(missing)}.")
    return {site: named[site] for site in sites or named}


def site_rows(Xs: Any, ys: Any) -> dict[str, tuple[Any, Any]]:
    """Each site's covariates and outcomes, by name."""
    Xs = by_site(Xs, "Xs")
    ys = by_site(ys, "ys", list(Xs))
    return {site: (Xs[site], ys[site]) for site in Xs}


def worst_score(score: Callable[[Any, Any], float], X: Any, y: Any) -> float:
    """The score at one site, or the lowest among a list or dict of sites."""
    if isinstance(X, pd.DataFrame) or all(np.ndim(row) == 1 for row in X):
        return score(X, y)
    scores = []
    for site, rows in site_rows(X, y).items():
        with naming_site(site):
            scores.append(score(*rows))
    return min(scores)


@contextmanager
def naming_site(site: str) -> Iterator[None]:
    """Put the site's name before any error about its input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"At {site}: {error}") from None


def check_target_rows(rows: Array) -> None:
    if len(rows) < 2 or not np.ptp(rows, axis=0).any():
        raise InputError("target needs at least two rows that differ.")
