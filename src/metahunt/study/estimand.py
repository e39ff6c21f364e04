"""What a hypothesis estimates in a task, and how its numbers are named and shown."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Scale = Literal["difference", "ratio", "odds_ratio"]
_TIME_UNITS = ("day", "week", "month", "year", "hour")


@dataclass(frozen=True)
class Estimand:
    """A ratio is stored, modelled and scored as its logarithm, and shown as a ratio."""

    task: str
    scale: Scale = "difference"
    outcome: str = ""
    minus: str | None = None
    horizon: float | None = None

    @property
    def is_ratio(self) -> bool:
        """The prediction task is about a mean, whatever the scale of the effect."""
        return self.task == "causal" and self.scale != "difference"

    @property
    def no_effect(self) -> float | None:
        """As shown; it is stored as 0. A plain mean has none."""
        if self.is_ratio:
            return 1.0
        return 0.0 if self.task == "causal" or self.minus else None

    def words(self, *, yes_no: bool = True) -> str:
        """Its name within a sentence. `yes_no` tells a ratio of risks from one of counts."""
        causal = self.task == "causal"
        if self.is_ratio:
            plain = "risk ratio" if yes_no else "ratio of means"
            return "odds ratio" if self.scale == "odds_ratio" else plain
        if self.horizon is not None:
            unit = next((unit for unit in _TIME_UNITS if unit in self.outcome.lower()), "time")
            mean = f"restricted mean survival time to {unit} {self.horizon:g}"
            return f"difference in {mean}" if causal else mean
        if self.minus:
            paired = f"{self.outcome} − {self.minus}"
            return f"average effect on {paired}" if causal else f"mean difference, {paired}"
        return "average effect" if causal else "mean outcome"

    def shown(self, stored: Any) -> Any:
        """For estimates and bounds. A standard error stays on the stored scale."""
        with np.errstate(over="ignore"):
            return np.exp(stored) if self.is_ratio else stored

    def stored(self, shown: Any) -> Any:
        with np.errstate(divide="ignore"):
            return np.log(shown) if self.is_ratio else shown
