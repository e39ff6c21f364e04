"""The errors and warnings that the package raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class MetaHuntError(Exception):
    """A failure that the user can mend. Commands show its message without a traceback."""


class InputError(MetaHuntError, ValueError):
    """A file, setting or argument is wrong. The message names it and the remedy."""


class DamagedFileError(MetaHuntError):
    """A work file was cut short or overwritten."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"The intermediate file {path} was damaged.")
        self.path = path


class MetaHuntWarning(UserWarning):
    """A result was returned, but needs care: an infinite interval, or extrapolation."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    names = [repr(str(item)) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """Point from a mistyped name to the nearest known one, or list them."""
    known = list(known)
    close = get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {listing(known, 20)}."
