"""Every kernel on the site covariates, and a quick estimate of the evidence for each.

The estimate only proposes kernels; `level` weighs the proposed ones exactly. It is quick because
the kernels' eigenvectors use no outcome, and so serve every hypothesis and held-out site.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import gammainc

from metahunt.core.arrays import Array
from metahunt.estimators.covariates import Design
from metahunt.estimators.kernel_priors import (
    LENGTHS,
    STRENGTHS,
    Beliefs,
    Kernels,
    Prior,
    Subset,
    grow_subsets,
)
from metahunt.estimators.kernels import FeatureMap, feature_map
from metahunt.estimators.multilevel.heterogeneity import normalised

# One number per site says little about curvature, so a straight line is the likeliest relation.
PRIOR = Prior(lengths=np.array([0.6, 0.25, 0.15]))
_ALL_SUBSETS_UP_TO = 6  # covariates
_MOST_CACHED = 2e7  # numbers


@dataclass(frozen=True)
class Spectrum:
    """A kernel's leading principal components over the sites, scaled to unit variance in all."""

    subset: Subset
    length: int  # in LENGTHS
    features: Array  # components × sites
    mapping: FeatureMap
    centre: Array
    rotation: Array
    scale: float
    left_out: float  # the variance of the other components

    def at(self, covariates: Array) -> tuple[Array, Array]:
        """New sites' components, and their variance outside these, beyond a source's."""
        raw = self.mapping(covariates)
        features = (raw - self.centre) @ self.rotation * self.scale
        total = ((raw - self.centre) ** 2).sum(axis=1)
        if self.mapping.pivots is not None:
            total += 1 - (raw**2).sum(axis=1)
        outside = total * self.scale**2 - (features**2).sum(axis=1) - self.left_out
        return features, np.maximum(outside, 0)

    def outside_covariance(self, covariates: Array) -> Array:
        """Between new sites. Its diagonal is the variance that `at` gives."""
        raw, (features, outside) = self.mapping(covariates), self.at(covariates)
        total = (raw - self.centre) @ (raw - self.centre).T
        if self.mapping.pivots is not None:
            X = covariates[:, self.mapping.columns] * self.mapping.scale
            squares = (X**2).sum(axis=1)
            total += np.exp(X @ X.T - (squares + squares[:, None]) / 2) - raw @ raw.T
        rest = total * self.scale**2 - features @ features.T
        kept = np.sqrt(outside / np.maximum(rest.diagonal(), 1e-12))
        return rest * kept * kept[:, None]


@dataclass(frozen=True)
class _Stack:
    spectra: list[Spectrum]
    kernels: Kernels
    features: Array  # kernels × components × sites
    gains: Array  # kernels × strengths × components
    log_volumes: Array  # kernels × strengths


