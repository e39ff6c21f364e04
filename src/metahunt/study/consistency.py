"""Checks of a study that its schema cannot express, and what follows from its settings."""

from typing import Any

from metahunt.core.errors import InputError, listing, suggestion
from metahunt.core.names import composed, folded

LEARNER_PRESETS = {
    "causal": ("causal_forest", "random_forest", "gradient_boosting", "linear"),
    "prediction": ("random_forest", "gradient_boosting", "linear"),
}


def check_consistency(study: dict[str, Any], source: str) -> None:
    """Also turns every name into text, since YAML reads a column called 2020 as a number."""
    _names_as_text(study)
    for name, hypothesis in study["hypotheses"].items():
        roles = [study["site"], hypothesis["outcome"], hypothesis.get("treatment")]
        if len(set(roles)) < 3:
            raise InputError(
                f"{source}: hypotheses.{name}: site, treatment and outcome must differ."
            )
        _refuse_leaks(study, hypothesis["outcome"], source)
        treatment, set_aside = hypothesis.get("treatment"), hypothesis.get("not_for_effect", [])
        if treatment in {*study["covariates"]} - set(set_aside) | {*study["site_covariates"]}:
            raise InputError(
                f"{source}: {treatment!r} is both the treatment of {name} and a covariate. "
                f"Remove the covariate, or list it in hypotheses.{name}.not_for_effect."
            )
        for covariate in set_aside:
            if covariate not in study["covariates"]:
                hint = suggestion(covariate, study["covariates"])
                raise InputError(
                    f"{source}: hypotheses.{name}.not_for_effect: {covariate!r} is no covariate. "
                    f"{hint}"
                )
        if not tasks_of(study, name):
            raise InputError(
                f"{source}: hypotheses.{name} has no treatment, but tasks is causal only."
            )
    places = {"learners": study["learners"]}
    places |= {f"site_learners.{site}": own for site, own in study["site_learners"].items()}
    for place, learners in places.items():
        for task, learner in learners.items():
            _check_learner(learner, task, f"{source}: {place}.{task}")


def tasks_of(study: dict[str, Any], hypothesis: str) -> list[str]:
    treated = "treatment" in study["hypotheses"][hypothesis]
    return [
        task
        for task in ("causal", "prediction")
        if task in study["tasks"] and (treated or task != "causal")
    ]


def study_tasks(study: dict[str, Any]) -> list[str]:
    return sorted({task for name in study["hypotheses"] for task in tasks_of(study, name)})


def covariates_of(study: dict[str, Any], hypothesis: str, task: str) -> list[str]:
    unused = study["hypotheses"][hypothesis].get("not_for_effect", []) if task == "causal" else []
    return [name for name in study["covariates"] if name not in unused]


def is_randomised(study: dict[str, Any], hypothesis: str) -> bool | None:
    """None if the study does not say."""
    return study["hypotheses"][hypothesis].get("randomised", study.get("randomised"))


def learner_parts(learner: str | dict[str, Any]) -> tuple[str, dict[str, Any]]:
    return (
        (learner, {}) if isinstance(learner, str) else (learner["name"], learner.get("params", {}))
    )


def _check_learner(learner: str | dict[str, Any], task: str, place: str) -> None:
    name, params = learner_parts(learner)
    packages = ("sklearn.", "econml.") if task == "causal" else ("sklearn.",)
    if name not in LEARNER_PRESETS[task] and not name.startswith(packages):
        raise InputError(
            f"{place}: unknown learner {name!r}. {suggestion(name, LEARNER_PRESETS[task])} "
            "A class is written in full, as sklearn.linear_model.Lasso."
        )
    grouped = name.startswith("econml.") and "Forest" in name and params.get("inference", True)
    trees, group = params.get("n_estimators", 100), params.get("subforest_size", 4)
    if grouped and isinstance(trees, int) and isinstance(group, int) and group and trees % group:
        raise InputError(f"{place}: n_estimators must be a multiple of {group}, but is {trees}.")


def all_covariates(study: dict[str, Any]) -> list[str]:
    return list(dict.fromkeys(study["covariates"] + study["site_covariates"]))


def source_columns(study: dict[str, Any], names: list[str]) -> list[str]:
    """The file's columns that `names` are made from, each name's own column first."""
    rules = [(name, study["columns"].get(name, {})) for name in names]
    return [c for name, rule in rules for c in (rule.get("from", name), *rule.get("where", {}))]


def _refuse_leaks(study: dict[str, Any], outcome: str, source: str) -> None:
    measured = folded(source_columns(study, [outcome])[0])
    if leaks := [
        name
        for name in all_covariates(study)
        if folded(name) in (folded(outcome), folded(study["site"]))
        or measured in map(folded, source_columns(study, [name]))
    ]:
        raise InputError(
            f"{source}: {listing(leaks)} is the site or an outcome, or is made from an outcome's "
            "column, so it cannot be a covariate: a new site has no outcomes. Remove it from "
            "covariates and site_covariates."
        )


def _names_as_text(study: dict[str, Any]) -> None:
    sections = [study, study["targets"], *study["hypotheses"].values(), *study["columns"].values()]
    for section in sections:
        for key in ("name", "site", "outcome", "treatment", "from"):
            if key in section:
                section[key] = str(section[key])
        for key in ("covariates", "site_covariates", "categorical", "sites", "not_for_effect"):
            if key in section:
                section[key] = [str(name) for name in section[key]]
    study["site_learners"] = {composed(site): own for site, own in study["site_learners"].items()}
