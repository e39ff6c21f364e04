"""Grids: the covariate profiles at which every site's function is evaluated."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.core.seeds import derive_seed
from metahunt.participants.table import Participants
from metahunt.sites.features import filled, typical_values
from metahunt.study.settings import DesignSettings


def build_grid(
    rows: Any, max_points: int | None = None, *, min_cell_size: int = 1, random_state: int = 0
) -> tuple[pd.DataFrame, Array]:
    """The distinct covariate rows, and weights that sum to 1.

    Beyond `max_points`, a random sample of the rows is used. With `min_cell_size` above 1, each
    point is instead the centre of at least that many similar rows, and is nobody's own row.
    """
    rows = filled(pd.DataFrame(rows))
    if not len(rows):
        raise InputError("A grid needs at least one row of covariates.")
    if not rows.shape[1]:
        return pd.DataFrame(index=[0]), np.ones(1)
    rows = rows.sort_values(list(rows.columns), ignore_index=True)
    if min_cell_size > 1:
        size = max(min_cell_size, -(-len(rows) // (max_points or len(rows))))
        points, counts = _coarsened(rows, size, min_cell_size)
    else:
        if max_points and len(rows.drop_duplicates()) > max_points:
            rows = rows.sample(max_points, random_state=random_state)
        points, counts = rows, np.ones(len(rows))
    points, index = _distinct(points)
    return points, np.bincount(index, counts) / counts.sum()


@dataclass(frozen=True)
class SharedGrid:
    """Every target's points, each stored once, so that a site model is evaluated once."""

    points: pd.DataFrame
    indices: dict[str, Array]
    weights: dict[str, Array]

    @classmethod
    def of(cls, grids: Mapping[str, tuple[pd.DataFrame, Array]]) -> "SharedGrid":
        points, index = _distinct(pd.concat([points for points, _ in grids.values()]))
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
    def from_dict(cls, content: dict[str, Any]) -> "SharedGrid":
        return cls(
            pd.DataFrame(content["points"], index=range(content["size"])),
            {name: np.array(index, dtype=int) for name, index in content["indices"].items()},
            {name: np.array(weights, dtype=float) for name, weights in content["weights"].items()},
        )


def shared_grid(targets: Participants, study: DesignSettings) -> SharedGrid:
    grids = {}
    for name, site in targets.by_site():
        if study.grid.private and len(site.frame) < study.limits.min_site_size:
            raise InputError(
                f"The target {name!r} has {len(site.frame)} rows, too few for a private grid: "
                f"limits.min_site_size is {study.limits.min_site_size}."
            )
        grids[name] = build_grid(
            site.covariates(study.covariates),
            study.grid.max_points,
            min_cell_size=study.limits.min_cell_size if study.grid.private else 1,
            random_state=derive_seed(study.seed, "grid", name),
        )
    return SharedGrid.of(grids)


def _distinct(rows: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    """The distinct rows in sorted order, and each row's position among them."""
    if not rows.shape[1]:
        return pd.DataFrame(index=[0]), np.zeros(len(rows), dtype=int)
    index = rows.groupby(list(rows.columns), dropna=False).ngroup().to_numpy()
    return rows.iloc[np.unique(index, return_index=True)[1]].reset_index(drop=True), index


def _coarsened(rows: pd.DataFrame, size: int, min_cell: int) -> tuple[pd.DataFrame, Array]:
    """Cell centres and counts. Rare levels never appear, nor a centre that few people match."""
    numeric = [name for name in rows if pd.api.types.is_numeric_dtype(rows[name])]
    common = rows.copy()
    for name in rows.columns.difference(numeric):
        common[name] = rows[name].where(rows[name].map(rows[name].value_counts()) >= min_cell)
    encoded = pd.get_dummies(common, dtype=float).fillna(0)
    X = ((encoded - encoded.mean()) / encoded.std()).fillna(0).to_numpy()
    cells = _partition(X, size) if len(rows) >= min_cell else []
    centres = pd.DataFrame(
        [
            typical_values(common.iloc[cell]) | rows[numeric].iloc[cell].mean().round(10).to_dict()
            for cell in cells
        ],
        columns=rows.columns,
    ).astype(rows.dtypes.to_dict() | dict.fromkeys(numeric, float))
    distinct, index = _distinct(pd.concat([centres, rows]))
    matches = np.bincount(index[len(centres) :], minlength=len(distinct))[index[: len(centres)]]
    safe = (matches == 0) | (matches >= min_cell)
    if not safe.any():
        raise InputError(
            f"No grid of these {len(rows)} rows hides everyone in a cell of {min_cell}. "
            "Use fewer covariates, or merge rare levels."
        )
    return centres[safe], np.array([len(cell) for cell in cells])[safe]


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
