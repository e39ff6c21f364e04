"""A paragraph for a paper's methods section, from the study's own settings."""

from importlib.metadata import version

from metahunt.analysis.benchmarks import benchmark_kinds
from metahunt.reporting.study.contents import Contents
from metahunt.reporting.study.names import capitalised
from metahunt.reporting.study.wording import Wording

_REFERENCES = {
    "Athey et al., 2019": "Athey, S., Tibshirani, J. and Wager, S. (2019). Generalized random "
    "forests. The Annals of Statistics, 47(2), 1148–1178.",
    "Breiman, 2001": "Breiman, L. (2001). Random forests. Machine Learning, 45(1), 5–32.",
    "Higgins and Thompson, 2002": "Higgins, J. P. T. and Thompson, S. G. (2002). Quantifying "
    "heterogeneity in a meta-analysis. Statistics in Medicine, 21(11), 1539–1558.",
    "Riley et al., 2011": "Riley, R. D., Higgins, J. P. T. and Deeks, J. J. (2011). "
    "Interpretation of random effects meta-analyses. BMJ, 342, d549.",
    "Shi et al., 2026": "Shi, W., Imai, K. and Zhang, Y. (2026). Privacy-preserving meta-analysis "
    "through low-rank basis hunting. arXiv:2604.23847.",
    "Viechtbauer, 2005": "Viechtbauer, W. (2005). Bias and efficiency of meta-analytic variance "
    "estimators in the random-effects model. Journal of Educational and Behavioral Statistics, "
    "30(3), 261–293.",
}
_LEARNERS = {
    "causal_forest": "a causal forest (Athey et al., 2019)",
    "random_forest": "a random forest (Breiman, 2001)",
    "gradient_boosting": "gradient boosting",
    "linear": "a linear model",
}
_MOST_NAMED = 12


def methods_text(contents: Contents) -> list[str]:
    """The paragraph, and then each work that it cites."""
    parts = (_data, _own_estimates, _functions, _pooling, _prediction, _targets, _checking)
    paragraph = " ".join(filter(None, (part(contents) for part in parts)))
    return [paragraph, *(entry for key, entry in _REFERENCES.items() if key in paragraph)]


def _joined(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > _MOST_NAMED:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _wordings(contents: Contents) -> list[Wording]:
    return [contents.wording(task, name) for name, task in contents.lead_task.items()]


def _data(contents: Contents) -> str:
    sites = contents.leading(contents.findings.sites)
    used = sites[sites["excluded"] == ""]
    sizes, wordings = used.groupby("hypothesis")["n"].sum(), _wordings(contents)
    people = ""
    if (used["n"] > 0).all():
        people = f" ({'up to ' if sizes.nunique() > 1 else ''}{sizes.max():,} participants)"
    what = (
        f"the {_joined([own.quantity for own in wordings])} in each of {len(wordings)} hypotheses"
    )
    if len(wordings) <= 3:
        what = _joined([f"the {own.quantity} for {own.topic}" for own in wordings])
    text = (
        f"We estimated {what} from {used['site'].nunique():,} sites{people}, with metahunt "
        f"{version('metahunt')}, which builds on the MetaHunt method (Shi et al., 2026)."
    )
    if count := sites.loc[sites["excluded"] != "", "site"].nunique():
        text += (
            f" {count} {'site was' if count == 1 else 'sites were'} excluded from some analyses."
        )
    return text


def _own_estimates(contents: Contents) -> str:
    study, parts = contents.study, []
    kinds = benchmark_kinds(contents.findings.sites, study)
    with_rows = {name: own for name, own in study.hypotheses.items() if own.outcome}
    effects = [name for name in with_rows if contents.lead_task[name] == "causal"]
    adjusted = [name for name in effects if kinds[name] == "adjusted"]
    if adjusted:
        where = "" if adjusted == effects else f"For {_joined(adjusted)}, "
        parts.append(
            capitalised(
                f"{where}each site's effect was adjusted for the covariates by a doubly robust "
                "estimator, which assumes that they capture all confounding."
            )
        )
    if len(adjusted) < len(effects):
        opening = "Otherwise each" if adjusted else "Each"
        parts.append(f"{opening} site's effect compared its arms without adjusting for covariates.")
    if len(with_rows) < len(study.hypotheses) or contents.layout.published:
        parts.append(
            f"{'Some s' if with_rows else 'S'}ites were represented by their published results."
        )
    for key, words in (
        ("weights", "sampling weights"),
        ("cluster", "clusters"),
        ("strata", "strata"),
    ):
        if columns := [column for own in with_rows.values() if (column := getattr(own, key))]:
            parts.append(f"The analysis allowed for {words} ({_joined(columns)}).")
    if any(own.horizon for own in with_rows.values()):
        parts.append("Survival was summarised as the restricted mean time, allowing for censoring.")
    return " ".join(parts)


def _functions(contents: Contents) -> str:
    study = contents.study
    if not study.covariates:
        return ""
    chosen = [
        study.learner_at(site, task).name
        for task in contents.lead_tasks
        for site in ("", *study.site_learners)
    ]
    learners = " or ".join(dict.fromkeys(_LEARNERS.get(name, name) for name in chosen))
    text = (
        f"Variation with participants' covariates ({_joined(study.covariates)}) was estimated "
        f"from each site's sums over a shared set of terms, and from {learners} fitted at the site."
    )
    if contents.layout.filled:
        text += " Missing covariate values were replaced by the site's median or commonest level."
    return text


def _pooling(contents: Contents) -> str:
    if contents.findings.overall["tau"].isna().all():
        return "The sites gave no standard errors, so their estimates were pooled by a plain mean."
    logs = any(own.estimand.is_ratio for own in _wordings(contents))
    return (
        "The sites' estimates were pooled by random-effects meta-analysis"
        f"{' (ratios on the log scale)' if logs else ''}, with the between-site variance estimated "
        "by restricted maximum likelihood (Viechtbauer, 2005) and heterogeneity described by τ "
        "and I² (Higgins and Thompson, 2002)."
    )


def _prediction(contents: Contents) -> str:
    names = contents.study.site_covariates
    regression = ""
    if names:
        regression = (
            f", and averaged over Gaussian-process regressions on subsets of the site covariates "
            f"({_joined(names)})"
        )
    return (
        "Predictions came from a Bayesian multilevel model of the sites' summaries, which "
        "integrated over the between-site variance and gave less weight to outlying "
        f"sites{regression}. "
        f"We report {contents.level} posterior prediction intervals for a new site's true value "
        "(on prediction intervals, see Riley et al., 2011)."
    )


def _targets(contents: Contents) -> str:
    if not contents.layout.new:
        return ""
    parts = []
    if (described := list(contents.study.targets.described)) and contents.study.covariates:
        parts.append(
            f"For {_joined(described)}, reference profiles were reweighted to match the described "
            "means and shares."
        )
    if len(pilots := contents.findings.pilot_updates):
        sites = _joined(list(pilots["site"].unique()))
        return " ".join([*parts, f"Predictions for {sites} were updated with pilot outcomes."])
    return " ".join([*parts, "No outcome from a target site was used."])


def _checking(contents: Contents) -> str:
    if not (count := contents.findings.estimates["site"].nunique()):
        return ""
    return (
        f"The model was checked by predicting each of {count:,} sites from the others. The random "
        f"seed was {contents.study.seed}."
    )
