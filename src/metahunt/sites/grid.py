"""Grids: the covariate profiles at which every site's function is evaluated."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array, finite_array
from metahunt.core.errors import InputError
from metahunt.core.seeds import derive_seed
from metahunt.participants.table import Participants
from metahunt.sites.disclosure.gate import Gate
from metahunt.sites.features import filled, typical_values
from metahunt.sites.sample import row_order
from metahunt.study.settings import DesignSettings


def build_grid(
    rows: Any,
    max_points: int | None = None,
    *,
    min_cell_size: int = 1,
    random_state: int = 0,
    weights: Any = None,
) -> tuple[pd.DataFrame, Array]:
    """The distinct covariate rows, and weights that sum to 1.

    Beyond `max_points`, a random sample of the rows is used. With `min_cell_size` above 1, each
    point is instead the centre of at least that many similar rows, and is nobody's own row.
    Rows count equally, or by their sampling `weights`.
    """
    rows = pd.DataFrame(rows)
    if not len(rows):
        raise InputError("A grid needs at least one row of covariates.")
    if not rows.shape[1]:
        return pd.DataFrame(index=[0]), np.ones(1)
    weights = np.ones(len(rows)) if weights is None else finite_array(weights, "weights", 1)
    if len(weights) != len(rows) or weights.min() <= 0:
        raise InputError("weights must hold one positive number for each row.")
    if min_cell_size > 1:
        size = max(min_cell_size, -(-len(rows) // (max_points or len(rows))))
        points, counts = _coarsened(rows, weights, size, Gate(min_cell_size))
    else:
        keys = _ranks(rows := filled(rows))
        order = row_order([weights, *keys])
        if max_points and _exceeds(keys, order, max_points):
            order = pd.Series(order).sample(max_points, random_state=random_state).to_numpy()
        points, counts = rows.iloc[order], weights[order]
    points, index = distinct_rows(points)
    return points, np.bincount(index, counts) / counts.sum()


@dataclass(frozen=True)
class SharedGrid:
    """Every target's points, each stored once, so that a site model is evaluated once."""

    points: pd.DataFrame
    indices: dict[str, Array]
    weights: dict[str, Array]

    @classmethod
    def of(cls, grids: Mapping[str, tuple[pd.DataFrame, Array]]) -> SharedGrid:
        points, index = distinct_rows(pd.concat([points for points, _ in grids.values()]))
        parts = np.split(index, np.cumsum([len(weights) for _, weights in grids.values()])[:-1])
        weights = {name: weights for name, (_, weights) in grids.items()}
        return cls(points, dict(zip(grids, parts, strict=True)), weights)

    def overall_weights(self) -> Array:
        """Over all points, with each target counting equally."""
        index, weights = (
            np.concatenate(list(part.values())) for part in (self.indices, self.weights)
        )
        return np.bincount(index, weights, len(self.points)) / len(self.weights)

    def to_dict(self) -> dict[str, Any]:
        columns = {
            name: values.astype(object).where(values.notna(), None).tolist()
            for name, values in self.points.items()
        }
        return {
            "size": len(self.points),
            "points": columns,
            "indices": self.indices,
            "weights": self.weights,
        }

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> SharedGrid:
        if content["size"] != max(map(len, content["points"].values()), default=1):
            raise ValueError("the grid's size is not its number of points")
        return cls(
            pd.DataFrame(content["points"], index=range(content["size"])),
            {name: np.array(index, dtype=int) for name, index in content["indices"].items()},
            {name: np.array(weights, dtype=float) for name, weights in content["weights"].items()},
        )


def shared_grid(
    targets: Participants,
    study: DesignSettings,
    described: Mapping[str, tuple[pd.DataFrame, Array]] | None = None,
) -> SharedGrid:
    """`described` holds the grids of targets that have no rows."""
    grids = dict(described or {})
    for name, site in targets.by_site():
        if study.grid.private and len(site.frame) < study.limits.min_site_size:
            raise InputError(
                f"The target {name!r} has {len(site.frame)} rows, too few for a private grid: "
                f"limits.min_site_size is {study.limits.min_site_size}."
            )
        grids[name] = build_grid(
            site.covariates(study.covariates),
            study.grid.max_points,
            min_cell_size=Gate.of(study).threshold,
            random_state=derive_seed(study.seed, "grid", name),
            weights=site.weights,
        )
    return SharedGrid.of(grids)


