"""Numbers that are safe alone, but whose difference is about a few people.

Of two such hypotheses or covariates, the later one gives way.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.names import folded
from metahunt.estimators.design import Design
from metahunt.participants.table import Participants
from metahunt.sites.bounds import is_yes_no
from metahunt.sites.disclosure.design import telling_groups
from metahunt.sites.disclosure.gate import Gate
from metahunt.sites.disclosure.isolation import isolates
from metahunt.study.settings import Study


@dataclass
class Overlaps:
    withheld: set[str] = field(default_factory=set)  # hypotheses
    flat: set[str] = field(default_factory=set)  # hypotheses that share only their counts
    covariates: list[str] = field(default_factory=list)  # withheld
    in_rows: bool = False  # whether the hypotheses' arms differ by a few people


def overlaps(rows: Participants, study: Study, hypotheses: list[str]) -> Overlaps:
    gate = Gate.of(study)
    found = Overlaps(covariates=_close_covariates(rows, study, gate))
    # By the outcome's source column: over whom it is summed, and what is summed.
    groups, values = dict[str, list[Array]](), dict[str, list[Array]]()
    outcomes, arms = list[Array](), list[Array]()
    for name in hypotheses:
        outcome = study.hypotheses[name].outcome
        responses = _gated(rows.responses(name), gate)
        y, present = responses["y"], np.isfinite(responses["y"])
        if present.sum() < gate.limits(study.limits).min_site_size:
            continue
        own_arms = [responses["t"] == arm for arm in (0, 1)] if "t" in responses else [present]
        if min(arm.sum() for arm in own_arms) < gate.limits(study.limits).min_arm_size:
            continue
        arms += own_arms
        source = folded(study.source_columns([outcome])[0])
        own_groups = _summed_over(
            own_arms, responses, rows.frame.get(f"where:{outcome}"), gate.threshold
        )
        own_values = [] if gate.has_few_events(y[present]) else [present, np.nan_to_num(y)]
        if "e" in responses and not gate.has_few_events(responses["e"][present]):
            own_values = [present, np.nan_to_num(y), np.nan_to_num(responses["e"])]
        if _newly_isolates(groups.get(source, []), own_groups, gate):
            found.withheld.add(name)
            continue
        if own_values and (
            _newly_isolates(values.get(source, []), own_values, gate)
            or any(gate.few(own_values[1] != earlier) for earlier in outcomes)
        ):
            if not is_yes_no(y[present]):
                found.withheld.add(name)
                continue
            found.flat.add(name)
        else:
            values.setdefault(source, []).extend(own_values)
            outcomes += own_values[1:]
        groups.setdefault(source, []).extend(own_groups)
    found.in_rows = len(arms) > 1 and isolates(arms, gate.threshold)
    return found


def _gated(responses: dict[str, Array], gate: Gate) -> dict[str, Array]:
    """As they will be shared, and missing for those who are not usable."""
    usable = np.isfinite(list(responses.values())).all(axis=0)
    shared = gate.responses({role: values[usable] for role, values in responses.items()})
    placed = {role: np.full(len(responses["y"]), np.nan) for role in responses}
    for role, values in shared.items():
        placed[role][usable] = values
    return placed


def _summed_over(
    arms: list[Array], responses: dict[str, Array], recoded: pd.Series | None, threshold: int
) -> list[Array]:
    """People's weights in each sum of the outcome that could be worked out from a summary."""
    weights = list(arms)
    if "p" in responses:
        chances = np.nan_to_num(responses["p"], nan=0.5)
        weights.append(arms[1] / chances - arms[0] / (1 - chances))
    if responses.keys() & {"w", "s"}:
        used = np.any(arms, axis=0)
        own = (responses[role][used] if role in responses else None for role in "wcs")
        design, shares = Design.of(int(used.sum()), *own), np.zeros(len(used))
        shares[used] = design.weights
        weights += [shares * arm for arm in arms]
        if len(arms) == 2:
            shares[used] = design.difference(arms[1][used]).shares
            weights += [shares * arm for arm in arms]
    weights += telling_groups(responses, threshold)
    if recoded is not None:
        weights.append(np.any(arms, axis=0) & recoded.to_numpy())
    return weights


def _close_covariates(rows: Participants, study: Study, gate: Gate) -> list[str]:
    earlier, close = dict[str, list[Array]](), []
    for name, values in gate.covariates(rows.covariates(study.all_covariates)).items():
        is_numeric = pd.api.types.is_numeric_dtype(values)
        parts = values.fillna(0).to_frame() if is_numeric else pd.get_dummies(values)
        own = [values.notna().to_numpy(), *parts.to_numpy(float).T]
        same_source = earlier.setdefault(folded(study.source_columns([str(name)])[0]), [])
        if _newly_isolates(same_source, own, gate):
            close.append(str(name))
        else:
            same_source += own
    return close


def _newly_isolates(earlier: list[Array], own: list[Array], gate: Gate) -> bool:
    return bool(earlier) and isolates([*earlier, *own], gate.threshold)