class Library:
    """The kernels of one set of sites. Share one between hypotheses."""

    def __init__(self, design: Design) -> None:
        self.design = design
        # Finer structure than this cannot be learned from so many sites, and counts towards τ.
        self.rank = int(np.clip(len(design.matrix) // 4, 12, 48))
        self._stacks: dict[tuple[Subset, ...], _Stack] = {}
        self._spectra: dict[tuple[Subset, int], Spectrum] = {}

    def stack(self, subsets: tuple[Subset, ...]) -> _Stack:
        if subsets not in self._stacks:
            if sum(stack.features.size for stack in self._stacks.values()) > _MOST_CACHED:
                self._stacks, self._spectra = {}, {}
            spectra = [self._spectrum(s, length) for s in subsets for length in range(len(LENGTHS))]
            uses = np.zeros((len(spectra), len(self.design.groups)), dtype=bool)
            for row, spectrum in zip(uses, spectra, strict=True):
                row[list(spectrum.subset)] = True
            features = np.array([spectrum.features for spectrum in spectra])
            signal = STRENGTHS[:, None] * (features**2).sum(axis=2)[:, None]
            self._stacks[subsets] = _Stack(
                spectra,
                Kernels(uses, np.array([spectrum.length for spectrum in spectra])),
                features,
                STRENGTHS[:, None] / (1 + signal),
                np.log1p(signal).sum(axis=2),
            )
        return self._stacks[subsets]

    def _spectrum(self, subset: Subset, length: int) -> Spectrum:
        if (subset, length) not in self._spectra:
            mapping, raw = feature_map(self.design, subset, LENGTHS[length], 2 * self.rank)
            centre = raw.mean(axis=0)
            values, vectors = np.linalg.eigh((raw - centre).T @ (raw - centre) / (len(raw) - 1))
            values, vectors = values[::-1], vectors[:, ::-1]
            missed = 0 if mapping.pivots is None else 1 - (raw**2).sum(axis=1).mean()
            total = values.sum() + missed
            scale = total**-0.5 if total > 1e-12 else 0.0
            rotation = np.zeros((len(values), self.rank))
            rotation[:, : len(values)] = vectors[:, : self.rank]
            self._spectra[subset, length] = Spectrum(
                subset,
                length,
                ((raw - centre) @ rotation * scale).T,
                mapping,
                centre,
                rotation,
                scale,
                (total - values[: self.rank].sum()) * scale**2,
            )
        return self._spectra[subset, length]


class Screen:
    """Log Bayes factors against "nothing matters", as if the sites were equally precise.

    `scores` are the standardised residuals from the pooled mean of the sites `used`. Their scale
    is integrated out, down to `floor`, the variance that sampling noise alone would leave.
    """

    def __init__(self, library: Library, used: Array, scores: Array, floor: float) -> None:
        self._scores = np.zeros(len(library.design.matrix))
        self._scores[used] = scores
        self._freedom, self._floor = len(used) - 1, floor
        stacks, evidence = zip(*self._search(library), strict=True)
        self.spectra = [spectrum for stack in stacks for spectrum in stack.spectra]
        self.kernels = Kernels(
            np.vstack([stack.kernels.uses for stack in stacks]),
            np.concatenate([stack.kernels.lengths for stack in stacks]),
        )
        self.evidence = np.vstack(evidence)  # kernels × strengths

    def log_prior(self, prior: Prior) -> Array:
        return prior.log_kernels(self.kernels)[:, None] + np.log(prior.strengths)

    def posterior(self, prior: Prior) -> Array:
        """Kernels × strengths. What is missing from 1 is the chance that nothing matters."""
        logs = np.append(self.log_prior(prior) + self.evidence, np.log1p(-prior.any_effect))
        return normalised(logs)[0][:-1].reshape(self.evidence.shape)

    def beliefs(self, prior: Prior) -> Beliefs:
        return Beliefs.of(self.posterior(prior), self.kernels)

    def _search(self, library: Library) -> list[tuple[_Stack, Array]]:
        """All subsets of a few covariates. With more, grow the best until they are hopeless."""
        count = len(library.design.groups)
        if count <= _ALL_SUBSETS_UP_TO:
            subsets = (s for size in range(count) for s in combinations(range(count), size + 1))
            stack = library.stack(tuple(subsets))
            return [(stack, self._evidence(stack))]
        found = []

        def merits(subsets: list[Subset]) -> Array:
            stack = library.stack(tuple(subsets))
            found.append((stack, self._evidence(stack)))
            merit = found[-1][1][:, 1:].max(axis=1) + PRIOR.log_kernels(stack.kernels)
            return merit.reshape(len(subsets), -1).max(axis=1)

        grow_subsets(count, merits, np.log1p(-PRIOR.any_effect))
        return found

    def _evidence(self, stack: _Stack) -> Array:
        total = self._scores @ self._scores + 1e-12
        explained = (stack.gains @ (stack.features @ self._scores)[:, :, None] ** 2)[:, :, 0]
        misfit, half = np.maximum(total - explained, 1e-12 * total), self._freedom / 2
        logs = -0.5 * stack.log_volumes - half * np.log(misfit)
        # Sites cannot agree more closely than their noise allows. Far from that, the factor is 1.
        near = misfit < self._floor * (self._freedom + 6 * np.sqrt(self._freedom))
        bounded = np.maximum(misfit[near], 1e-3 * self._floor * self._freedom)
        logs[near] += np.log(gammainc(half, bounded / (2 * self._floor)) + 1e-300)
        logs[near] += half * np.log(misfit[near] / bounded)
        return logs - logs[:, :1]
