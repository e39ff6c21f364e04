"""Draft a study file from a data file's columns."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from metahunt.core.errors import InputError, suggestion
from metahunt.participants.column import Column
from metahunt.participants.formats.compressed import bare_name
from metahunt.participants.published_roles import (
    is_result,
    is_trait,
    published_keys,
    published_scale,
    site_candidates,
)
from metahunt.participants.reading import read_table
from metahunt.participants.roles import Roles, Variable, guess_roles
from metahunt.participants.stacking import File, Stack
from metahunt.participants.values import arms_present, default_arms
from metahunt.study.sections import Data

_MOST_LISTED = 30


def draft_study(
    data: Path,
    destination: Path,
    site: str | None,
    treatment: str | None,
    outcomes: list[str],
    options: dict[str, Any],
) -> str:
    """A role that the file does not make plain is left open, with its candidates in a comment."""
    given = list(filter(None, [site, treatment, *outcomes]))
    columns = _read_columns(data, given, site, Data(**options))
    variables = {name: Variable.of(column) for name, column in columns.items()}
    path = Path(os.path.relpath(data.resolve(), destination.resolve().parent)).as_posix()
    keys = {} if treatment or outcomes else published_keys(variables)
    lines = [
        "# Drafted from the columns. The roles are guesses: read them, then run `metahunt check`.",
        f"name: {_quoted(bare_name(data))}",
        "data:",
        f"  path: {_quoted(path)}  # relative to this file",
        *(f"  {key}: {_quoted(value)}" for key, value in options.items()),
        "  # missing: [-99]  # codes that mean no answer",
        *(
            _published_lines(keys, site, variables)
            if keys
            else _participant_lines(
                guess_roles(variables, site, treatment, outcomes), columns, variables
            )
        ),
    ]
    return "\n".join(lines) + "\n"


def _participant_lines(
    roles: Roles, columns: dict[str, Column], variables: dict[str, Variable]
) -> list[str]:
    return [
        _site_line(roles.site, roles.candidates.get("site", []), variables),
        "",
        *_covariate_lines(roles, columns, variables),
        "",
        *_hypothesis_lines(roles, columns),
        "",
        "# randomised: true  # if arms were assigned at random within each site",
        "# targets: {path: new_sites.csv}  # sites to predict; or {sites: [NAME]} to hold one out",
    ]


def _published_lines(
    keys: dict[str, str], site: str | None, variables: dict[str, Variable]
) -> Iterator[str]:
    labels = site_candidates(variables)
    site = site or next((name for name in labels if not is_trait(name)), None)
    others = [n for n, own in variables.items() if n != site and own.count > 1 and not is_result(n)]
    traits = [name for name in others if is_trait(name)]
    yield _site_line(site, labels or others, variables)
    yield ""
    yield "# What may explain differences between sites. Never a result."
    yield f"site_covariates: {_quoted(traits)}"
    if rest := [name for name in others if name not in traits]:
        yield f"#   Add those that were known before the results: {_listed(rest)}"
    yield ""
    yield "hypotheses:"
    yield "  main:  # published results, with one row for each site"
    yield from (f"    {key}: {_quoted(own)}" for key, own in (keys | published_scale(keys)).items())
    if "treated_events" in keys:
        yield "    # scale: ratio  # or odds_ratio; without it, the difference in risk"
    yield ""
    values = ", ".join(f"{_quoted(name)}: VALUE" for name in traits)
    yield f"# targets: {{described: {{new: {{{values}}}}}}}  # a site to predict"


def _site_line(site: str | None, candidates: list[str], variables: dict[str, Variable]) -> str:
    if site:
        return f"site: {_quoted(site)}  # {variables[site].count} sites"
    return (
        f"# site: COLUMN  # required; or draft again with --site. Candidates: {_listed(candidates)}"
    )


def _read_columns(path: Path, given: list[str], site: str | None, data: Data) -> dict[str, Column]:
    cells = read_table(path, None, given, data)
    names = list(cells.frame)
    for name in given:
        if name not in names:
            raise InputError(f"{path} has no column {name!r}. {suggestion(name, names)}")
    stack, columns = Stack([File(cells, site or "", data.decimal)], {}), {}
    for name in names:
        columns[name] = stack.at_first_value(stack.column(name, as_names=name == site))
    return columns


def _covariate_lines(
    roles: Roles, columns: dict[str, Column], variables: dict[str, Variable]
) -> Iterator[str]:
    yield "# Known for every participant before treatment. Never an outcome."
    yield f"covariates: {_quoted(roles.covariates)}"
    if others := roles.candidates["covariates"]:
        yield f"#   Add those that were known before treatment: {_listed(others)}"
    if roles.follow_the_arm:
        yield f"#   Left out, since they differ between the arms: {_listed(roles.follow_the_arm)}"
    yield "# Constant within a site, or averaged over it. Covariates may be listed here too."
    yield f"site_covariates: {_quoted(roles.site_covariates)}"
    labelled = [
        name
        for name in roles.covariates + roles.site_covariates
        if len(columns[name].labels) >= variables[name].count
    ]
    yield "# Columns whose numbers stand for categories."
    yield f"categorical: {_quoted(labelled)}"
    for name in labelled:
        yield f"#   {_quoted(name)}: {_quoted(columns[name].labels)}"


def _hypothesis_lines(roles: Roles, columns: dict[str, Column]) -> Iterator[str]:
    yield "hypotheses:"
    if not roles.hypotheses:
        yield "  main:"
        yield f"    # outcome: COLUMN  # required. {_choices(roles, 'outcome')}"
        yield from _treatment_lines(roles, roles.treatment, columns)
    for outcome, treatment in roles.hypotheses.items():
        yield f"  {_quoted(outcome)}:"
        yield f"    outcome: {_quoted(outcome)}"
        yield from _treatment_lines(roles, treatment, columns)
    if roles.hypotheses and roles.candidates["outcome"]:
        yield f"  # Other possible outcomes: {_listed(roles.candidates['outcome'])}"


def _treatment_lines(
    roles: Roles, treatment: str | None, columns: dict[str, Column]
) -> Iterator[str]:
    if treatment is None:
        yield (
            "    # treatment: COLUMN  # without one, only outcomes are predicted. "
            + _choices(roles, "treatment")
        )
        return
    yield f"    treatment: {_quoted(treatment)}"
    if default_arms(column := columns[treatment]) is None:
        arms = list(arms_present(column).values())
        yield f"    # treated: ARM  # required; one of {_listed(arms)}"
        yield "    # control: ARM"


def _choices(roles: Roles, role: str) -> str:
    return f"Candidates: {_listed(roles.candidates[role])}"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return _quoted(names[:_MOST_LISTED]) + more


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
