"""Prior beliefs about which covariates matter, how, and how much; and learning them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.kernels import LINEAR

type Subset = tuple[int, ...]

# Ratios of the covariates' variance to the noise's. At 0 the prediction is the pooled function.
# Steps of about 3 are as fine as the evidence can tell apart; the last two fit noiseless sites.
STRENGTHS = np.array([0, 0.04, 0.12, 0.35, 1, 3, 10, 30, 100, 1e3, 1e4])
LENGTHS = (LINEAR, 2.0, 0.8)  # in standard deviations: straight, gently curved, and local
# Even where covariates matter, a component has one chance in five of ignoring them. Otherwise
# each strength is a little less likely than the one below it.
_DECAY = 0.85 ** np.arange(len(STRENGTHS) - 1)
_STRENGTH_PRIOR = np.append(0.2, 0.8 * _DECAY / _DECAY.sum())
_PRIOR_WEIGHT = 3.0  # the default counts as this many hypotheses, so one or two cannot overturn it
_SUBSETS_PER_SIZE = 120  # enough to try every subset of six covariates
_NARROWEST_BEAM = 3  # with many covariates, a few subsets still grow, in case the best is a fluke
_HOPELESS = 12.0  # a log posterior this far below the best has odds under 1 in 100,000
_SHARING_STEPS = 8  # of EM, whose later steps hardly move a prior that is shrunk this much
_INCLUSION = 0.35  # before any evidence, about one covariate in three is expected to matter


@dataclass(frozen=True)
class Kernels:
    """Candidate kernels: which covariates each uses, and its index in LENGTHS."""

    uses: Array  # kernels × covariates, boolean
    lengths: Array


@dataclass(frozen=True)
class Beliefs:
    """One fit's posterior probabilities: of any effect, and of an effect that uses each covariate,
    each of LENGTHS and each of STRENGTHS."""

    any_effect: float
    covariates: Array
    lengths: Array
    strengths: Array

    @classmethod
    def of(cls, joint: Array, kernels: Kernels) -> Beliefs:
        """From the probabilities of kernels × strengths."""
        by_kernel = joint.sum(axis=1)
        lengths = np.bincount(kernels.lengths, by_kernel, len(LENGTHS))
        return cls(by_kernel.sum(), by_kernel @ kernels.uses, lengths, joint.sum(axis=0))


@dataclass(frozen=True)
class Prior:
    """By default: even odds that no covariate matters, and every number of them equally likely."""

    any_effect: float = 0.5
    lengths: Array = field(default_factory=lambda: np.full(len(LENGTHS), 1 / len(LENGTHS)))
    strengths: Array = field(default_factory=_STRENGTH_PRIOR.copy)
    inclusion: Array | None = None  # each covariate's chance of mattering, once learned
    trust: float = 0.0  # the share of the prior that follows `inclusion`

    def log_kernels(self, kernels: Kernels) -> Array:
        """The log of P(an effect) × P(the kernel's subset) × P(its length).

        By default, a subset of k among p covariates has chance 1 / (p × C(p, k)). Once learned,
        covariates enter independently by `inclusion`, given that at least one does.
        """
        count = kernels.uses.shape[1]
        by_size = np.array([1 / (max(count, 1) * math.comb(count, k)) for k in range(count + 1)])
        chance = by_size[kernels.uses.sum(axis=1)]
        if self.inclusion is not None and count:
            learned = np.where(kernels.uses, self.inclusion, 1 - self.inclusion).prod(axis=1)
            learned /= 1 - np.prod(1 - self.inclusion)
            chance = (1 - self.trust) * chance + self.trust * learned
        return np.log(self.any_effect * chance * self.lengths[kernels.lengths])


def shared_priors(
    fits: Sequence[Callable[[Prior], Beliefs]],
    default: Prior,
    orders: Sequence[Array] | None = None,
) -> list[Prior]:
    """For fits with the same covariates, the prior that their evidence together supports.

    Each fit gives its beliefs under a prior. Entry i of its order is the position, in that fit, of
    the i-th covariate.
    """
    priors = [default] * len(fits)
    for _ in range(_SHARING_STEPS):
        beliefs = [fit(prior) for fit, prior in zip(fits, priors, strict=True)]
        if orders is None:
            priors = [_learned_prior(beliefs, default)] * len(fits)
            continue
        prior = _learned_prior(
            [replace(b, covariates=b.covariates[o]) for b, o in zip(beliefs, orders, strict=True)],
            default,
        )
        assert prior.inclusion is not None
        priors = [replace(prior, inclusion=prior.inclusion[order.argsort()]) for order in orders]
    return priors


def _learned_prior(beliefs: Sequence[Beliefs], default: Prior) -> Prior:
    """One EM step: the hypotheses' average posterior, shrunk towards the default prior."""
    effects = sum(belief.any_effect for belief in beliefs)

    def blend(counts: list[Array], start: float | Array, total: float) -> Array:
        return (np.sum(counts, axis=0) + _PRIOR_WEIGHT * start) / (total + _PRIOR_WEIGHT)

    return Prior(
        any_effect=(effects + _PRIOR_WEIGHT * default.any_effect) / (len(beliefs) + _PRIOR_WEIGHT),
        lengths=blend([belief.lengths for belief in beliefs], default.lengths, effects),
        strengths=blend([belief.strengths for belief in beliefs], default.strengths, effects),
        inclusion=blend([belief.covariates for belief in beliefs], _INCLUSION, effects),
        trust=effects / (effects + _PRIOR_WEIGHT),
    )


def grow_subsets(count: int, merits: Callable[[list[Subset]], Array], nothing: float) -> None:
    """Grow the most promising subsets by one covariate at a time, until they are hopeless.

    `merits` gives their log posteriors, and `nothing` is that of no covariate mattering.
    """
    beam: list[Subset] = [()]
    best, width = nothing, max(_NARROWEST_BEAM, _SUBSETS_PER_SIZE // max(count, 1))
    for size in range(1, count + 1):
        subsets = sorted({tuple(sorted({*s, g})) for s in beam for g in range(count) if g not in s})
        merit = merits(subsets)
        if size > 1 and merit.max() < best - _HOPELESS:
            break
        best = max(best, merit.max())
        beam = [subsets[index] for index in np.argsort(-merit)[:width]]
