"""Checks that no column has two roles that contradict each other."""

from typing import TYPE_CHECKING

from metahunt.core.errors import listing, suggestion
from metahunt.core.names import folded

if TYPE_CHECKING:
    from metahunt.study.settings import DataSettings


def check_roles(study: "DataSettings") -> None:
    for name, hypothesis in study.hypotheses.items():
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


def _check_design(study: "DataSettings", name: str) -> None:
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


def _refuse_outcome_as_covariate(study: "DataSettings", outcome: str) -> None:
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
