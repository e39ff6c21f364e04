"""A site's step: fit locally, and write down only aggregates."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from metahunt.core.errors import InputError, listing
from metahunt.federated.documents import sealed
from metahunt.federated.maximin import regression_result
from metahunt.participants.site_names import require_sites, site_name
from metahunt.participants.table import Participants, read_participants
from metahunt.sites.aggregates import Exclusion, SiteProfile, SiteResult
from metahunt.sites.fitting import Site
from metahunt.sites.grid import SharedGrid
from metahunt.sites.layout import site_profile
from metahunt.sites.learners import protects_individuals
from metahunt.study.sections import Limits
from metahunt.study.settings import Study


def read_sites(
    path: Path, protocol: dict[str, Any], study: Study, name: str | None, every: bool
) -> tuple[dict[str, Participants], list[str]]:
    """The file's one site, the one called `name`, or `every` one."""
    kinds = protocol["categorical"]
    name = name and site_name(name)
    rows, notes = read_participants(path, study, categorical=kinds, lone_site=name or path.stem)
    if every:
        return dict(rows.by_site()), notes
    if len(rows.sites) == 1:
        return {name or rows.sites[0]: rows}, notes
    if name is None:
        raise InputError(f"{path} holds the sites {listing(rows.sites)}. Use --name or --each.")
    require_sites([name], rows.sites, "--name")
    return {name: rows.at([name])}, notes


def weaknesses(protocol: dict[str, Any], study: Study, name: str, rows: Participants) -> list[str]:
    """Ways in which the protocol protects participants less than the defaults do."""
    found = [
        f"limits.{key} is {asked}, below {default}"
        for (key, default), (_, asked) in zip(Limits(), study.limits, strict=True)
        if key.startswith("min_") and asked < default
    ]
    for hypothesis in study.hypotheses if protocol["estimator"] == "metahunt" else []:
        for task in study.tasks_of(hypothesis):
            if not protects_individuals(model := Site(name, rows, study).learner(hypothesis, task)):
                found.append(f"the learner {type(model).__name__} has no minimum leaf size")
    return list(dict.fromkeys(found))


def site_summary(
    protocol: dict[str, Any], study: Study, name: str, rows: Participants
) -> tuple[dict[str, Any], list[str]]:
    """The summary, and what was withheld. Small counts are named only in the latter."""
    content: dict[str, Any] = {"protocol": protocol["checksum"], "site": name}
    if protocol["estimator"] == "maximin":
        results = [regression_result(rows, study, h, protocol["levels"]) for h in study.hypotheses]
    else:
        site = Site(name, rows, study, SharedGrid.from_dict(protocol["grid"]).points)
        results = [
            vars(result) | result.scalars() for h in study.hypotheses for result in site.results(h)
        ]
        private = study.changed(grid=study.grid.changed(private=True))
        shareable = not all(result["excluded"] for result in results)
        profile = site_profile(name, rows, private) if shareable else SiteProfile(name, 0)
        content["profile"] = asdict(profile)
    withheld = [
        f"{_label(result)}: {result['excluded']}" for result in results if result["excluded"]
    ]
    return sealed("summary", content | {"results": [_without_counts(r) for r in results]}), withheld


def shares_nothing(summary: dict[str, Any]) -> bool:
    return all(result["excluded"] for result in summary["results"])


def disclosure(summary: dict[str, Any]) -> Iterator[str]:
    """Every kind of number that the summary holds."""
    yield f"the site's name, {summary['site']}"
    if (profile := summary.get("profile")) and profile["size"]:
        yield f"its number of participants, {profile['size']}"
        for name, mean in profile["means"].items():
            yield f"{name}: mean {mean:.4g}, variance {profile['variances'][name]:.4g}"
        for name, shares in profile["shares"].items():
            yield f"{name}: " + ", ".join(f"{level} {share:.0%}" for level, share in shares.items())
    for result in summary["results"]:
        if result["excluded"]:
            yield f"{_label(result)}: only that it is withheld, for {result['excluded']}"
        elif "regression" in result:
            yield (
                f"{_label(result)}: the count ({result['n']}), means, covariances, coefficients, "
                "scores, noise variance and kurtosis of a linear regression"
            )
        else:
            own = f"{result['n']} usable rows, the mean outcome and its standard error"
            if result["task"] == "causal":
                own = (
                    f"{result['n']} usable rows of which {result['n_treated']} treated, the "
                    "plain and adjusted effects with standard errors, balance and overlap "
                    "statistics"
                )
            yield (
                f"{_label(result)}: {own}, and the fitted function at {len(result['values'])} "
                "grid points"
            )


def _label(result: dict[str, Any]) -> str:
    return (
        f"{result['hypothesis']} ({result['task']})" if "task" in result else result["hypothesis"]
    )


def _without_counts(result: dict[str, Any]) -> dict[str, Any]:
    if not result["excluded"]:
        return result
    reason = result["excluded"].partition(" (")[0]
    if "task" not in result:
        return {"hypothesis": result["hypothesis"], "excluded": reason}
    return SiteResult(
        result["site"], result["hypothesis"], result["task"], 0, Exclusion(reason)
    ).scalars()
