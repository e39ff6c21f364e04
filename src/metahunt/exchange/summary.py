"""What a site sends back: the only thing that crosses from rows to the analysis."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from metahunt.core.errors import InputError
from metahunt.estimators.maximin.summaries import SiteSummary
from metahunt.estimators.multilevel.data import Moments
from metahunt.estimators.ratios import Arms
from metahunt.exchange.documents import read_document, write_document
from metahunt.exchange.protocol import Protocol
from metahunt.sites.aggregates import Exclusion, SiteProfile, SiteResult
from metahunt.sites.regression import RegressionResult


@dataclass(frozen=True)
class Summary:
    """A grid protocol is answered with `results`, and a maximin one with `regressions`."""

    profile: SiteProfile  # of size 0, if the site tells only its name
    results: Sequence[SiteResult] = ()
    regressions: Sequence[RegressionResult] = ()

    @property
    def site(self) -> str:
        return self.profile.name

    @property
    def entries(self) -> list[SiteResult | RegressionResult]:
        return [*self.results, *self.regressions]


def write_summary(path: Path, summary: Summary, protocol: Protocol) -> None:
    content = {
        "protocol": protocol.checksum,
        "site": summary.site,
        "profile": asdict(summary.profile),
        "results": [_as_sent(entry) for entry in summary.entries],
    }
    write_document(path, "summary", content)


def read_summaries(paths: Sequence[Path], protocol: Protocol | None) -> list[Summary]:
    """One from another `protocol`, or a second one from a site, is refused."""
    summaries, origins = [], dict[str, Path]()
    for path in paths:
        content = read_document(path, "summary")
        site = content["site"]
        if protocol and content["protocol"] != protocol.checksum:
            raise InputError(
                f"{path} (site {site!r}) was made for another grid or protocol. Send the site "
                "this one."
            )
        if origins.setdefault(site, path) is not path:
            raise InputError(
                f"{path} (site {site!r}) is a duplicate of {origins[site]}. Pass each site once."
            )
        profile = SiteProfile(**content.get("profile", {"name": site, "size": 0}))
        entries = [_with_exclusion(entry) for entry in content["results"]]
        if protocol.estimator == "maximin" if protocol else any("task" not in e for e in entries):
            summaries.append(Summary(profile, regressions=[_regression(site, e) for e in entries]))
        else:
            summaries.append(Summary(profile, results=[_result(entry) for entry in entries]))
    return summaries


def _as_sent(entry: SiteResult | RegressionResult) -> dict[str, Any]:
    if entry.excluded:  # the counts stay at the site
        keys = {
            key: getattr(entry, key) for key in ("site", "hypothesis", "task") if key in vars(entry)
        }
        return keys | {"n": 0, "excluded": entry.excluded.reason}
    sent = vars(entry) | {"excluded": ""}
    sent.pop("point_sums", None)
    if isinstance(entry, RegressionResult) and entry.regression:
        sent["regression"] = entry.regression.to_dict()
    for key, part in sent.items():
        if isinstance(part, Moments):
            sent[key] = vars(part) | {
                "covariance": part.covariance[np.tril_indices(len(part.columns))]
            }
        elif isinstance(part, Arms):
            sent[key] = vars(part)
    return sent


def _with_exclusion(entry: dict[str, Any]) -> dict[str, Any]:
    return entry | {"excluded": Exclusion(entry["excluded"]) if entry["excluded"] else None}


def _result(entry: dict[str, Any]) -> SiteResult:
    parts = {key: _moments(entry[key]) for key in ("moments", "control_moments") if entry.get(key)}
    arms = {key: Arms(**entry[key]) for key in ("arms", "adjusted_arms") if entry.get(key)}
    fields: dict[str, Any] = {**entry, **parts, **arms}
    result = SiteResult(**fields)
    result.values = None if result.values is None else np.array(result.values)
    return result


def _moments(sent: dict[str, Any]) -> Moments:
    """The covariance travels as its lower triangle, row by row."""
    columns, means, cross = (np.array(sent[key]) for key in ("columns", "means", "cross"))
    covariance, lower = np.zeros((len(columns), len(columns))), np.tril_indices(len(columns))
    covariance[lower] = covariance.T[lower] = sent["covariance"]
    return Moments(sent["size"], columns, means, covariance, cross, sent["variance"])


def _regression(site: str, entry: dict[str, Any]) -> RegressionResult:
    fitted = None if entry["excluded"] else SiteSummary.from_dict(entry["regression"])
    gated = {key: entry.get(key, False) for key in ("flat", "top_coded", "is_cox")}
    return RegressionResult(
        site, entry["hypothesis"], entry.get("n", 0), entry["excluded"], fitted, **gated
    )
