"""A site's own estimates, and whether it can be a source."""

from dataclasses import replace

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.design import Contrast, kish_size
from metahunt.estimators.ratios import Arms, Link
from metahunt.sites.aggregates import Exclusion, SiteResult
from metahunt.sites.disclosure.gate import FEWEST_PEOPLE
from metahunt.sites.sample import Sample
from metahunt.study.sections import Limits

_MOST_WITHOUT_OVERLAP = 0.5
_ROUNDING = 1e-9


def describe(result: SiteResult, sample: Sample, limits: Limits) -> None:
    """Adds the counts, the plain estimate where there is one, and why the site is excluded."""
    if sample.treated is not None:
        result.n_treated = int(sample.treated.sum())
    result.excluded = _too_few(sample, limits)
    if min(arm.sum() for arm in sample.members) < 2:
        return
    result.excluded = result.excluded or _too_light(sample, limits)
    if result.excluded and limits.use_small_sites and sample.gate.is_open:
        result.excluded, result.small = None, True
    if obstacle := _obstacle(sample):
        result.excluded = result.excluded or obstacle
        return
    contrast, y = sample.contrast, sample.y
    if not sample.design.is_plain:
        result.freedom, result.effective_size = contrast.freedom, contrast.effective_size(y)
    if (link := sample.link) is None:
        result.estimate, result.se = contrast.estimate(y), np.sqrt(contrast.variance(y))
        return
    result.arms = _arms(sample, contrast, contrast.means(y))
    if link.is_finite(result.arms) and not (result.arms.yes_no and sample.design.is_plain):
        variance = contrast.variance(sample.linearised(result.arms).y)
        result.arms = _with_variance(result.arms, variance, link, result.freedom)
    result.estimate, result.se = link.own(result.arms)


def _too_few(sample: Sample, limits: Limits) -> Exclusion | None:
    sizes = [int(arm.sum()) for arm in sample.members]
    counts = ("{} usable rows" if len(sizes) == 1 else "{} treated, {} control").format(*sizes)
    if sum(sizes) < limits.min_site_size:
        return Exclusion(f"fewer than {limits.min_site_size} participants", counts)
    if min(sizes) == 0:
        return Exclusion("only one arm", counts)
    if min(sizes) < limits.min_arm_size:
        return Exclusion(f"an arm of fewer than {limits.min_arm_size}", counts)
    return None


def _too_light(sample: Sample, limits: Limits) -> Exclusion | None:
    """The limits apply to effective sizes too."""
    design, contrast = sample.design, sample.contrast
    if (size := kish_size(design.weights)) < limits.min_site_size - _ROUNDING:
        return Exclusion(f"weights worth fewer than {limits.min_site_size} people", f"{size:.1f}")
    if (size := contrast.sizes.min()) < limits.min_arm_size - _ROUNDING:
        return Exclusion(f"an arm worth fewer than {limits.min_arm_size} people", f"{size:.1f}")
    return None


def _obstacle(sample: Sample) -> Exclusion | None:
    """Why there is no estimate. Behind the gate, it must also not be that of a few clusters."""
    design, contrast, gate = sample.design, sample.contrast, sample.gate
    if not sample.reaches_horizon:
        return Exclusion("follow-up that ends before the horizon")
    if design.clusters is None:
        return None
    if contrast.fewest_units < (fewest := 2 if gate.is_open else FEWEST_PEOPLE):
        place = "" if sample.treated is None else "an arm of "
        return Exclusion(f"{place}fewer than {fewest} clusters", str(contrast.fewest_units))
    if (count := design.clusters.max() + 1) < gate.threshold:
        return Exclusion(f"fewer than {gate.threshold} clusters", str(count))
    return None


def adjust(result: SiteResult, sample: Sample, flat: bool) -> Sample:
    """Adds the checks of the design, and the effect that allows for it.

    Returns the sample that the site's function is fitted to.
    """
    experiment = sample.experiment
    decided = experiment.without_overlap()
    result.poor_overlap = 0.0 if sample.gate.few(decided) else float(decided.mean())
    if result.poor_overlap > _MOST_WITHOUT_OVERLAP:
        detail = f"covariates decide the arm of {result.poor_overlap:.0%}"
        result.excluded = Exclusion("poor overlap", detail)
        return sample
    result.imbalance, result.imbalance_freedom = experiment.imbalance()
    treated, control = (flat or sample.has_few_events_in(arm) for arm in sample.members)
    weighted = experiment.weighted((treated, control))

    def effect(own: Sample) -> tuple[float, float]:
        if result.flat:
            return weighted.estimate(own.y), weighted.variance(own.y)
        return own.experiment.average(own.scores)

    if (link := sample.link) is None:
        result.adjusted, variance = effect(sample)
        result.adjusted_se = np.sqrt(variance)
        return sample
    arms = replace(_arms(sample, weighted, weighted.means(sample.y)), freedom=0.0)
    if link.is_finite(arms):
        if not result.flat:
            arms = _doubly_robust(arms, sample)
        sample = sample.linearised(arms)
        arms = _with_variance(arms, effect(sample)[1], link, result.freedom)
    else:
        result.flat, sample = True, sample.linearised(arms)
    result.adjusted_arms = arms
    result.adjusted, result.adjusted_se = link.own(arms)
    return sample


def _arms(sample: Sample, contrast: Contrast, risks: Array) -> Arms:
    yes_no = bool(np.isin(sample.y, [0, 1]).all())
    # Rounding must not turn no events into a few, or all into most.
    for arm, members in enumerate(sample.members):
        risks[arm] = np.clip(risks[arm], sample.y[members].min(), sample.y[members].max())
    freedom = None if yes_no and sample.design.is_plain else 0.0
    return Arms(tuple(risks.tolist()), tuple(contrast.sizes.tolist()), yes_no, freedom=freedom)


def _doubly_robust(arms: Arms, sample: Sample) -> Arms:
    """With few events, a straight line can carry an arm's risk out of its range."""
    risks = np.average(sample.experiment.arm_scores, axis=1, weights=sample.design.weights)
    is_possible = risks.min() > 0 and not (arms.yes_no and risks.max() >= 1)
    return replace(arms, risks=tuple(risks.tolist())) if is_possible else arms


def _with_variance(arms: Arms, variance: float, link: Link, freedom: float | None) -> Arms:
    """`variance` is that of the site's own log ratio. It is known no better than its events say."""
    risks, sizes = np.array(arms.risks), np.array(arms.sizes)
    dispersion = float(variance / link.variance(risks, sizes, arms.yes_no))
    freedom = float(min(risks @ sizes, freedom or sizes.sum()))
    return replace(arms, dispersion=dispersion, freedom=freedom)
