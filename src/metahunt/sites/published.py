"""A site that is known only by what it published is a `SiteResult` with less in it."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtri

from metahunt.core.arrays import Array
from metahunt.core.errors import InputError
from metahunt.estimators.ratios import Arms, Link
from metahunt.participants.published import PublishedTable
from metahunt.sites.aggregates import Exclusion, SiteProfile, SiteResult
from metahunt.sites.descriptions import checked_shares
from metahunt.sites.sample import link_of
from metahunt.study.estimand import Estimand
from metahunt.study.reported import ESTIMATES, Form, Reported, forms_within

type Row = Mapping[str, float]  # one site's numbers, by key
_ARMS = ("treated_", "control_")
# Limits are lopsided if their middle is this share of their distance away from the estimate.
_LOPSIDED = 0.04


def published_results(
    table: PublishedTable, reported: Reported, hypothesis: str, estimand: Estimand
) -> list[SiteResult]:
    """A site whose row is incomplete is excluded. One whose row is impossible is refused."""
    _refuse_impossible(table, reported)
    numbers = _on_the_analysis_scale(table, reported, estimand)
    forms, results = forms_within(numbers.columns), []
    for site, own in numbers.to_dict("index").items():
        row = {key: value for key, value in own.items() if np.isfinite(value)}
        result = SiteResult(site, hypothesis, estimand.task, int(row.get("n", 0)))
        if not (filled := forms_within(row, forms)):
            result.excluded = Exclusion(f"no published {_lacking(row, forms)}")
        elif filled[0] in ESTIMATES:
            result.estimate, result.se = row["estimate"], _error(row, reported.confidence)
        elif estimand.is_ratio and "treated_mean" in filled[0]:
            raise InputError(
                f"{table.place(site)}: means with standard deviations give a difference. Remove "
                f"scale: {estimand.scale}."
            )
        else:
            _add_groups(result, {key: row[key] for key in filled[0]}, link_of(estimand))
        results.append(result)
    return results


def published_profiles(
    table: PublishedTable, levels: Mapping[str, Mapping[str, str]]
) -> dict[str, SiteProfile]:
    """Their sizes are left at 0, for unknown. `levels` has each category's labels, by level."""
    profiles = {site: SiteProfile(site, 0) for site in table.rows.index}
    for column, values in table.covariates.frame.set_index("site").items():
        name, is_number = str(column).removeprefix("x:"), pd.api.types.is_numeric_dtype(values)
        for site, value in values.dropna().items():
            if is_number:
                profiles[site].means[name] = float(value)
            else:
                profiles[site].shares[name] = {value: 1.0}
    for name, shares in table.shares.items():
        known = levels.get(name) or {level: level for level in shares}
        for site, own in shares.dropna(how="all").iterrows():
            place = f"{table.place(site)}, {name}"
            profiles[site].shares[name] = checked_shares(
                own.fillna(0).to_dict(), known, place, may_omit_one=True
            )
    return profiles


def _lacking(row: Row, forms: list[Form]) -> str:
    gaps = min(([key for key in form if key not in row] for form in forms), key=len)
    words = {"se": "standard error", "lower": "lower limit", "upper": "upper limit"}
    return " or ".join(words.get(key, key) for key in gaps)


def _error(row: Row, confidence: float) -> float:
    if "se" in row or "variance" in row:
        return row["se"] if "se" in row else row["variance"] ** 0.5
    return float((row["upper"] - row["lower"]) / (2 * ndtri((1 + confidence) / 2)))


def _add_groups(result: SiteResult, row: Row, link: Link | None) -> None:
    """From the counts, or the means, of two arms or of one group."""
    groups = [row] if "n" in row else [_arm(row, arm) for arm in _ARMS]
    sizes = np.array([group["n"] for group in groups])
    result.n = int(sizes.sum())
    result.n_treated = int(sizes[0]) if len(groups) == 2 else None
    if "mean" in groups[0]:
        means = np.array([group["mean"] for group in groups])
        variance = (np.array([group["sd"] for group in groups]) ** 2 / sizes).sum()
        result.estimate, result.se = means[0] - means[1:].sum(), np.sqrt(variance)
    else:
        _add_risks(result, np.array([group["events"] for group in groups]), sizes, link)


