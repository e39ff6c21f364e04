"""The keys that say which columns of a table hold each site's published result."""

from collections.abc import Collection
from typing import Literal, Self

from pydantic import model_validator

from metahunt.study.base import Name, Probability, Settings

Form = tuple[str, ...]
# Each way to give a result. A site's row is read in the first form that it fills.
ESTIMATES: list[Form] = [
    ("estimate", "se"),
    ("estimate", "variance"),
    ("estimate", "lower", "upper"),
]
TWO_ARMS: list[Form] = [
    ("treated_events", "treated_n", "control_events", "control_n"),
    ("treated_events", "treated_non_events", "control_events", "control_non_events"),
    ("treated_mean", "treated_sd", "treated_n", "control_mean", "control_sd", "control_n"),
]
ONE_ARM: list[Form] = [("events", "n"), ("mean", "sd", "n")]
FORMS = [*ESTIMATES, *TWO_ARMS, *ONE_ARM]
COLUMN_KEYS = list(dict.fromkeys(key for form in FORMS for key in form))


def forms_within(keys: Collection[str], forms: list[Form] = FORMS) -> list[Form]:
    return [form for form in forms if set(form) <= set(keys)]


class Reported(Settings):
    estimate: Name | None = None
    se: Name | None = None
    variance: Name | None = None
    lower: Name | None = None
    upper: Name | None = None
    confidence: Probability = 0.95
    """The level of lower and upper."""
    log: bool | None = None
    """On a ratio scale, whether estimate, lower and upper are logarithms."""
    n: Name | None = None
    treated_events: Name | None = None
    treated_non_events: Name | None = None
    treated_mean: Name | None = None
    treated_sd: Name | None = None
    treated_n: Name | None = None
    control_events: Name | None = None
    control_non_events: Name | None = None
    control_mean: Name | None = None
    control_sd: Name | None = None
    control_n: Name | None = None
    events: Name | None = None
    mean: Name | None = None
    sd: Name | None = None
    task: Literal["causal", "prediction"] | None = None
    """Whether the estimates are effects (causal) or average outcomes (prediction)."""

    @model_validator(mode="after")
    def _keys_make_a_result(self) -> Self:
        named = self.result_columns()
        used = {key for form in forms_within(named) for key in form}
        if stray := [key for key in named if key not in used and (key != "n" or not used)]:
            lacking = [[k for k in form if k not in named] for form in FORMS if stray[0] in form]
            options = [" and ".join(keys) for keys in sorted(lacking, key=len)[:3]]
            raise ValueError(f"{stray[0]} also needs {', or '.join(options)}.")
        if len(set(named.values())) < len(named):
            raise ValueError(f"{', '.join(named)} must each name another column.")
        if forms_within(named, TWO_ARMS) and self.own_task() == "prediction":
            raise ValueError("two arms give an effect, which no average outcome can join.")
        if forms_within(named, ONE_ARM) and self.task == "causal":
            raise ValueError("one group gives an average outcome, so task cannot be causal.")
        return self

    def result_columns(self) -> dict[str, str]:
        """By key."""
        return {key: getattr(self, key) for key in COLUMN_KEYS if getattr(self, key)}

    def own_task(self) -> str | None:
        """None if the keys do not say."""
        named = self.result_columns()
        if self.task or forms_within(named, ONE_ARM):
            return self.task or "prediction"
        return "causal" if forms_within(named, TWO_ARMS) else None
