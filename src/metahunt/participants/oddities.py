"""Notes on data that can be read, but are probably not what their owner meant."""

import re

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.errors import listing
from metahunt.core.names import folded
from metahunt.participants.column import Column
from metahunt.participants.numerals import NO, YES, counted, number_text
from metahunt.study.sections import Hypothesis

_WILD_GAP = 3  # times the range of all other values; a skewed tail thins out more gradually
_MOST_WILD = 3  # distinct values at each end, as in 997, 998 and 999
_FEWEST_ROWS = 10  # with fewer, far-out values and identical rows arise by chance
_USUAL_CODE = re.compile(r"0|-\d|-?([6-9])\1*[6-9](\.9+)?")  # as -1, 88, 998 or 99.9


def wild_value_note(column: Column, numbers: Array, name: str) -> str | None:
    """Points to values that lie far from all the others, as an undeclared missing code does.

    The note goes out with the results, so it quotes only usual codes: all else is somebody's value.
    """
    ordered = np.sort(numbers[~np.isnan(numbers)])
    if len(ordered) < _FEWEST_ROWS:
        return None
    values = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    cuts = [(low, high) for low in range(_MOST_WILD + 1) for high in range(_MOST_WILD + 1)]
    for low, high in sorted(cuts[1:], key=sum, reverse=True):
        rest = values[low : max(len(values) - high, 0)]
        if len(rest) < 2:
            continue
        gaps = [rest[0] - values[low - 1]] if low else []
        gaps += [values[-high] - rest[-1]] if high else []
        if min(gaps) > _WILD_GAP * (rest[-1] - rest[0]):
            wild = (numbers < rest[0]) | (numbers > rest[-1])
            if wild.sum() < len(ordered) / 2:
                side = "from" if low and high else "below" if low else "above"
                return (
                    f"{name}: {_as_codes(numbers[wild])}, in {counted(wild.sum(), 'row')}, lies "
                    f"far {side} all the others; the first is in {column.place(wild)}. If it is a "
                    f"code or a mistake, set data.missing or columns.{name}.range."
                )
    return None


def _as_codes(values: Array) -> str:
    texts = [number_text(value) for value in np.unique(values)]
    codes = list(filter(_USUAL_CODE.fullmatch, texts))
    if not codes:
        return "a value"
    return listing(codes) + (" or another value" if len(codes) < len(texts) else "")


def reversed_answer_note(column: Column, name: str) -> str | None:
    """With 1 = yes and 2 = no, an effect on the codes has the opposite sign to that on a yes."""
    codes = {folded(label): code for code, label in column.labels.items()}
    yes, no = ([codes[word] for word in words - {"0", "1"} if word in codes] for words in (YES, NO))
    if yes and no and (yes, no) != (["1"], ["0"]):
        return (
            f"{name} is analysed as its codes, {column.described(yes[0])} and "
            f"{column.described(no[0])}. For the share of yes, set columns.{name}.groups to "
            f"{{1: {yes[0]}, 0: {no[0]}}}."
        )
    return None


def other_arms_note(column: Column, hypotheses: list[Hypothesis]) -> str | None:
    """A third arm that no hypothesis compares, or a mistyped one, takes its rows out."""
    if not all(own.treated and own.control for own in hypotheses):
        return None
    used = column.matches(code for own in hypotheses for code in (*own.treated, *own.control))
    if (rest := ~(used | column.is_empty | column.gaps())).any():
        return (
            f"{column.name}: {column.take(rest).values_present()} is neither treated nor control, "
            f"which leaves out {counted(rest.sum(), 'row')}."
        )
    return None


def separate_rows_note(frame: pd.DataFrame, hypothesis: str, covariates: list[str]) -> str | None:
    """In a file with a row for each visit, outcomes and covariates never meet."""
    measured = frame[f"y:{hypothesis}"].notna().to_numpy()
    known = {name: frame[f"x:{name}"].notna().to_numpy() for name in covariates}
    apart = [name for name, has in known.items() if has.any() and not (has & measured).any()]
    if apart and measured.any():
        return (
            f"In {hypothesis}, no row with an outcome has a value of {listing(apart)}, so these "
            "are filled in for everyone. The data need one row for each participant."
        )
    return None


def identical_site_notes(frame: pd.DataFrame) -> list[str]:
    """A file that was copied under another name counts one site twice."""
    outcomes = [name for name in frame if name.startswith("y:")]
    # Outcomes alone clear nearly every site, at a fraction of the cost.
    suspects = [site for group in _alike(frame, outcomes) for site in group]
    columns = [name for name in frame if name.startswith(("x:", "y:", "t:"))]
    return [
        f"The sites {listing(group)} have identical rows. If one is a copy, remove it: each would "
        "predict the other perfectly."
        for group in _alike(frame[frame["site"].isin(suspects)], columns)
    ]


def _alike(frame: pd.DataFrame, columns: list[str]) -> list[list[str]]:
    """Groups of sites with the same rows, in any order."""
    if frame.empty or not columns:
        return []
    hashes = pd.util.hash_pandas_object(frame[columns], index=False)
    totals = hashes.groupby(frame["site"]).agg(["size", "sum"])
    groups = totals[totals["size"] >= _FEWEST_ROWS].groupby(["size", "sum"]).groups.values()
    return sorted(list(sites) for sites in groups if len(sites) > 1)
