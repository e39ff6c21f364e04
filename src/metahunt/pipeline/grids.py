"""The site models' values on the grids of one batch of targets. No rows pass this point."""

import json
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from metahunt.core.arrays import Array
from metahunt.core.files import PathLike, read_arrays, read_json, write_arrays
from metahunt.sites.layout import Layout
from metahunt.study.batches import batch_of


def evaluate_on_grid(
    layout: PathLike, fits: Sequence[PathLike], batch: str, output: PathLike
) -> None:
    plan = Layout.from_dict(read_json(layout))
    needed = [plan.grid.indices[target] for target in batch_of(plan.targets, batch)]
    points = np.unique(np.concatenate([np.zeros(0, int), *needed]))
    gathered: dict[tuple[str, str], dict[str, Array]] = defaultdict(dict)
    for path in fits:
        stored = read_arrays(path)
        for (hypothesis, task, site), values in zip(
            json.loads(str(stored["keys"])), stored["values"], strict=True
        ):
            gathered[task, hypothesis][site] = values[points]
    arrays = {"points": points, "keys": json.dumps(list(gathered))}
    for number, key in enumerate(list(gathered)):
        sites = gathered.pop(key)
        arrays[f"values{number}"] = np.array([sites[name] for name in sorted(sites)])
    write_arrays(output, arrays)


class StoredValues:
    def __init__(self, path: PathLike, layout: Layout) -> None:
        self._stored, self._indices = read_arrays(path), layout.grid.indices
        self._numbers = {
            tuple(key): n for n, key in enumerate(json.loads(str(self._stored["keys"])))
        }

    def __call__(self, task: str, hypothesis: str, target: str) -> Array:
        columns = np.searchsorted(self._stored["points"], self._indices[target])
        return self._stored[f"values{self._numbers[task, hypothesis]}"][:, columns]
