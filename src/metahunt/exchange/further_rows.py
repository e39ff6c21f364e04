"""Rows that come beside a study's data, such as a pilot's, coded as its sources' are."""

from functools import partial
from pathlib import Path

import pandas as pd

from metahunt.exchange.protocol import Protocol
from metahunt.participants.formats.compressed import bare_name
from metahunt.participants.table import Participants, read_participants
from metahunt.participants.targets import refuse_unseen_levels
from metahunt.study.settings import DataSettings


def read_further_rows(
    source: list[Path] | pd.DataFrame,
    study: DataSettings,
    origin: Participants | Protocol,
    *,
    outcomes: bool,
    name: str | None = None,
) -> tuple[Participants, list[str]]:
    """Without a site column, they are of the site `name`, or else are named after their file."""
    name = name or ("unnamed" if isinstance(source, pd.DataFrame) else bare_name(source[0]))
    read = partial(read_participants, source, study, outcomes=outcomes, lone_site=name)
    if isinstance(origin, Protocol):
        return read(categorical=origin.categorical, labels=origin.labels)
    rows, notes = read(like=origin if len(origin.frame) else None)
    if outcomes:
        refuse_unseen_levels(origin, rows, study)
    return rows, notes
