"""Sites that work in other software, and send two plain tables."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from metahunt.core.errors import InputError, listing, suggestion
from metahunt.core.names import folded
from metahunt.exchange.protocol import Protocol
from metahunt.exchange.summary import Summary
from metahunt.participants.reading import read_cells
from metahunt.participants.site_names import site_name
from metahunt.participants.values import as_numbers, token
from metahunt.sites.aggregates import Exclusion, SiteProfile, SiteResult
from metahunt.study.settings import Study


def read_plain_sites(
    values: Sequence[Path], sites: Sequence[Path], protocol: Protocol
) -> list[Summary]:
    study = protocol.study
    profiles = [profile for path in sites for profile in _read_profiles(path, protocol, study)]
    sizes = {profile.name: profile.size for profile in profiles}
    results: dict[tuple[str, str, str], SiteResult] = {}
    for path in values:
        for result in _read_values(path, protocol, study, sizes):
            if (
                results.setdefault((result.site, result.hypothesis, result.task), result)
                is not result
            ):
                raise InputError(
                    f"{path} repeats site {result.site!r} for {result.hypothesis}. Pass each site "
                    "once."
                )
    wanted = [(name, task) for name in study.hypotheses for task in study.tasks_of(name)]

    def result_of(site: str, hypothesis: str, task: str) -> SiteResult:
        absent = SiteResult(site, hypothesis, task, 0, Exclusion("no values in the table"))
        return results.get((site, hypothesis, task), absent)

    return [Summary(p, [result_of(p.name, *key) for key in wanted]) for p in profiles]


def _read_profiles(path: Path, protocol: Protocol, study: Study) -> list[SiteProfile]:
    """One row per site: site, n, and each site covariate, or `name=level` for a share."""
    known = ["site", "n", *study.all_covariates]
    frame = read_cells(path, None, known).frame
    parts = {column: column.partition("=") for column in map(str, frame)}
    spellings = _spellings([typed for typed, _, _ in parts.values()], known)
    given = spellings.values()
    if missing := [name for name in ["site", "n", *study.site_covariates] if name not in given]:
        raise InputError(f"{path} has no column {listing(missing)}.")
    sizes = _numbers(frame, "n", path)
    if not (sizes > 0).all():
        raise InputError(
            f"{path}, row {(sizes > 0).idxmin()}: n must be the site's number of participants."
        )
    profiles = [
        SiteProfile(site_name(name), int(n)) for name, n in zip(frame["site"], sizes, strict=True)
    ]
    for column, (typed, _, level) in parts.items():
        if (name := spellings[typed]) not in study.all_covariates:
            continue
        is_text = name in protocol.categorical and not level
        for profile, value in zip(
            profiles, frame[column] if is_text else _numbers(frame, column, path), strict=True
        ):
            if is_text and value:
                profile.shares[name] = {token(value): 1.0}
            elif not is_text and np.isfinite(value):
                (profile.shares.setdefault(name, {}) if level else profile.means)[
                    token(level) if level else name
                ] = value
    return profiles


def _read_values(
    path: Path, protocol: Protocol, study: Study, sizes: dict[str, int]
) -> list[SiteResult]:
    """One row per site, hypothesis, task and point. A lone hypothesis or task needs no column."""
    frame = read_cells(
        path, ["site", "point", "value"], ["hypothesis", "task", "n", "estimate", "se"]
    ).frame
    for column, known in (
        ("hypothesis", list(study.hypotheses)),
        ("task", study.active_tasks),
        ("site", list(sizes)),
    ):
        if column not in frame and len(known) > 1:
            raise InputError(f"{path} needs a column {column!r}, holding {listing(known)}.")
        frame[column] = frame.get(column, known[0])
        frame[column] = frame[column].map(_spellings(frame[column].unique(), known))
        if len(unknown := frame.loc[~frame[column].isin(known), column]):
            raise InputError(
                f"{path}, row {unknown.index[0]}: unknown {column} {unknown.iloc[0]!r}. "
                f"{suggestion(unknown.iloc[0], known)}"
            )
    for column in frame.columns.intersection(["point", "value", "n", "estimate", "se"]):
        frame[column] = _numbers(frame, column, path)
    results, size = [], len(protocol.grid.points) if protocol.grid else 0
    for (site, hypothesis, task), rows in frame.sort_values("point").groupby(
        ["site", "hypothesis", "task"]
    ):
        if not np.array_equal(rows["point"], np.arange(size) + 1) or rows["value"].isna().any():
            raise InputError(
                f"{path}: site {site!r}, {hypothesis} ({task}) must have one value at each of the "
                f"grid's points 1 to {size}, but has {rows['value'].count()} values. It may be "
                "from another grid."
            )
        own = rows.iloc[0].filter(["n", "estimate", "se"]).dropna()
        n = int(own.get("n", sizes[site]))
        results.append(
            SiteResult(
                site,
                hypothesis,
                task,
                n,
                estimate=own.get("estimate"),
                se=own.get("se"),
                values=rows["value"].to_numpy(),
            )
        )
    return results


def _spellings(typed: Iterable[str], known: list[str]) -> dict[str, str]:
    """The known name that each typed one stands for, where only one fits; else itself."""
    counts = Counter(map(folded, known))
    unambiguous = {folded(name): name for name in known if counts[folded(name)] == 1}
    return {name: unambiguous.get(folded(name), name) for name in typed}


def _numbers(frame: pd.DataFrame, column: str, path: Path) -> pd.Series:
    return as_numbers(frame[column], f"{path}, column {column!r}", None)
