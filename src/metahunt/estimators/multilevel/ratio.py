"""From a model of a linearised log ratio to the log ratio itself, for any group of people.

Sites' scores are linear in the arms' risks μ, so that they stay unbiased when events are few. With
the link g, the target's log ratio θ and its average risks m, the model's function is

    f(x) = θ + g'(m₁)(μ₁(x) − m₁) − g'(m₀)(μ₀(x) − m₀).

Its average is θ. For a group, f and μ₀ give μ₁, and so the group's own g(μ₁) − g(μ₀). The delta
method carries the uncertainty of f over; that of μ₀ is left out.
"""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.data import UNBOUNDED
from metahunt.estimators.multilevel.mixture import Mixture
from metahunt.estimators.multilevel.predictive import Predictive
from metahunt.estimators.ratios import Link

# A fitted risk near 0 is mostly the error of a straight line, and must not be divided by.
_LEAST_SHARE = 0.2  # of the risk that is otherwise expected
_SPREAD = 0.5  # the prior standard deviation of a group's log ratio about the site's
_LEVELS = (np.arange(9) + 0.5) / 9


@dataclass(frozen=True, kw_only=True)
class RatioPredictive(Predictive):
    link: Link
    control_risks: Array  # at the target's points
    control_risk: float  # their average
    reference: Array  # the basis means of the people whose ratio each group's is drawn towards
    gap: float = 0.0  # their log ratio, less the target's

    @classmethod
    def of(cls, ratio: Predictive, control: Predictive, link: Link) -> Self:
        average, risks = control.average(), control.values()
        # Unlike the mean, quantiles keep the risk off a bound that only part of its range passes.
        quantiles = np.array([average.quantile(level) for level in _LEVELS])
        risk = float(np.clip(quantiles.mean(), 1e-9, control.bounds[1] - 1e-9))
        risks = risks + risk - control.point_weights @ risks
        own: dict[str, Any] = {"reference": ratio.centre}
        own |= {field.name: getattr(ratio, field.name) for field in fields(ratio)}
        own |= {"link": link, "control_risks": risks, "control_risk": risk}
        return cls(**own)

    def carried_from(self, reference: Array, control: Predictive) -> Self:
        """About the target's risks, if f was about those at the basis means `reference`.

        The sources' scores are linear in their own risks. To them the target is one group, whose
        log ratio differs from the average of f where its people are unlike theirs. With the
        reference's risks a, and s = g'(m₁) / g'(a₁), the shape about the target's risks is

            s f(x) + (s g'(a₀) − g'(m₀)) μ₀(x).
        """
        m0, gradient = np.array(self.control_risk), control.slopes(np.eye(len(reference))).mean
        a0 = self._near(m0 - (self.centre - reference) @ gradient, m0)
        link, everyone = self.link, np.append(1, self.centre)
        fitted, rest = self._fitted, self.point_weights @ self.offset
        usual = np.append(1, reference) @ fitted + rest
        a1, excess = link.treated_risk(a0, usual), (self.centre - reference) @ fitted[1:]
        m1 = a1 + (excess + link.slopes(a0) * (m0 - a0)) / link.slopes(a1)
        m1 = self._near(m1, link.treated_risk(m0, usual))
        ratio, s = link(m1) - link(m0), link.slopes(m1) / link.slopes(a1)
        # Its first row keeps the level at the reference, while the rest stretch the shape.
        stretch = s * np.eye(len(everyone))
        stretch[0] += (1 - s) * np.append(1, reference)
        coefficients, mixing = stretch @ self.coefficients, stretch @ self.mixing
        coefficients[1:] += (s * link.slopes(a0) - link.slopes(m0)) * gradient
        coefficients[0] += ratio - everyone @ (coefficients + mixing @ (self.weights @ self.means))
        return replace(
            self,
            coefficients=coefficients,
            mixing=mixing,
            offset=s * (self.offset - rest),
            rough=s**2 * self.rough,
            reference=reference,
            gap=float(usual - ratio),
        )

    def function(self) -> Mixture:
        rows, offset, slopes = self._expanded(self._rows, self.offset, self.control_risks)
        return self._mixture(rows, offset, slopes**2 * self.rough, UNBOUNDED)

    def values(self) -> Array:
        return self.function().mean

    def linear(self, combinations: Array) -> Mixture:
        """The positive and the negative weights of a row each define a group, with its ratio."""
        rows, offset = np.zeros((len(combinations), len(self.coefficients))), 0.0
        on_points = np.zeros(combinations.shape)
        for part in (np.maximum(combinations, 0), np.minimum(combinations, 0)):
            totals = part.sum(axis=1, keepdims=True)
            groups = np.where(totals, part / np.where(totals, totals, 1), self.point_weights)
            own = np.column_stack([np.ones(len(groups)), groups @ self.columns])
            own, shift, slopes = self._expanded(
                own, groups @ self.offset, groups @ self.control_risks
            )
            rows, offset = rows + totals * own, offset + totals[:, 0] * shift
            on_points += totals * slopes[:, None] * (groups - self.point_weights)
        return self._mixture(rows, offset, on_points**2 @ self.rough, UNBOUNDED)

    @property
    def _fitted(self) -> Array:
        return self.coefficients + self.mixing @ (self.weights @ self.means)

    def _expanded(self, rows: Array, offset: Array, control: Array) -> tuple[Array, Array, Array]:
        """Groups' log ratios to first order: their rows and offsets, and their slopes in f."""
        link, everyone = self.link, np.append(1, self.centre)
        coefficients = self._fitted
        ratio = everyone @ coefficients + self.point_weights @ self.offset
        excess = rows @ coefficients + offset - ratio
        m0 = np.array(self.control_risk)
        m1 = link.treated_risk(m0, ratio)
        control = self._near(control, m0)
        treated = m1 + (excess + link.slopes(m0) * (control - m0)) / link.slopes(m1)
        # Among people at low risk, a small error in f is a large one in their ratio.
        expected = link.treated_risk(control, ratio + self.gap)
        variances = self._mixture(rows - np.append(1, self.reference), 0, 0, UNBOUNDED).variances
        error = 1 / (self.weights @ (1 / (variances + 1e-30)))  # a heavy tail must not flatten it
        error *= (link.slopes(expected) / link.slopes(m1)) ** 2
        trusted = _SPREAD**2 / (_SPREAD**2 + error)
        treated = self._near(expected + trusted * (treated - expected), expected)
        slopes = link.slopes(treated) / link.slopes(m1)
        rows = everyone + slopes[:, None] * (rows - everyone)
        return rows, link(treated) - link(control) - rows @ coefficients, slopes

    def _near(self, risks: Array, expected: Array) -> Array:
        highest = 1 - _LEAST_SHARE * (1 - expected) if self.link.odds else np.inf
        return np.clip(risks, _LEAST_SHARE * expected, highest)
