"""A site trusts no protocol: what it never does, and what it does only if its owner agrees."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from metahunt.core.arrays import Array
from metahunt.core.names import folded
from metahunt.exchange.protocol import Protocol
from metahunt.participants.formats.cells import REDCAP_EVENT
from metahunt.participants.table import Participants, read_participants
from metahunt.sites.disclosure.gate import Gate
from metahunt.sites.known_learners import objections
from metahunt.study.sections import Column, Limits
from metahunt.study.settings import Study

MOST_GRID_POINTS = 20_000  # ten targets of the default size
# Each range or list of codes asks whether anyone has such a value. Many would find the value.
MOST_RANGES, MOST_CODES = 5, 100


def refused_learners(protocol: Protocol, sites: list[str]) -> list[str]:
    study = protocol.study
    tasks = study.active_tasks if protocol.grid else []
    learners = [study.learner_at(site, task) for site in sites for task in tasks]
    return list(dict.fromkeys(fault for learner in learners for fault in objections(learner)))


def refused_searches(study: Study) -> list[str]:
    """Recodes and arms that put too many questions to one column."""
    ranges, lists = defaultdict(set), defaultdict(set)
    for name in used_columns(study):
        rule, source = study.columns.get(name, Column()), folded(study.source_columns([name])[0])
        ranges[source].add(rule.range)
        grouped = [code for codes in (rule.groups or {}).values() for code in codes]
        lists[source].add((*rule.missing, *grouped))
    for own in study.hypotheses.values():
        if own.treatment:
            source = folded(study.source_columns([own.treatment])[0])
            lists[source].add((*own.treated, *own.control))
    found = [
        f"the column {source!r} is cut to more than {MOST_RANGES} ranges"
        for source, asked in ranges.items()
        if len(asked - {None}) > MOST_RANGES
    ]
    return found + [
        f"several recodes of the column {source!r} list more than {MOST_CODES} codes"
        for source, asked in lists.items()
        if len(asked - {()}) > 1 and len(set().union(*asked)) > MOST_CODES
    ]


def refused_recodes(study: Study, sites: Iterable[Participants]) -> list[str]:
    """Conditions that, alone or together, set a few people apart. See `with_conditions`."""
    gate, found = Gate.of(study), refused_searches(study)
    by_source: dict[str, list[str]] = {}
    for name in used_columns(study):
        by_source.setdefault(folded(study.source_columns([name])[0]), []).append(f"where:{name}")
    for rows in sites:
        if len(rows.frame) < gate.limits(study.limits).min_site_size:
            continue  # it shares nothing anyway
        for names in by_source.values():
            conditions = rows.frame.filter(names)
            if conditions.shape[1] and conditions.value_counts().min() < gate.threshold:
                keys = [f"columns.{name.removeprefix('where:')}.where" for name in conditions]
                found.append(
                    f"{' and '.join(keys)} would single out fewer than {gate.threshold} people"
                )
    return list(dict.fromkeys(found))


def weaknesses(protocol: Protocol) -> list[str]:
    """Ways in which the protocol protects participants less than the defaults do."""
    found = [
        f"limits.{key} is {asked}, below {default}"
        for (key, default), (_, asked) in zip(Limits(), protocol.study.limits, strict=True)
        if key.startswith("min_") and asked < default
    ]
    if protocol.grid and (size := len(protocol.grid.points)) > MOST_GRID_POINTS:
        found.append(f"the grid has {size:,} points, above {MOST_GRID_POINTS:,}")
    return found


def used_columns(study: Study) -> list[str]:
    named = [column for own in study.hypotheses.values() for column in own.columns()]
    named += [study.weights] if study.weights else []
    return list(dict.fromkeys([study.site, *study.all_covariates, *named]))


def with_conditions(rows: Participants, path: Path, study: Study, lone_site: str) -> Participants:
    """Adds a column `where:NAME` for each conditional recode: whom it applies to."""
    probes, owners = dict[str, Column](), dict[str, list[str]]()
    for name in used_columns(study):
        for source, codes in study.columns.get(name, Column()).where.items():
            if folded(source) not in REDCAP_EVENT:  # that picks a visit, not people
                probe = f"columns.{name}.where.{source}"
                rule = {"from": source, "groups": {"1": codes}, "otherwise": 0}
                probes[probe] = Column.model_validate(rule)
                owners.setdefault(name, []).append(probe)
    if not probes:
        return rows
    asking = study.changed(
        covariates=list(probes),
        site_covariates=[],
        columns=study.columns | probes,
        data=study.data.changed(missing=[]),  # a condition may name a missing code
    )
    met = read_participants(path, asking, outcomes=False, lone_site=lone_site, categorical=[])[0]

    def applies(name: str) -> Array:
        return np.all(met.covariates(owners[name]).to_numpy() == 1, axis=1)

    return replace(
        rows, frame=rows.frame.assign(**{f"where:{name}": applies(name) for name in owners})
    )