def _add_risks(result: SiteResult, events: Array, sizes: Array, link: Link | None) -> None:
    """Where a cell is empty, half a person is added to each, as is usual in a meta-analysis.

    That keeps a risk of 0 or 1 from seeming certain, and the site's own ratio finite. Predictions
    use the arms, which are not corrected.
    """
    added = 0.5 * bool(((events == 0) | (events == sizes)).any())
    risks, totals = (events + added) / (sizes + 2 * added), sizes + 2 * added
    variances, result.yes_no = risks * (1 - risks) / totals, True
    if link is None:
        own = events / sizes
    else:
        result.arms = Arms.of_counts(events[0], sizes[0], events[1], sizes[1])
        own, variances = link(risks), variances * link.slopes(risks) ** 2
    result.estimate, result.se = own[0] - own[1:].sum(), np.sqrt(variances.sum())


def _arm(row: Row, prefix: str) -> dict[str, float]:
    own = {key.removeprefix(prefix): value for key, value in row.items() if key.startswith(prefix)}
    return own if "n" in own else own | {"n": own["events"] + own["non_events"]}


def _refuser(table: PublishedTable, reported: Reported) -> Callable[[str, pd.Series, str], None]:
    names = reported.result_columns()

    def refuse(key: str, is_wrong: pd.Series, rule: str) -> None:
        if is_wrong.any():
            site = is_wrong.idxmax()
            value = table.numbers.loc[site, key]
            raise InputError(
                f"{table.place(site)}: {names.get(key, key)} is {value:g}, but {rule}. Correct "
                "it, or empty the cell to leave the site out."
            )

    return refuse


def _refuse_impossible(table: PublishedTable, reported: Reported) -> None:
    numbers, refuse = table.numbers, _refuser(table, reported)
    for key, values in numbers.items():
        kind = str(key).removeprefix(_ARMS[0]).removeprefix(_ARMS[1])
        if kind in ("se", "variance", "sd"):
            refuse(key, values <= 0, "it must be above 0")
        elif kind == "n":
            refuse(key, values < 1, "a size must be at least 1")
        elif kind in ("events", "non_events"):
            refuse(key, (values < 0) | (values % 1 > 0), "a count is a whole number from 0 up")
    for arm in ("", *_ARMS):
        events, size, others = (f"{arm}{key}" for key in ("events", "n", "non_events"))
        if events in numbers and size in numbers:
            refuse(events, numbers[events] > numbers[size], "that is more than its group has")
        if others in numbers:
            refuse(others, numbers[events] + numbers[others] == 0, "the arm then has nobody")
    if "lower" in numbers:
        estimate, lower, upper = (numbers[key] for key in ("estimate", "lower", "upper"))
        refuse("lower", lower >= upper, "it must lie below the upper limit")
        refuse("estimate", (estimate < lower) | (estimate > upper), "its limits do not enclose it")


def _on_the_analysis_scale(
    table: PublishedTable, reported: Reported, estimand: Estimand
) -> pd.DataFrame:
    """Published ratios become logarithms. Their `se` and `variance` are the logarithm's already."""
    numbers = table.numbers
    values = numbers.filter(["estimate", "lower", "upper"])
    if not estimand.is_ratio or "estimate" not in values:
        if estimand.task == "causal" and _even_scale(values) == "log":
            raise InputError(
                f"{table.source}: the limits are symmetric about the estimates only as "
                "logarithms, as those of ratios are. Add scale: ratio to the hypothesis."
            )
        return numbers
    is_log = reported.log
    if is_log is None and (values < 0).any(axis=None):
        is_log = True
    if is_log is None and ("lower" not in values or _even_scale(values) == "plain"):
        raise InputError(
            f"{table.source}: the estimates could be ratios or their logarithms. Say which, with "
            "log: false or log: true. Either way, se and variance are those of the logarithm."
        )
    if reported.log is None and is_log and _even_scale(values[values > 0]) == "log":
        is_log = False  # ratios with a mistyped sign, which are refused below
    if is_log:
        return numbers
    for key in values:
        _refuser(table, reported)(key, values[key] <= 0, "a ratio is above 0")
    return numbers.assign(**np.log(values))


def _even_scale(values: pd.DataFrame) -> str | None:
    """ "plain" or "log", if positive limits typically lie evenly about the estimate only so."""
    complete = values.dropna()
    if "lower" not in values or complete.empty or (complete <= 0).any(axis=None):
        return None

    def offset(on: pd.DataFrame) -> float:
        middle = (on["lower"] + on["upper"]) / 2
        return float(((middle - on["estimate"]).abs() / (on["upper"] - on["lower"])).median())

    offsets = {"plain": offset(complete), "log": offset(np.log(complete))}
    better, worse = sorted(offsets, key=offsets.__getitem__)
    return better if offsets[worse] > max(_LOPSIDED, 3 * offsets[better]) else None
