"""A site's answer to a protocol: fit locally, and write down only aggregates."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from metahunt.core.errors import InputError, listing
from metahunt.exchange.differencing import overlaps
from metahunt.exchange.protocol import Protocol
from metahunt.exchange.summary import Summary
from metahunt.exchange.vetting import used_columns, with_conditions
from metahunt.participants.formats.compressed import bare_name
from metahunt.participants.site_names import require_sites, site_name
from metahunt.participants.table import Participants, read_participants
from metahunt.sites.aggregates import Exclusion, SiteProfile, SiteResult, site_profile
from metahunt.sites.basis import SharedBasis
from metahunt.sites.fitting import Site
from metahunt.sites.regression import RegressionResult, regression_result

_TOO_CLOSE = Exclusion("an outcome that differs from an earlier hypothesis's in a few people")


def read_sites(
    path: Path, protocol: Protocol, name: str | None, every: bool
) -> tuple[dict[str, Participants], list[str]]:
    """The file's one site, the one called `name`, or `every` one. The notes stay at the site."""
    study, name = protocol.study, name and site_name(name)
    lone_site = name or bare_name(path)
    rows, notes = read_participants(
        path, study, categorical=protocol.categorical, labels=protocol.labels, lone_site=lone_site
    )
    rows = with_conditions(rows, path, study, lone_site)
    columns = dict.fromkeys(study.source_columns(used_columns(study)))
    notes = [f"Read from {path}, where present: {listing(columns, len(columns))}.", *notes]
    if every:
        return dict(rows.by_site()), notes
    if len(rows.sites) == 1:
        return {name or rows.sites[0]: rows}, notes
    if name is None:
        raise InputError(f"{path} holds the sites {listing(rows.sites)}. Use --name or --each.")
    require_sites([name], rows.sites, "--name")
    return {name: rows.at([name])}, notes


def site_summary(protocol: Protocol, name: str, rows: Participants) -> Summary:
    """A hypothesis that the site never ran is absent from it."""
    study = protocol.private().study
    hypotheses = [own for own in study.hypotheses if rows.has_outcomes(own)]
    close = overlaps(rows, study, hypotheses)
    if close.covariates:
        blanked = {f"x:{column}": rows.frame[f"x:{column}"][:0] for column in close.covariates}
        rows = replace(rows, frame=rows.frame.assign(**blanked))
    results, regressions = list[SiteResult](), list[RegressionResult]()
    points, basis = (
        (protocol.grid.points, SharedBasis(protocol.grid)) if protocol.grid else (None, None)
    )
    whole = Site(name, rows, study, points, basis)
    for hypothesis in hypotheses:
        own, flat = rows.of_hypothesis(hypothesis), hypothesis in close.flat
        if hypothesis in close.withheld and protocol.grid:
            tasks = study.tasks_of(hypothesis)
            results += [SiteResult(name, hypothesis, task, 0, _TOO_CLOSE) for task in tasks]
        elif hypothesis in close.withheld:
            regressions.append(RegressionResult(name, hypothesis, 0, _TOO_CLOSE))
        elif protocol.grid:
            site = whole if own is rows else Site(name, own, study, points, basis)
            results += site.results(hypothesis, flat=flat)
        else:
            regressions.append(
                regression_result(
                    name, own, study, hypothesis, protocol.levels, thin=close.in_rows, flat=flat
                )
            )
    if all(result.excluded for result in results):
        return Summary(SiteProfile(name, 0), results, regressions)
    return Summary(site_profile(name, rows.population(), study), results)


def withheld(summary: Summary) -> list[str]:
    """With the counts, which the file leaves out."""
    return [f"{_label(entry)}: {entry.excluded}" for entry in summary.entries if entry.excluded]


def disclosure(summary: Summary, covariates: list[str]) -> Iterator[str]:
    """Every kind of number that the summary holds."""
    yield f"the site's name, {summary.site}"
    if (profile := summary.profile).size:
        yield f"its number of participants, {profile.size}"
        for name in covariates:
            if name in profile.means:
                mean, variance = profile.means[name], profile.variances[name]
                yield f"{name}: mean {mean:.4g}, variance {variance:.4g}"
            elif shares := profile.shares.get(name):
                yield f"{name}: " + ", ".join(f"{level} {p:.0%}" for level, p in shares.items())
            else:
                yield f"{name}: nothing, since it is missing or would describe too few people"
    for entry in summary.entries:
        yield f"{_label(entry)}: {_contents(entry)}"


def _contents(entry: SiteResult | RegressionResult) -> str:
    if entry.excluded:
        return f"only that it is withheld, for {entry.excluded.reason}"
    if isinstance(entry, RegressionResult) and entry.is_cox:
        own = f"the count ({entry.n}), means, covariances and coefficients of a Cox model"
    elif isinstance(entry, RegressionResult):
        own = (
            f"the count ({entry.n}), means, covariances, coefficients, scores, noise variance "
            "and kurtosis of a linear regression"
        )
    elif entry.task == "causal":
        own = (
            f"{entry.n} usable rows of which {entry.n_treated} treated, the plain and adjusted "
            "effects with standard errors, balance and overlap statistics"
        )
    else:
        own = f"{entry.n} usable rows, the mean outcome and its standard error"
    if entry.flat:
        own += ", and nothing that ties the outcome to covariates"
    elif isinstance(entry, SiteResult) and entry.values is not None:
        own += f", and the fitted function at {len(entry.values)} grid points"
    if isinstance(entry, SiteResult) and entry.moments:
        own += (
            f"; the means and covariances of the scores and {len(entry.moments.columns)} terms of "
            "the shared basis"
        )
    if isinstance(entry, SiteResult) and entry.arms:
        own += "; each arm's risk and effective size"
        own += ", and the same covariances for the risk without treatment" * bool(
            entry.control_moments
        )
    if isinstance(entry, SiteResult) and entry.freedom:
        own += "; the design's effective size and degrees of freedom"
    if isinstance(entry, SiteResult) and entry.yes_no:
        own += "; that the outcome is 0 or 1"
    return own + ("; that an extreme outcome was top-coded" if entry.top_coded else "")


def _label(entry: SiteResult | RegressionResult) -> str:
    return (
        f"{entry.hypothesis} ({entry.task})" if isinstance(entry, SiteResult) else entry.hypothesis
    )
