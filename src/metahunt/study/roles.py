"""Checks that no column has two roles that contradict each other."""

from numbers import Real
from typing import TYPE_CHECKING, Any

from metahunt.core.errors import listing, suggestion
from metahunt.core.names import folded

if TYPE_CHECKING:
    from metahunt.study.settings import DataSettings, Study


def check_roles(study: DataSettings) -> None:
    _check_tables(study)
    _check_descriptions(study, study.targets.described, "targets")
    for name, hypothesis in study.with_rows().hypotheses.items():
        treatment, set_aside = hypothesis.treatment, hypothesis.not_for_effect
        if len({study.site, hypothesis.outcome, treatment}) < 3:
            raise ValueError(f"hypotheses.{name}: site, treatment and outcome must differ.")
        outcomes = hypothesis.outcome_columns()
        if len({study.site, treatment, *outcomes}) < 2 + len(outcomes):
            raise ValueError(f"hypotheses.{name}: minus and event need columns of their own.")
        for outcome in outcomes:
            _refuse_outcome_as_covariate(study, outcome)
        _check_design(study, name)
        if treatment in {*study.covariates_of(name, "causal"), *study.site_covariates}:
            raise ValueError(
                f"{treatment!r} is both the treatment of {name} and a covariate. "
                f"Remove the covariate, or list it in hypotheses.{name}.not_for_effect."
            )
        for covariate in set_aside:
            if covariate not in study.covariates:
                raise ValueError(
                    f"hypotheses.{name}.not_for_effect: {covariate!r} is no covariate. "
                    f"{suggestion(covariate, study.covariates)}"
                )
        if not study.tasks_of(name):
            raise ValueError(f"hypotheses.{name} has no treatment, but tasks is causal only.")


def _check_design(study: DataSettings, name: str) -> None:
    own = study.hypotheses[name]
    outcomes = [column for other in study.hypotheses.values() for column in other.outcome_columns()]
    measured = {folded(study.source_columns([column])[0]) for column in outcomes}
    for key, column in [*own.design().items(), ("weights", study.weights)]:
        if column and measured & set(map(folded, study.source_columns([column]))):
            raise ValueError(
                f"{key}: {column!r} is an outcome, or is made from an outcome's column. A design "
                "is settled before any outcome is known."
            )
        if column and column == own.treatment:
            raise ValueError(f"{key}: {column!r} is the treatment of {name}. Name another column.")
    if own.cluster == study.site:
        raise ValueError(
            f"cluster: {study.site!r} is the site, and sites are always treated as clusters. Name "
            "the groups within each site, or remove the key."
        )


def _check_tables(study: DataSettings) -> None:
    if study.covariates and not study.with_rows().hypotheses:
        raise ValueError(
            "covariates are participants', and a table of published results has none. List "
            f"{listing(study.covariates)} under site_covariates."
        )
    for key in ("weights", "cluster", "strata"):
        if getattr(study, key) and not study.with_rows().hypotheses:
            raise ValueError(f"{key} needs participants' rows. Published results have none.")
    for name, hypothesis in study.hypotheses.items():
        if hypothesis.table is None:
            continue
        for column in hypothesis.table.result_columns().values():
            if folded(column) == folded(study.site):
                raise ValueError(f"hypotheses.{name}: {column!r} names the site, not a result.")
        for key, column in hypothesis.table.result_columns().items():
            if key not in ("n", "treated_n", "control_n"):  # these are known beforehand
                _refuse_outcome_as_covariate(study, column)
        if (task := study.published_task(name)) not in study.tasks:
            raise ValueError(f"hypotheses.{name} has {task} results, but tasks leaves that out.")


def _check_descriptions(study: DataSettings, described: dict[str, Any], key: str) -> None:
    for target, description in described.items():
        place = f"{key}.described.{target}"
        for name, given in description.items():
            if name not in study.all_covariates:
                hint = "The study has none."
                hint = suggestion(name, study.all_covariates) if study.all_covariates else hint
                raise ValueError(f"{place}: {name!r} is no covariate. {hint}")
            if not isinstance(given, str | Real | dict) or given in ("", {}):
                raise ValueError(f"{place}.{name} needs a mean, a level, or {{LEVEL: SHARE}}.")
        if lacking := [name for name in study.site_covariates if name not in description]:
            raise ValueError(f"{place} lacks the site covariate {listing(lacking)}. Add its value.")


def check_decisions(study: Study) -> None:
    _check_descriptions(study, study.decisions.candidates.described, "decisions.candidates")
    for name, threshold in study.decisions.thresholds.items():
        if name not in study.hypotheses:
            raise ValueError(
                f"decisions.thresholds: {name!r} is no hypothesis. "
                f"{suggestion(name, study.hypotheses)}"
            )
        if threshold <= 0 and study.estimand(name, study.tasks_of(name)[0]).is_ratio:
            raise ValueError(
                f"decisions.thresholds.{name} is a ratio, such as 0.9, but is {threshold:g}."
            )


def _refuse_outcome_as_covariate(study: DataSettings, outcome: str) -> None:
    measured = folded(study.source_columns([outcome])[0])
    if leaks := [
        name
        for name in study.all_covariates
        if folded(name) in (folded(outcome), folded(study.site))
        or measured in map(folded, study.source_columns([name]))
    ]:
        raise ValueError(
            f"{listing(leaks)} is the site or an outcome, or is made from an outcome's column, so "
            "it cannot be a covariate: a new site has no outcomes. Remove it from covariates and "
            "site_covariates."
        )
