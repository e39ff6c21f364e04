"""Signs that whole groups were assigned to an arm, although the study does not say so."""

from contextlib import suppress

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import listing
from metahunt.participants.gathering import Source, gather_files
from metahunt.participants.recoding import Recoder
from metahunt.participants.stacking import File, Stack
from metahunt.participants.values import arms_of
from metahunt.study.settings import DataSettings

_FEWEST_REPEATS = 20  # people who share a group; so many never share their arm too by chance
_MOST_MIXED = 0.02  # of the groups, for mistakes in the data


def undeclared_cluster_notes(source: Source, study: DataSettings, unused: list[str]) -> list[str]:
    """Reads the `unused` columns, and names those whose groups each have one arm."""
    trials = {
        name: own for name, own in study.hypotheses.items() if own.treatment and not own.cluster
    }
    if not trials or not unused:
        return []
    study = study.changed(covariates=[], site_covariates=[])
    files, _ = gather_files(source, study, True, None, unused)
    recoder = Recoder(study, False, lambda _: None)
    found: dict[str, list[str]] = {}
    groups = [{other: _groups(file, other) for other in unused} for file in files]
    for name, hypothesis in trials.items():
        stack = Stack([file for file in files if name in file.hypotheses], {})
        sites = stack.at_first_value(recoder.recoded(stack, study.site)).distinct()[0]
        column = stack.at_first_value(recoder.recoded(stack, str(hypothesis.treatment)))
        arms = arms_of(column.with_value(sites < 0, None), hypothesis, f"hypotheses.{name}")
        held = [own for own, file in zip(groups, files, strict=True) if name in file.hypotheses]
        for other in unused:
            if _decides_the_arm(_stacked([own[other] for own in held]), sites, arms):
                found.setdefault(other, []).append(name)
    return [
        f"Each group of the column {column!r} has one arm of {listing(names, 3)}. If whole groups "
        f"were assigned, set cluster: {column}. Otherwise standard errors are too small."
        for column, names in found.items()
    ]


def _groups(file: File, name: str) -> Array:
    """Each person's group, or -1."""
    groups = np.full(file.person.max() + 1, -1, np.int32)
    with suppress(KeyError, TypeError):  # the file lacks the column, or it holds lists
        codes, values = file.cells.frame[name].factorize()
        is_gap = np.append(values.astype(str).isin(["", "NA"]), True)
        np.maximum.at(groups, file.person, np.where(is_gap[codes], -1, codes).astype(np.int32))
    return groups


def _stacked(parts: list[Array]) -> Array:
    """No group spans two files."""
    starts = np.cumsum([0, *(part.max() + 1 for part in parts)])
    return np.concatenate([np.where(p < 0, -1, p + n) for p, n in zip(parts, starts, strict=False)])


def _decides_the_arm(groups: Array, sites: Array, arms: Array) -> bool:
    known = (groups >= 0) & ~np.isnan(arms)
    if known.sum() <= np.count_nonzero(~np.isnan(arms)) / 2:
        return False
    # Sites may each count their groups from 1.
    group = pd.factorize(groups[known] * (sites.max() + 1) + sites[known])[0]
    sizes, treated = np.bincount(group), np.bincount(group, arms[known])
    shared = sizes > 1
    mixed = (treated > 0) & (treated < sizes)
    # Another coding of the arm, or a dose, has one group a site in at least one of the arms.
    fewest = min(np.sum(shared & (treated == 0)), np.sum(shared & (treated == sizes)))
    return bool(
        np.sum(sizes - 1) >= _FEWEST_REPEATS
        and mixed.sum() <= _MOST_MIXED * shared.sum()
        and fewest > len(np.unique(sites[known]))
    )
