"""From the sites' risks in each arm to log ratios that every method can use."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from metahunt.estimators.multilevel.data import Summary
from metahunt.estimators.ratios import working_ratios
from metahunt.sites.aggregates import SiteResult
from metahunt.sites.sample import link_of
from metahunt.study.settings import DesignSettings

_FEWEST_EVENTS = 10  # in the median site's poorer arm


def is_informative(result: SiteResult, study: DesignSettings) -> bool:
    """A site without any event counts towards the risks, but says nothing of their ratio."""
    link = link_of(study.estimand(result.hypothesis, result.task))
    return link is None or result.arms is None or link.is_informative(result.arms)


def with_log_ratios(results: Sequence[SiteResult], study: DesignSettings) -> list[SiteResult]:
    """Sources that sent their arms' risks get finite estimates, which draw on all of `results`."""
    changed, places = list(results), dict[str, list[int]]()
    for place, result in enumerate(results):
        if result.arms and not result.excluded and is_informative(result, study):
            places.setdefault(result.hypothesis, []).append(place)
    for hypothesis, own in places.items():
        if (link := link_of(study.estimand(hypothesis, "causal"))) is None:
            continue
        plain = [arms for place in own if (arms := results[place].arms)]
        adjusted = [results[p].adjusted_arms or arms for p, arms in zip(own, plain, strict=True)]
        numbers = np.vstack([working_ratios(plain, link), working_ratios(adjusted, link)])
        for place, (estimate, variance, other, its_variance) in zip(own, numbers.T, strict=True):
            changed[place] = replace(
                results[place],
                estimate=estimate,
                se=np.sqrt(variance),
                adjusted=other,
                adjusted_se=np.sqrt(its_variance),
            )
    return changed


def with_rare_events(results: Sequence[SiteResult]) -> list[str]:
    """The hypotheses whose sites' own log ratios, weighted by their variances, lean towards 0."""
    fewest: dict[str, list[float]] = {}
    for result in results:
        if (arms := result.arms) and not result.excluded:
            fewest.setdefault(result.hypothesis, []).append(
                min(np.multiply(arms.risks, arms.sizes))
            )
    return [name for name, events in fewest.items() if np.median(events) < _FEWEST_EVENTS]


def control_summary(result: SiteResult) -> Summary:
    """What a site with arms says of the risk without treatment."""
    arms = result.adjusted_arms or result.arms
    assert arms is not None
    risk, size = arms.risks[1], arms.sizes[1]
    variance = arms.dispersion * risk * (1 - risk * arms.yes_no) / size
    bounds = 0.0, 1.0 if arms.yes_no else np.inf
    moments, freedom = result.control_moments, result.freedom
    return Summary(
        risk, variance, size, moments, bounds=bounds, freedom=freedom, withheld=result.flat
    )
