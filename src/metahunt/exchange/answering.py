"""A site's answer to a protocol: fit locally, and write down only aggregates."""

from collections.abc import Iterator
from pathlib import Path

from metahunt.core.errors import InputError, listing
from metahunt.exchange.protocol import Protocol
from metahunt.exchange.summary import Summary
from metahunt.participants.site_names import require_sites, site_name
from metahunt.participants.table import Participants, read_participants
from metahunt.sites.aggregates import SiteProfile, SiteResult, site_profile
from metahunt.sites.fitting import Site
from metahunt.sites.known_learners import objections
from metahunt.sites.regression import RegressionResult, regression_result
from metahunt.study.sections import Limits


def read_sites(
    path: Path, protocol: Protocol, name: str | None, every: bool
) -> tuple[dict[str, Participants], list[str]]:
    """The file's one site, the one called `name`, or `every` one."""
    name = name and site_name(name)
    rows, notes = read_participants(
        path, protocol.study, categorical=protocol.categorical, lone_site=name or path.stem
    )
    if every:
        return dict(rows.by_site()), notes
    if len(rows.sites) == 1:
        return {name or rows.sites[0]: rows}, notes
    if name is None:
        raise InputError(f"{path} holds the sites {listing(rows.sites)}. Use --name or --each.")
    require_sites([name], rows.sites, "--name")
    return {name: rows.at([name])}, notes


def weaknesses(protocol: Protocol, name: str, rows: Participants) -> list[str]:
    """Ways in which the protocol protects participants less than the defaults do."""
    study = protocol.study
    found = [
        f"limits.{key} is {asked}, below {default}"
        for (key, default), (_, asked) in zip(Limits(), study.limits, strict=True)
        if key.startswith("min_") and asked < default
    ]
    for hypothesis in study.hypotheses if protocol.grid else []:
        for task in study.tasks_of(hypothesis):
            found += objections(study.learner_at(name, task))
    return list(dict.fromkeys(found))


def site_summary(protocol: Protocol, name: str, rows: Participants) -> Summary:
    study = protocol.study.changed(grid=protocol.study.grid.changed(private=True))
    if protocol.grid is None:
        regressions = [
            regression_result(name, rows, study, hypothesis, protocol.levels)
            for hypothesis in study.hypotheses
        ]
        return Summary(SiteProfile(name, 0), regressions=regressions)
    site = Site(name, rows, study, protocol.grid.points)
    results = [result for hypothesis in study.hypotheses for result in site.results(hypothesis)]
    withheld = all(result.excluded for result in results)
    return Summary(SiteProfile(name, 0) if withheld else site_profile(name, rows, study), results)


def withheld(summary: Summary) -> list[str]:
    """With the counts, which the file leaves out."""
    return [f"{_label(entry)}: {entry.excluded}" for entry in summary.entries if entry.excluded]


def disclosure(summary: Summary) -> Iterator[str]:
    """Every kind of number that the summary holds."""
    yield f"the site's name, {summary.site}"
    if (profile := summary.profile).size:
        yield f"its number of participants, {profile.size}"
        for name, mean in profile.means.items():
            yield f"{name}: mean {mean:.4g}, variance {profile.variances[name]:.4g}"
        for name, shares in profile.shares.items():
            yield f"{name}: " + ", ".join(f"{level} {share:.0%}" for level, share in shares.items())
    for entry in summary.entries:
        yield f"{_label(entry)}: {_contents(entry)}"


def _contents(entry: SiteResult | RegressionResult) -> str:
    if entry.excluded:
        return f"only that it is withheld, for {entry.excluded.reason}"
    if isinstance(entry, RegressionResult):
        return (
            f"the count ({entry.n}), means, covariances, coefficients, scores, noise variance "
            "and kurtosis of a linear regression"
        )
    own = f"{entry.n} usable rows, the mean outcome and its standard error"
    if entry.task == "causal":
        own = (
            f"{entry.n} usable rows of which {entry.n_treated} treated, the plain and adjusted "
            "effects with standard errors, balance and overlap statistics"
        )
    if entry.values is None:
        return own
    return f"{own}, and the fitted function at {len(entry.values)} grid points"


def _label(entry: SiteResult | RegressionResult) -> str:
    return (
        f"{entry.hypothesis} ({entry.task})" if isinstance(entry, SiteResult) else entry.hypothesis
    )
