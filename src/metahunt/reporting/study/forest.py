"""The forest plot of a hypothesis, and the same kind of figure for its subgroups."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from metahunt.reporting.study.contents import Contents, rows_of
from metahunt.reporting.study.interval_chart import ACCENT, Row, interval_chart
from metahunt.reporting.study.sheet import GREY
from metahunt.reporting.study.wording import Wording
from metahunt.reporting.style import in_style

_MOST_NAMED = 60  # sites; more would not fit on a page
_MOST_DRAWN = 300  # more lines would merge
_UNNAMED_ROWS = 24  # the height that sites without names share
_NAMED_ENDS = 3
_MOST_TARGETS = 8
_MOST_GROUPS = 36
_GAP = Row(height=0.5)


@in_style
def forest_plot(contents: Contents, task: str, hypothesis: str) -> Figure:
    findings, wording = contents.findings, contents.wording(task, hypothesis)
    keys = {"task": task, "hypothesis": hypothesis}
    pooled = rows_of(findings.overall, **keys).iloc[0]
    sites = rows_of(findings.site_effects, **keys)
    sites = sites.assign(weight=_weights(sites, contents, keys, pooled["tau"]))
    sites = sites.sort_values("own_estimate", kind="stable")
    lacking = int(sites["own_estimate"].isna().sum())
    if len(sites) > _MOST_NAMED:
        sites = sites.dropna(subset="own_estimate")
    is_named = len(sites) <= _MOST_NAMED
    label = f"Pooled, {pooled['sites']:,} sites"
    rows = [
        *(_named_sites(sites) if is_named else _unnamed_sites(sites)),
        _GAP,
        Row(label, _numbers(pooled), "diamond"),
        _GAP,
        *_predictions(contents, keys),
    ]
    has_weights = is_named and sites["weight"].notna().all()
    return interval_chart(
        rows,
        wording,
        ("Site", f"Estimate ({contents.level} interval)", "Weight" if has_weights else ""),
        title=wording.title,
        key=_key(contents, wording, pooled, len(sites), lacking),
        dashed=pooled["estimate"],
    )


def _numbers(row: Any, prefix: str = "") -> tuple[float, float, float]:
    return row[f"{prefix}estimate"], row[f"{prefix}lower"], row[f"{prefix}upper"]


def _weights(
    sites: pd.DataFrame, contents: Contents, keys: dict[str, str], tau: float
) -> pd.Series:
    """The shares of 1 / (se² + τ²), or none if some site lacks an estimate or its error."""
    errors = sites["site"].map(
        rows_of(contents.findings.sites, **keys).set_index("site")["benchmark_se"]
    )
    precisions = 1 / (errors.where((errors > 0) & sites["own_estimate"].notna()) ** 2 + tau**2)
    return precisions / precisions.sum(skipna=False)


def _named_sites(sites: pd.DataFrame) -> Iterator[Row]:
    areas = (6 + 44 * sites["weight"] / sites["weight"].max()).fillna(20)
    for site, area in zip(sites.to_dict("records"), areas, strict=True):
        yield Row(
            site["site"],
            _numbers(site, "own_"),
            mark="square",
            area=area,
            aside="" if np.isnan(site["weight"]) else f"{site['weight']:.1%}",
            second=site["estimate"],
            may_be_cut=True,
        )


def _unnamed_sites(sites: pd.DataFrame) -> Iterator[Row]:
    """Thin lines, between the lowest and the highest few, which keep their names."""
    ends = _NAMED_ENDS
    middle = sites.iloc[ends:-ends]
    middle = middle.iloc[
        np.unique(np.linspace(0, len(middle) - 1, _MOST_DRAWN).round().astype(int))
    ]
    unweighted = sites.assign(weight=np.nan)
    yield from _named_sites(unweighted.iloc[:ends])
    for site in middle.to_dict("records"):
        yield Row(
            "",
            _numbers(site, "own_"),
            mark="square",
            colour=GREY,
            area=2.5,
            second=site["estimate"],
            height=_UNNAMED_ROWS / len(middle),
            may_be_cut=True,
        )
    yield from _named_sites(unweighted.iloc[-ends:])


def _predictions(contents: Contents, keys: dict[str, str]) -> Iterator[Row]:
    pilots = rows_of(contents.findings.pilot_updates, **keys)
    for own in rows_of(contents.answers, **keys).head(_MOST_TARGETS).to_dict("records"):
        name = own["site"] if contents.layout.new else "a new site"
        label = f"Predicted: {name}"
        for pilot in rows_of(pilots, site=name).to_dict("records"):
            label = f"{name}, after pilot"
            for stage, text in (("before", "before pilot"), ("pilot", "pilot alone")):
                numbers = _numbers(pilot, f"{stage}_")
                if not np.isnan(numbers[0]):
                    yield Row(f"{name}, {text}", numbers, colour=GREY, may_be_cut=stage == "pilot")
        yield Row(label, _numbers(own), colour=ACCENT, area=36)


def _key(contents: Contents, wording: Wording, pooled: pd.Series, count: int, lacking: int) -> str:
    parts = []
    if not np.isnan(pooled["tau"]):
        parts.append(
            f"Heterogeneity: τ = {wording.spread(pooled['tau'])}, I² = {pooled['i2']:.0f}%.\n"
        )
    parts.append(
        "Squares: each site's own estimate. Orange dots: its estimate given all the sites."
    )
    if wording.estimand.no_effect is not None:
        parts.append("Solid line: no effect.")
    if lacking:
        parts.append(
            f"Sites without an estimate of their own, having no event in an arm or very few "
            f"people: {lacking}. They still inform the prediction."
        )
    if count > _MOST_NAMED:
        sample = (
            "An even sample of the sites is drawn, and only"
            if count > _MOST_DRAWN + 2 * _NAMED_ENDS
            else "Only"
        )
        parts.append(f"{sample} the extremes are named; site_effects.csv has all.")
    if len(contents.layout.new) > _MOST_TARGETS:
        parts.append(f"The first {_MOST_TARGETS} targets are drawn; predictions.csv has all.")
    return " ".join(parts).replace("\n ", "\n")


@in_style
def subgroups_plot(contents: Contents, groups: pd.DataFrame) -> Figure:
    """`groups` holds one target's rows of the subgroups, for one hypothesis and task."""
    task, hypothesis, site = groups.iloc[0][["task", "hypothesis", "site"]]
    wording, rows = contents.wording(task, hypothesis), []
    lengths = wording.estimand.stored(groups["upper"]) - wording.estimand.stored(groups["lower"])
    groups = groups.assign(is_long=lengths > 1.5 * lengths.median())
    by_covariate = groups.groupby("covariate", sort=False)
    # With too many to draw, those along which the prediction changes most are kept.
    changes = by_covariate["estimate"].agg(np.ptp).sort_values(ascending=False, kind="stable")
    sizes = by_covariate.size().clip(upper=_MOST_GROUPS)[changes.index]
    kept = changes.index[sizes.cumsum() <= _MOST_GROUPS]
    for covariate, own in by_covariate:
        if covariate in kept:
            rows.append(Row(str(covariate), height=1.15))
            rows += [
                Row(
                    str(group["group"]),
                    _numbers(group),
                    aside=f"{group['share']:.0%}",
                    may_be_cut=group["is_long"],
                    indented=True,
                )
                for group in own.head(_MOST_GROUPS).to_dict("records")
            ]
    key = "Dotted line: everyone."
    if sizes[kept].sum() < len(groups):
        key += " Some groups are not drawn; subgroups.csv has all."
    everyone = rows_of(contents.answers, task=task, hypothesis=hypothesis)
    everyone = rows_of(everyone, site=site) if contents.layout.new else everyone
    return interval_chart(
        rows,
        wording,
        ("Group", f"Estimate ({contents.level} interval)", "Share"),
        title=f"{wording.title}, at {site if contents.layout.new else 'a typical site'}",
        key=key,
        dashed=everyone["estimate"].iloc[0],
    )
