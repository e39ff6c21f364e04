"""Logarithms of risk ratios and odds ratios that stay finite, and unbiased, when events are few.

A site's own log ratio is infinite without events in an arm, and its variance rises and falls with
it. So each site's likelihood is instead expanded around a ratio θ̃ that borrows from all sites
(penalised quasi-likelihood). With the link g, the risks r, and the risks μ that fit best given θ̃,

    estimate = θ̃ + g'(μ₁)(r₁ − μ₁) − g'(μ₀)(r₀ − μ₀),   variance = φ Σ_arms g'(μ)² V(μ) / n.

With many events θ̃ is the site's own log ratio, and these are the textbook formulas.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from metahunt.core.arrays import Array

_STEPS, _SETTLED = 100, 1e-8
_PRIOR_VARIANCE = 9.0  # of the pooled θ̃ alone, for an arm that has no events at any site
_BORROWED_FREEDOM = 10.0  # the weight of the other sites in a site's dispersion
_NO_EVENTS = 1e-4  # stands in for none at all, so that the variance is vast but finite


@dataclass(frozen=True)
class Arms:
    """One site's two arms, the treated first. For a count, a risk is the mean count."""

    risks: tuple[float, float]
    sizes: tuple[float, float]  # effective, as far as weights decide
    yes_no: bool = True
    dispersion: float = 1.0  # the variance, over what independent binomial or Poisson rows give
    freedom: float | None = None  # of the dispersion; None if that is known, 0 if unknown

    @classmethod
    def of_counts(
        cls, treated_events: float, treated: float, control_events: float, control: float
    ) -> Self:
        return cls((treated_events / treated, control_events / control), (treated, control))


@dataclass(frozen=True)
class Link:
    """The logarithm of the odds, or else of the risk."""

    odds: bool

    def __call__(self, risks: Array) -> Array:
        with np.errstate(divide="ignore"):
            return logit(risks) if self.odds else np.log(risks)

    def slopes(self, risks: Array) -> Array:
        return 1 / (risks * (1 - risks)) if self.odds else 1 / risks

    def treated_risk(self, control: Array, log_ratio: Array) -> Array:
        total = self(control) + log_ratio
        return expit(total) if self.odds else np.exp(total)

    def is_finite(self, arms: Arms) -> bool:
        """Whether the site has a log ratio of its own."""
        return bool(np.isfinite(self(np.array(arms.risks))).all())

    def is_informative(self, arms: Arms) -> bool:
        """No events at all say nothing of a ratio, and only events nothing of an odds ratio."""
        return max(arms.risks) > 0 and not (self.odds and min(arms.risks) >= 1)

    def own(self, arms: Arms) -> tuple[float, float] | tuple[None, None]:
        """The site's own log ratio and its standard error, if it has one."""
        if not self.is_finite(arms):
            return None, None
        risks, sizes = np.array(arms.risks), np.array(arms.sizes)
        variance = arms.dispersion * self.variance(risks, sizes, arms.yes_no)
        return float(self(risks[0]) - self(risks[1])), float(np.sqrt(variance))

    def variance(self, risks: Array, sizes: Array, yes_no: Array | bool) -> Array:
        """Of the log ratio, for independent rows. The arms are the first axis."""
        if self.odds:
            return (self.slopes(risks) / sizes).sum(axis=0)
        # Half a person without the event keeps a risk of 1 from seeming exact.
        spared = np.where(yes_no, np.maximum(1 - risks, 0.5 / sizes), 1)
        return (spared / risks / sizes).sum(axis=0)


def working_ratios(sites: Sequence[Arms], link: Link) -> tuple[Array, Array]:
    """Each site's log ratio and its variance, to be pooled or regressed like any estimates.

    Every site in `sites` influences the others' numbers, so a target must not be among them.
    """
    risks, sizes = (
        np.array([getattr(s, key) for s in sites], float).T for key in ("risks", "sizes")
    )
    yes_no, dispersions = np.array([s.yes_no for s in sites]), _dispersions(sites)
    informative = np.array([link.is_informative(site) for site in sites])
    risks = np.where(informative, risks, np.abs(risks - _NO_EVENTS / sizes.sum(axis=0)))
    points, between = np.zeros(len(sites)), 0.0
    for _ in range(_STEPS):
        fitted = _fitted_risks(risks, sizes, yes_no, points, link)
        moves = link.slopes(fitted) * (risks - fitted)
        estimates = points + informative * (moves[0] - moves[1])
        variances = dispersions * link.variance(fitted, sizes, yes_no)
        weights = informative / (variances + between)
        centre = weights @ estimates / (weights.sum() + 1 / _PRIOR_VARIANCE)
        deviations = estimates - centre
        if informative.sum() > 1:  # a scoring step of restricted maximum likelihood
            excess = weights**2 @ (deviations**2 + 1 / weights.sum() - variances)
            between = (between + np.clip(excess / (weights @ weights), 0, _PRIOR_VARIANCE)) / 2
        steps = centre + between / (between + variances) * deviations - points
        points = points + np.clip(steps, -1, 1)
        if np.abs(steps).max() < _SETTLED:
            break
    return estimates, variances


def _fitted_risks(risks: Array, sizes: Array, yes_no: Array, points: Array, link: Link) -> Array:
    """The most likely risks with these log ratios. The control's solves a μ² − b μ + c = 0."""
    ratio, (treated, control), events = np.exp(points), sizes, risks * sizes
    c, b = events.sum(axis=0), treated * ratio + control
    if link.odds:
        a, b = control * (1 - ratio), b + c * (1 - ratio)
    else:
        a, b = yes_no * ratio * (treated + control), b + yes_no * (events[0] + events[1] * ratio)
    risk = 2 * c / (b + np.sqrt(np.maximum(b**2 - 4 * a * c, 0)))
    return np.array([link.treated_risk(risk, points), risk])


def _dispersions(sites: Sequence[Arms]) -> Array:
    """One from few clusters or events is noisy, so it is drawn towards the sites' mean."""
    own, freedom = np.array([(site.dispersion, site.freedom) for site in sites], float).T
    estimated = freedom > 0
    if not estimated.any():
        return own
    typical = np.average(own[estimated], weights=freedom[estimated])
    drawn = (freedom * own + _BORROWED_FREEDOM * typical) / (freedom + _BORROWED_FREEDOM)
    return np.where(np.isnan(freedom), own, np.maximum(drawn, 1e-6))
