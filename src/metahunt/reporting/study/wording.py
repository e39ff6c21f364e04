"""A hypothesis's numbers in the study's own words: its outcome, arms and units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metahunt.reporting.study.names import capitalised, level
from metahunt.study.estimand import Estimand
from metahunt.study.sections import Hypothesis
from metahunt.study.settings import Study

# Values that say no more than "treated" and "control".
_PLAIN_ARMS = {("", ""), ("1", "0"), ("1.0", "0.0"), ("yes", "no"), ("y", "n"), ("true", "false")}
_PLAIN_ARMS |= {(word, "control") for word in ("treated", "treatment")}
_YES_OR_NO = ("yes", "no", "true", "false")
_PLAIN_DECIMALS = range(-9, 8)  # beyond these, a number is written with an exponent


def chance(probability: float) -> str:
    """No model can vouch for 0% or 100%."""
    if np.isnan(probability):
        return "–"
    if not 0.01 <= probability <= 0.99:
        return "under 1%" if probability < 0.5 else "over 99%"
    return f"{probability:.0%}"


def decimals_for(spread: float) -> int:
    """Those that give the spread two significant digits."""
    return 1 - math.floor(math.log10(spread)) if 0 < spread < math.inf else 2


def rounded(value: float, decimals: int) -> str:
    if not np.isfinite(value):
        return "–" if np.isnan(value) else "∞" if value > 0 else "−∞"
    if decimals not in _PLAIN_DECIMALS or abs(value) >= 1e12:
        return f"{value:.3g}".replace("-", "−")
    return f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}".replace("-", "−")


@dataclass(frozen=True)
class Wording:
    """It takes numbers as the tables hold them: ratios as ratios, and rates as fractions."""

    study: Study
    task: str
    hypothesis: str
    yes_no: bool | None  # None if no site says
    arm_values: Sequence[Sequence[object]] = ((), ())  # the treated and the control ones

    @property
    def estimand(self) -> Estimand:
        return self.study.estimand(self.hypothesis, self.task)

    @property
    def _own(self) -> Hypothesis:
        return self.study.hypotheses[self.hypothesis]

    @property
    def quantity(self) -> str:
        return self.estimand.words(yes_no=self.yes_no is not False)

    @property
    def outcome(self) -> str:
        return self._own.outcome or self.hypothesis

    @property
    def factor(self) -> int:
        """A rate is shown in percent, and a difference of rates in percentage points."""
        return 100 if self.yes_no and not self.estimand.is_ratio else 1

    @property
    def units(self) -> str:
        if self.estimand.is_ratio:
            return ""
        if self.factor == 100:
            return "%" if self.estimand.no_effect is None else "percentage points"
        return self.study.report.units.get(self.hypothesis, "")

    @property
    def measure(self) -> str:
        """What a table's number is in."""
        estimand = self.estimand
        is_plain = not (estimand.is_ratio or estimand.horizon or estimand.minus)
        return self.units if is_plain else ", in ".join(filter(None, [self.quantity, self.units]))

    @property
    def arms(self) -> tuple[str, str]:
        """How to say "in the treated arm" and "in the control arm"."""
        column = self._own.treatment
        treated, control = (" or ".join(map(str, values)) for values in self.arm_values)
        if (treated.lower(), control.lower()) in _PLAIN_ARMS:
            return f"with the treatment{f' ({column!r})' if column else ''}", "without it"
        return (
            self._with(treated) if treated else f"in the other arm of {column!r}",
            self._with(control) if control else "in the other arm",
        )

    def _with(self, value: str) -> str:
        """A bare number, a letter or a yes means nothing without its column."""
        is_word = len(value) > 1 and value[0].isalpha() and value.lower() not in _YES_OR_NO
        return f"with {value}" if is_word else f"with {self._own.treatment} = {value}"

    @property
    def comparison(self) -> str:
        """For a table or an axis."""
        if self.task != "causal":
            return ""
        treated, control = self.arms
        if control == "without it":
            return self._own.treatment or ""
        column = f"with {self._own.treatment} = "
        control = control.removeprefix(column) if treated.startswith(column) else control
        return " vs ".join(
            arm.removeprefix("with ").removeprefix("in ") for arm in (treated, control)
        )

    @property
    def topic(self) -> str:
        """Such as "died (tPA vs SK)"."""
        return f"{self.outcome} ({self.comparison})" if self.comparison else self.outcome

    @property
    def title(self) -> str:
        return f"Effect of {self.comparison} on {self.outcome}" if self.comparison else self.outcome

    @property
    def axis_label(self) -> str:
        note = "log scale" if self.estimand.is_ratio else self.units
        return capitalised(self.quantity) + (f" ({note})" if note else "")

    def decimals(self, estimate: float, lower: float, upper: float) -> int:
        """As many as the interval's length justifies."""
        spread = (upper - lower) / 2
        spread = spread if 0 < spread < math.inf else abs(estimate) / 10
        if self.estimand.is_ratio:
            return max(2, decimals_for(spread) - 1)
        decimals = decimals_for(spread * self.factor)
        return decimals + (decimals < 0)  # 1,100 looks like a guess; 1,130 does not

    def number(self, value: float, decimals: int) -> str:
        if self.estimand.is_ratio and not 0.1 <= value < 10:
            decimals = decimals_for(value)  # a ratio's precision is relative
        return rounded(value * self.factor, decimals)

    def spread(self, deviation: float) -> str:
        """A standard deviation, which for a ratio is that of its logarithm."""
        deviation *= self.factor
        number = rounded(deviation, decimals_for(deviation)) if deviation else "0"
        if self.estimand.is_ratio:
            return f"{number} on the log scale"
        return f"{number} percentage points" if self.factor == 100 else self.with_units(number)

    def with_units(self, number: str) -> str:
        return f"{number}%" if self.units == "%" else f"{number} {self.units}".rstrip()

    def span(self, estimate: float, lower: float, upper: float, decimals: int | None = None) -> str:
        """Such as "1.2 (−0.4 to 2.8)". An interval that is missing is left out."""
        decimals = self.decimals(estimate, lower, upper) if decimals is None else decimals
        centre, low, high = (self.number(value, decimals) for value in (estimate, lower, upper))
        return centre if np.isnan(lower) else f"{centre} ({low} to {high})"

    def spelled(self, estimate: float, lower: float, upper: float, kind: str = "interval") -> str:
        """Such as "1.2 dollars (95% interval −0.4 to 2.8)"."""
        decimals = self.decimals(estimate, lower, upper)
        centre, low, high = (self.number(value, decimals) for value in (estimate, lower, upper))
        return f"{self.with_units(centre)} ({level(self.study)} {kind} {low} to {high})"

    @property
    def subject(self) -> str:
        """What is higher or lower."""
        estimand, outcome = self.estimand, repr(self.outcome)
        if estimand.horizon:
            return f"the {self.study.estimand(self.hypothesis, 'prediction').words()}"
        if estimand.minus:
            return f"the mean of {outcome} − {estimand.minus!r}"
        if estimand.is_ratio and estimand.scale == "odds_ratio":
            return f"the odds of {outcome}"
        if estimand.is_ratio and self.yes_no is not False:
            return f"the risk of {outcome}"
        return f"the {'rate' if self.yes_no else 'mean'} of {outcome}"

    @property
    def compares_arms(self) -> bool:
        """A published difference can be any kind of effect, so nothing is said to be higher."""
        is_known = self._own.outcome or self.yes_no or self.estimand.is_ratio
        return self.task == "causal" and bool(is_known)

    def predicted(self, estimate: float, lower: float, upper: float) -> str:
        """The answer, as a clause."""
        if not self.compares_arms:
            subject = self.subject
            if self.task == "causal":
                subject = f"the {self.quantity} for {self.outcome!r}"
            return f"{subject} is predicted to be {self.spelled(estimate, lower, upper)}"
        verb = "are" if self.subject.startswith("the odds") else "is"
        opening, arms = f"{self.subject} {verb} predicted to be", " than ".join(self.arms)
        if self.estimand.is_ratio:
            change = rounded(100 * abs(estimate - 1), self.decimals(estimate, lower, upper) - 2)
            article = "an" if self.quantity.startswith("odds") else "a"
            return (
                f"{opening} {change}% {_direction(estimate - 1)} {arms}: {article} "
                f"{self.quantity} of {self.spelled(estimate, lower, upper)}"
            )
        decimals = self.decimals(estimate, lower, upper)
        low, high = (f"{self.number(abs(x), decimals)} {_direction(x)}" for x in (lower, upper))
        size = self.number(abs(estimate), decimals)
        change = f"{self.with_units(size)} {_direction(estimate)} {arms}"
        if not size.strip("0."):
            change = f"about the same {' as '.join(self.arms)}"
        return f"{opening} {change} ({level(self.study)} interval: {low} to {high})"


def _direction(difference: float) -> str:
    return "lower" if difference < 0 else "higher"
