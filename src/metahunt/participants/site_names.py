"""Site names. One site under two spellings would count twice, or be its own source."""

import re
from collections.abc import Iterable

import pandas as pd

from metahunt.core.errors import InputError, listing, suggestion
from metahunt.core.names import composed, folded
from metahunt.participants.column import Column, spread
from metahunt.study.settings import DataSettings

MAX_SITES = 5000


def site_name(text: str) -> str:
    return composed(text).strip()


def as_site_names(column: Column, study: DataSettings) -> pd.Series:
    codes, distinct = column.distinct()
    if len(distinct) > MAX_SITES:
        raise InputError(
            f"{column.origin}: the column {study.site!r} has {len(distinct):,} sites; the limit is "
            f"{MAX_SITES:,}. Check that it names sites, not participants."
        )
    names = list(map(site_name, distinct))
    refuse_twins(names, study, str(column.origin))
    return spread(codes, names)


def refuse_twins(names: Iterable[str], study: DataSettings, place: str) -> None:
    if study.data.case_sensitive_sites:
        return
    seen: dict[str, str] = {}
    for name in names:
        # Another format may have stored site 07 as 7, or as 7.0.
        whole = re.fullmatch(r"0*(\d+)(\.0)?", name)
        if (twin := seen.setdefault(whole[1] if whole else folded(name), name)) != name:
            difference = "zeros" if whole else "letter case or spacing"
            raise InputError(
                f"{place}: the sites {listing([twin, name])} differ only in {difference}. Spell "
                "one site one way, or set data.case_sensitive_sites: true if they are different "
                "sites."
            )


def require_sites(names: list[str], known: list[str], key: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"{key}: there is no site {name!r}. {suggestion(name, known)}")