def _ranks(rows: pd.DataFrame) -> list[Array]:
    """Numbers that sort as each column does, with the first column last and gaps at the end."""
    keys = []
    for _, values in rows.items():
        if not pd.api.types.is_numeric_dtype(values):
            values = pd.Series(pd.factorize(values, sort=True)[0]).replace(-1, np.nan)
        keys.append(values.to_numpy(float, na_value=np.finfo(float).max))
    return keys[::-1]


def _sorted(rows: pd.DataFrame, weights: Array) -> tuple[pd.DataFrame, Array]:
    order = row_order([weights, *_ranks(rows)])
    return rows.iloc[order].reset_index(drop=True), weights[order]


def _is_new(keys: list[Array], order: Array) -> Array:
    """Whether each row, in that order, differs from the one before."""
    return np.append(True, np.any([np.diff(key[order]) != 0 for key in keys], axis=0))


def _exceeds(keys: list[Array], order: Array, most: int) -> bool:
    """Whether there are more than `most` distinct rows. One continuous column may settle it."""
    return any(_is_new(some, order).sum() > most for some in (keys[-1:], keys))


def distinct_rows(rows: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    """The distinct rows in sorted order, and each row's position among them."""
    index = np.zeros(len(rows), dtype=int)
    if not rows.shape[1]:
        return pd.DataFrame(index=[0]), index
    order = row_order(keys := _ranks(rows))
    is_new = _is_new(keys, order)
    index[order] = np.cumsum(is_new) - 1
    return rows.iloc[order[is_new]].reset_index(drop=True), index


def _coarsened(
    rows: pd.DataFrame, weights: Array, size: int, gate: Gate
) -> tuple[pd.DataFrame, Array]:
    """Cell centres and weights. A centre that only a few people's rows match is dropped."""
    rows, weights = _sorted(gate.covariates(rows), gate.weights(weights))
    numeric = [name for name in rows if pd.api.types.is_numeric_dtype(rows[name])]
    rows = filled(rows.fillna(rows[numeric].mean()))  # a median would be somebody's own value
    encoded = pd.get_dummies(rows, dtype=float).fillna(0)
    X = ((encoded - encoded.mean()) / encoded.std()).fillna(0).to_numpy()
    cells = _partition(X, size) if len(rows) >= gate.threshold else []
    levels = rows.drop(columns=numeric)
    centres = pd.DataFrame(
        [typical_values(levels.iloc[cell]) for cell in cells], columns=rows.columns
    ).astype(rows.dtypes.to_dict() | dict.fromkeys(numeric, float))
    for name in rows[numeric].dropna(axis=1):
        centres[name] = gate.cell_means(rows[name].to_numpy(), cells).round(10)
    distinct, index = distinct_rows(pd.concat([centres, rows]))
    matches = np.bincount(index[len(centres) :], minlength=len(distinct))[index[: len(centres)]]
    safe = (matches == 0) | (matches >= gate.threshold)
    if not safe.any():
        raise InputError(
            f"No grid of these {len(rows)} rows hides everyone in a cell of {gate.threshold}. "
            "Use fewer covariates, or merge rare levels."
        )
    return centres[safe], np.array([weights[cell].sum() for cell in cells])[safe]


def _partition(X: Array, size: int) -> list[Array]:
    """Split cells where that explains most variance, while both sides keep `size` rows."""
    cells, pending = [], [np.arange(len(X))]
    while pending:
        cell = pending.pop()
        order = np.argsort(X[cell], axis=0, kind="stable")
        ordered = np.take_along_axis(X[cell], order, axis=0)
        left = np.arange(1, len(cell))[:, None]
        sums = np.cumsum(ordered - ordered.mean(axis=0), axis=0)[:-1]
        allowed = (np.diff(ordered, axis=0) > 0) & (left >= size) & (len(cell) - left >= size)
        if not allowed.any():
            cells.append(cell)
            continue
        gain = np.where(allowed, sums**2 / (left * (len(cell) - left)), -1)
        cut, column = np.unravel_index(gain.argmax(), gain.shape)
        pending += [cell[order[: cut + 1, column]], cell[order[cut + 1 :, column]]]
    return cells
