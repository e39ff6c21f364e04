"""Match arguments that have one entry per site, person or grid point by their labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from metahunt.core.errors import InputError, listing


def label_text(value: Any) -> str:
    """A label or level as text, in which 1 and 1.0 are the same."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def own_labels(*arguments: Any) -> pd.Index | None:
    """The best index among the arguments: names before numbers, and numbers before 0, 1, 2, …"""
    indexes = [value.index for value in arguments if isinstance(value, pd.Series | pd.DataFrame)]
    return min(indexes, key=lambda index: (_is_whole(index), _is_default(index)), default=None)


def by_column(table: Any) -> Any:
    """The columns as rows, so that `in_one_order` can match them."""
    return table.T if isinstance(table, pd.DataFrame) else None


def placeholder(labels: pd.Index | None) -> pd.Series | None:
    """An argument for `in_one_order` that stands for labels remembered from a fit."""
    return None if labels is None else pd.Series(0, labels)


def in_one_order(arguments: Mapping[str, Any]) -> list[Any]:
    """The arguments, with their entries in the order of the first that has labels.

    The keys name them in messages. An argument without labels is taken by position, which is
    refused if the labelled ones disagree on what that position means. Lengths are left to the
    caller, since one number may stand for all.
    """
    values = {
        name: pd.Series(value) if isinstance(value, Mapping) else value
        for name, value in arguments.items()
    }
    tables = {n: v for n, v in values.items() if isinstance(v, pd.Series | pd.DataFrame)}
    count = max(map(len, tables.values()), default=0)
    tables = {name: table for name, table in tables.items() if len(table) == count}
    best = own_labels(*tables.values())
    if best is None:
        return list(values.values())
    labelled = {name: table for name, table in tables.items() if _comparable(table.index, best)}
    first, *others = labelled
    moved = []
    for name in others:
        order = _positions(labelled[first].index, labelled[name].index, first, name)
        if order is not None:
            values[name] = labelled[name].iloc[order]
            moved.append(name)
    for name, value in values.items():
        if moved and name not in labelled and _order_matters(value):
            raise InputError(
                f"{first} and {moved[0]} have their labels in different orders, so the order of "
                f"{name}, which has none, is unknown. Give it the same labels."
            )
    return list(values.values())


def _is_whole(index: pd.Index) -> bool:
    return pd.api.types.is_integer_dtype(index)


def _is_default(index: pd.Index) -> bool:
    return _is_whole(index) and index.equals(pd.RangeIndex(len(index)))


def _comparable(index: pd.Index, best: pd.Index) -> bool:
    """False for mere row numbers: 0, 1, 2, … beside other labels, or integers beside names."""
    if index is best or not _is_whole(index):
        return True
    if _is_whole(best):
        return not _is_default(index) or bool(index.isin(best).all())
    return bool(index.map(str).isin(best.map(label_text)).any())


def _positions(wanted: pd.Index, own: pd.Index, first: str, name: str) -> Any:
    """Where each wanted label lies in `own`, or None if they are already in one order."""
    if wanted.equals(own):
        return None
    if _is_default(wanted) or _is_default(own):
        raise InputError(
            f"One of {first} and {name} is numbered 0, 1, 2, … and the other is in another order, "
            "so their rows could match by label or by position. Use .sort_index() on both for "
            "the first, or .to_numpy() for the second."
        )
    wanted, own = (pd.Index([label_text(label) for label in index]) for index in (wanted, own))
    if wanted.equals(own):
        return None
    if len(missing := wanted.difference(own)) or len(own.difference(wanted)):
        lacks = f"{name} lacks {listing(missing)}" if len(missing) else f"{name} has others"
        raise InputError(
            f"{first} and {name} have different labels: {lacks}. Give them the same labels, or "
            "use .to_numpy() to match them by position."
        )
    if wanted.has_duplicates:
        raise InputError(
            f"{first} and {name} are in different orders, and cannot be matched because the "
            f"label {listing(wanted[wanted.duplicated()].unique())} is repeated."
        )
    return own.get_indexer(wanted)


def _order_matters(value: Any) -> bool:
    entries = np.asarray(value, dtype=object)
    return entries.ndim > 0 and bool((entries != entries[:1]).any())
