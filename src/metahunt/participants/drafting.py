"""Draft a study file from a data file's columns."""

import json
import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from metahunt.core.errors import InputError, suggestion
from metahunt.participants.reading import read_cells
from metahunt.participants.values import (
    MAX_LEVELS,
    NOT_A_NUMBER,
    default_arms,
    parse_numbers,
    tokens,
)

_SITE = "site|school|cent(er|re)|clinic|hospital|study|cluster|^lab|referrer|village|country"
_TREATMENT = "treat|^arm|_arm|condition|assign|intervention"
_OUTCOME = "outcome|score|result|response|^y$|dv$"
_BACKGROUND = "(^|_)age|birth|year|income|baseline|^pre|^x"
_IDENTIFIER = "(^|[_ .])id$"


def draft_study(
    data: Path,
    destination: Path,
    site: str | None,
    treatment: str | None,
    outcomes: list[str],
    options: dict[str, Any],
) -> str:
    cells = read_cells(data, None, filter(None, [site, treatment, *outcomes]), options)
    frame = cells.frame.mask(cells.frame == "")
    for name in filter(None, [site, treatment, *outcomes]):
        if name not in frame:
            raise InputError(f"{data} has no column {name!r}. {suggestion(name, frame.columns)}")
    distinct = frame.nunique()
    numeric = [
        name
        for name in frame
        if not parse_numbers(cells.frame[name], "", ",")[1].any()
        or not parse_numbers(cells.frame[name], "", ".")[1].any()
    ]
    site = site or _guess_site(distinct, len(frame), data)
    others = [name for name in frame if name != site and distinct[name] > 1]
    constant = [
        name
        for name in others
        if frame.groupby(site)[name].nunique().max() <= 1 and name != treatment
    ]
    varying = [
        name for name in others if name not in constant and not re.search(_IDENTIFIER, name, re.I)
    ]
    few = [name for name in varying if distinct[name] <= 6 and name not in outcomes]
    treatment = treatment or next(iter(_named(few, _TREATMENT)), None)
    measured = [name for name in varying if name in numeric and name != treatment]
    if not outcomes:
        rich = [
            name
            for name in measured
            if distinct[name] > 20 and name not in _named(measured, _BACKGROUND)
        ]
        outcomes = (
            [n for n in _named(measured, _OUTCOME) if n not in _named(measured, _BACKGROUND)]
            or rich
            or measured[-1:]
        )
    if not outcomes:
        raise InputError(
            f"{data} has no numeric column that varies within sites. Name one with --outcome."
        )

    def usable(names: list[str]) -> list[str]:
        taken = [treatment, *outcomes, *_named(names, _OUTCOME), *_named(names, _TREATMENT)]
        return [n for n in names if n not in taken and (n in numeric or distinct[n] <= MAX_LEVELS)]

    covariates, site_covariates = usable(varying), usable(constant)
    labelled = [
        name
        for name in covariates + site_covariates
        if len(cells.labels.get(name, {})) >= distinct[name]
    ]
    path = Path(os.path.relpath(data.resolve(), destination.resolve().parent)).as_posix()
    lines = [
        "# Drafted from the columns. The roles are guesses: read them, then run `metahunt check`.",
        f"name: {_quoted(data.stem)}",
        "data:",
        f"  path: {_quoted(path)}  # relative to this file",
        *(f"  {key}: {_quoted(value)}" for key, value in options.items()),
        "  # missing: [-99]  # codes that mean no answer",
        f"site: {_quoted(site)}  # {distinct[site]} sites",
        "",
        "# Known for every participant before treatment. Never an outcome.",
        f"covariates: {_quoted(covariates)}",
        "# Constant within a site, or averaged over it. Covariates may be listed here too.",
        f"site_covariates: {_quoted(site_covariates)}",
        "# Columns whose numbers stand for categories.",
        f"categorical: {_quoted(labelled)}",
        *(
            f"#   {_quoted(name)}: {_quoted(cells.labels[name])}"
            for name in [*labelled, treatment]
            if name in cells.labels
        ),
        "",
        "hypotheses:",
    ]
    for outcome in outcomes:
        lines += [
            f"  {_quoted(outcome)}:",
            f"    outcome: {_quoted(outcome)}",
            *_treatment_lines(cells.frame, treatment, few),
        ]
    lines += ["", "# randomised: true  # if arms were assigned at random within each site"]
    lines += [
        "# targets: {path: new_sites.csv}  # sites to predict; or {sites: [NAME]} to hold one out"
    ]
    return "\n".join(lines) + "\n"


def _treatment_lines(
    frame: pd.DataFrame, treatment: str | None, candidates: list[str]
) -> list[str]:
    if treatment is None:
        return [
            (
                "    # treatment: COLUMN  # without one, only outcomes are predicted. Candidates: "
                f"{_quoted(candidates)}"
            )
        ]
    arms = sorted(set(tokens(frame[treatment])) - (NOT_A_NUMBER - {"none"}))
    lines = [f"    treatment: {_quoted(treatment)}"]
    if not default_arms(arms) or "none" in arms:
        lines += [
            f"    # treated: ARM  # required; one of {_quoted(arms[:12])}",
            "    # control: ARM",
        ]
    return lines


def _guess_site(distinct: pd.Series, rows: int, data: Path) -> str:
    plausible = distinct[(distinct >= 3) & (distinct <= rows / 4)]
    named = plausible[_named(list(plausible.index), _SITE)]
    if named.empty:
        raise InputError(
            f"{data}: no column is named like a site. Name it with --site. "
            f"{suggestion('', distinct.index)}"
        )
    return str(named.idxmax())


def _named(names: list[str], pattern: str) -> list[str]:
    return [name for name in names if re.search(pattern, name, re.IGNORECASE)]


def _quoted(value: Any) -> str:
    """JSON is YAML, and keeps any name as text."""
    if isinstance(value, list):
        return f"[{', '.join(map(_quoted, value))}]"
    plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w./-]*", value)
    return (
        value
        if plain and value.lower() not in ("yes", "no", "true", "false", "null", "on", "off")
        else json.dumps(value, ensure_ascii=False)
    )
