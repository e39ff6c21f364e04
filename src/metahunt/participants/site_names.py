"""Site names. One site under two spellings would count twice, or be its own source."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from metahunt.core.errors import InputError, listing, suggestion
from metahunt.core.names import composed, folded
from metahunt.study.settings import DataSettings

MAX_SITES = 5000


def site_name(text: str) -> str:
    return composed(text).strip()


def as_site_names(cells: pd.Series, study: DataSettings, path: Path) -> pd.Series:
    distinct = cells.unique()
    if len(distinct) > MAX_SITES:
        raise InputError(
            f"{path}: the column {study.site!r} has {len(distinct):,} sites; the limit is "
            f"{MAX_SITES:,}. Check that it names sites, not participants."
        )
    names = {cell: site_name(cell) for cell in distinct}
    refuse_twins(names.values(), study, str(path))
    return cells.map(names)


def refuse_twins(names: Iterable[str], study: DataSettings, place: str) -> None:
    if study.data.case_sensitive_sites:
        return
    seen: dict[str, str] = {}
    for name in names:
        if (twin := seen.setdefault(folded(name), name)) != name:
            raise InputError(
                f"{place}: the sites {listing([twin, name])} differ only in letter case or "
                "spacing. Spell one site one way, or set data.case_sensitive_sites: true if they "
                "are different sites."
            )


def require_sites(names: list[str], known: list[str], key: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"{key}: there is no site {name!r}. {suggestion(name, known)}")
