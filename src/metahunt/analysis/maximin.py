"""Maximin effects for a study. Pooled rows go through the same summaries as federated ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from metahunt.analysis.maximin_terms import common_terms
from metahunt.analysis.received import read_received, source_summaries
from metahunt.core.errors import InputError
from metahunt.core.seeds import derive_seed
from metahunt.estimators.maximin.inputs import MOST_SITES
from metahunt.estimators.maximin.model import Maximin
from metahunt.estimators.maximin.restriction import restricted
from metahunt.estimators.maximin.summaries import SiteSummary
from metahunt.estimators.maximin.survival import SurvMaximin
from metahunt.exchange.answering import site_summary
from metahunt.exchange.protocol import Protocol, maximin_protocol
from metahunt.exchange.summary import Summary
from metahunt.participants.formats.compressed import bare_name
from metahunt.participants.sources import data_file
from metahunt.participants.table import Participants, read_participants
from metahunt.participants.targets import study_targets
from metahunt.sites.aggregates import Exclusion
from metahunt.sites.regression import RegressionResult, target_regression
from metahunt.study.settings import MethodSettings, Study

_NO_TARGET_ROWS = (
    "The target's covariates were not given (--target-data), so the effects are for a population "
    "like the sources'."
)


@dataclass(frozen=True)
class MaximinEvidence:
    results: list[RegressionResult]  # of the sources alone
    levels: dict[str, list[str]]
    target: Participants | None
    notes: list[str]


@dataclass(frozen=True)
class MaximinFit:
    """One hypothesis's maximin effects, as the report needs them."""

    effects: pd.DataFrame  # by term
    site_effects: pd.DataFrame  # by site and term
    weights: pd.DataFrame
    delta: float
    instability: float
    is_survival: bool = False  # then the effects are log hazard ratios, without intervals


@dataclass(frozen=True)
class MaximinFindings:
    fits: dict[str, MaximinFit]
    excluded: list[RegressionResult]
    notes: list[str]


def from_rows(study: Study) -> MaximinEvidence:
    protocol = maximin_protocol(study)
    with data_file(study) as data:
        rows, notes = read_participants(data, study, categorical=protocol.categorical)
    targets = {profile.name for profile in protocol.targets}
    summaries = [
        site_summary(protocol, name, own) for name, own in rows.by_site() if name not in targets
    ]
    return _from_summaries(protocol, summaries, study_targets(study), notes)


def from_files(
    protocol_file: Path, summary_files: Sequence[Path], target_data: Path | None
) -> MaximinEvidence:
    protocol, summaries = read_received(protocol_file, summary_files)
    if target_data is None:
        return _from_summaries(protocol, summaries, None)
    target, notes = read_participants(
        target_data,
        protocol.study,
        outcomes=False,
        categorical=protocol.categorical,
        labels=protocol.labels,
        lone_site=bare_name(target_data),
    )
    # As in a pooled run, the study's named targets are picked from a file of several sites.
    named = [profile.name for profile in protocol.targets if profile.name in target.sites]
    return _from_summaries(protocol, summaries, target.at(named) if named else target, notes)


def _from_summaries(
    protocol: Protocol,
    summaries: Sequence[Summary],
    target: Participants | None,
    notes: Sequence[str] = (),
) -> MaximinEvidence:
    targets = [profile.name for profile in protocol.targets] + (target.sites if target else [])
    sources, unused = source_summaries(summaries, targets, protocol.study)
    return MaximinEvidence(
        [result for summary in sources for result in summary.regressions],
        protocol.levels,
        target,
        [*notes, *unused, *([_NO_TARGET_ROWS] if targets and not target else [])],
    )


def fit_maximin(study: MethodSettings, evidence: MaximinEvidence) -> MaximinFindings:
    findings = MaximinFindings({}, [], list(evidence.notes))
    for name, hypothesis in study.hypotheses.items():
        results = [result for result in evidence.results if result.hypothesis == name]
        shared = {result.site: result.terms for result in results if not result.excluded}
        terms, given_up = common_terms(shared, hypothesis.treatment)
        results = [_on_terms(result, terms) for result in results]
        findings.fits[name] = _fit(study, evidence, name, results, terms)
        findings.excluded.extend(result for result in results if result.excluded)
        if given_up:
            findings.notes.append(
                f"{name} leaves out, and is not adjusted for, terms that hardly vary within many "
                f"sites: {', '.join(given_up)}."
            )
    return findings


def _on_terms(result: RegressionResult, terms: list[str]) -> RegressionResult:
    if not result.regression:
        return result
    if missing := [term for term in terms if term not in result.terms]:
        reason = Exclusion(f"too few people who differ from the rest in {missing[0]}")
        return replace(result, excluded=reason, regression=None)
    return replace(result, regression=restricted(result.regression, terms))


def _fit(
    study: MethodSettings,
    evidence: MaximinEvidence,
    hypothesis: str,
    own: list[RegressionResult],
    terms: list[str],
) -> MaximinFit:
    usable = {result.site: result.regression for result in own if result.regression}
    if len(usable) > MOST_SITES:
        raise InputError(
            f"{hypothesis} has {len(usable)} usable sites; maximin's limit is {MOST_SITES}."
        )
    if len(usable) < 2:
        examples = [f" Site {r.site!r} has {r.excluded}." for r in own if r.excluded]
        raise InputError(
            f"{hypothesis} has {len(usable)} usable sites, and needs 2.{''.join(examples[:2])}"
        )
    rows = (
        evidence.target
        and target_regression(evidence.target, study, hypothesis, evidence.levels)[terms]
    )
    if study.hypotheses[hypothesis].event:
        return _survival_fit(usable, rows, terms, study.maximin.delta)
    seed = derive_seed(study.seed, "maximin", hypothesis)
    model = Maximin(study.maximin.delta, random_state=seed).fit_summaries(usable, target=rows)
    return MaximinFit(
        model.to_frame(alpha=study.alpha).rename_axis("term"),
        model.site_frame(alpha=study.alpha),
        pd.DataFrame({"site": model.site_names_, "weight": model.weights_}),
        model.delta_,
        model.instability(),
    )


def _survival_fit(
    sites: dict[str, SiteSummary], target: pd.DataFrame | None, terms: list[str], delta: float | str
) -> MaximinFit:
    if isinstance(delta, str):
        raise InputError("maximin.delta: auto needs intervals, and survival outcomes have none.")
    if target is None:
        # Only the target's covariance matters, and these rows have that of the sites together.
        covariances, sizes = zip(*((s.covariance, s.rows) for s in sites.values()), strict=True)
        root = np.linalg.cholesky(np.average(covariances, 0, sizes)).T * np.sqrt(len(terms))
        target = pd.DataFrame(np.vstack([root, -root]), columns=terms)
    coefs = pd.DataFrame({site: own.coef for site, own in sites.items()}, terms)
    model = SurvMaximin(delta).fit_coefficients(dict(coefs.items()), target)
    no_intervals = dict.fromkeys(["lower", "upper", "p_value", "q_value"], np.nan)
    return MaximinFit(
        pd.DataFrame({"estimate": model.coef_} | no_intervals, terms).rename_axis("term"),
        pd.DataFrame({"estimate": coefs.T.stack()} | no_intervals),
        pd.DataFrame({"site": model.site_names_, "weight": model.weights_}),
        delta,
        np.nan,
        is_survival=True,
    )
