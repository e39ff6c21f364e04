"""The nested sections of a study file. docs/study-file.md explains each key."""

import glob
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from metahunt.core.errors import InputError, suggestion
from metahunt.study.base import (
    Code,
    Codes,
    Location,
    Name,
    Names,
    Probability,
    Settings,
    one_or_more,
)
from metahunt.study.estimand import Scale
from metahunt.study.reported import Reported

Task = Literal["causal", "prediction"]
TASKS: tuple[Task, ...] = ("causal", "prediction")
Estimator = Literal["metahunt", "maximin"]
UNCHANGED = "<unchanged>"  # the default of `otherwise`, for which null already means missing
LEARNER_PRESETS = {
    "causal": ("causal_forest", "random_forest", "gradient_boosting", "linear"),
    "prediction": ("random_forest", "gradient_boosting", "linear"),
}


class Simulate(Settings):
    sites: int = Field(36, ge=3, le=5000)
    site_size: int = Field(100, ge=10, le=100_000)
    hypotheses: int = Field(3, ge=1, le=1000)


class Data(Settings):
    path: Annotated[list[Location], one_or_more(str)] = []
    """A file, a pattern such as sites/*.csv, or a list of these."""
    url: str | None = None
    checksum: str | None = Field(None, pattern="^(sha256|git-blob):[0-9a-f]+$")
    missing: Codes = []
    sheet: Name | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    case_sensitive_sites: bool = False
    simulate: Simulate | None = None

    @model_validator(mode="after")
    def _url_is_verified(self) -> Self:
        if self.url and not self.checksum:
            raise ValueError("a url needs its checksum, as sha256:HEX.")
        return self

    @property
    def is_simulated(self) -> bool:
        return self.simulate is not None and not self.path and not self.url

    def files(self) -> list[Path]:
        """The files that `path` names, with patterns expanded."""
        return [file for path in self.path for file in existing_files(path)]


def existing_files(path: Path) -> list[Path]:
    # Path.glob cannot take an absolute pattern.
    found = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
    if not found:
        raise InputError(
            f"There is no file {path}. Correct its path in the study file, or use --data."
        )
    return found


class Column(Settings):
    """A recoded or new column. The steps run in the order of these keys."""

    source: Name | None = Field(None, alias="from")
    missing: Codes = []
    range: tuple[float | None, float | None] | None = None
    """The lowest and the highest valid value. Others are missing."""
    groups: dict[str, Codes] | None = None
    otherwise: Code | None = UNCHANGED
    multiply: float | None = None
    add: float | None = None
    where: dict[str, Codes] = {}


DESIGN_KEYS = ("weights", "cluster", "strata")


class Published(Data, Reported):
    """A table with one row for each site. Columns that are not named are called as their keys."""

    site: Name | None = None
    """The column that names the site, if it is not the study's."""


class Hypothesis(Reported):
    """Of participants' rows, with an outcome; or of a published table, with its columns."""

    outcome: str = ""
    treatment: Name | None = None
    treated: Codes = []
    control: Codes = []
    randomised: bool | None = None
    assignment_probability: Probability | Name | None = Field(None, union_mode="left_to_right")
    """A known probability of treatment, or the column that holds it."""
    benchmark: Literal["difference", "adjusted"] | None = None
    not_for_effect: Names = []
    data: Data | None = None
    published: Published | None = None
    """The results of further sites, which sent no rows."""
    weights: Name | Literal[False] | None = None
    """These three default to the study's. With false, the hypothesis has none."""
    cluster: Name | Literal[False] | None = None
    strata: Name | Literal[False] | None = None
    scale: Scale = "difference"
    minus: Name | None = None
    """A column to subtract from the outcome, such as the same measure before."""
    event: Name | None = None
    """The column that is 1 if the outcome is the time of an event, and 0 if it is censored."""
    horizon: float | None = Field(None, gt=0)
    """The time up to which survival is averaged."""

    @model_validator(mode="after")
    def _has_one_kind_of_outcome(self) -> Self:
        is_ratio = self.scale != "difference"
        if self.horizon and not self.event:
            raise ValueError("horizon needs event, the column that says who had the event.")
        if self.minus and self.event:
            raise ValueError("minus and event cannot be combined.")
        if is_ratio and (self.minus or self.event):
            key = "minus" if self.minus else "event"
            raise ValueError(f"with {key} the result is a difference. Remove scale: {self.scale}.")
        compares = self.treatment if self.outcome else self.own_task() != "prediction"
        if is_ratio and not compares:
            raise ValueError(f"scale: {self.scale} needs a treatment.")
        return self

    @model_validator(mode="after")
    def _is_of_rows_or_of_a_table(self) -> Self:
        given = self.model_dump(exclude_defaults=True)
        of_table = [key for key in given if key in Reported.model_fields]
        of_rows = [key for key in given if key not in (*of_table, "data", "scale")]
        if not self.outcome and not self.result_columns():
            raise ValueError(
                "the key 'outcome' is required; for published results, estimate and se."
            )
        if self.outcome and of_table:
            raise ValueError(
                f"outcome is for participants' rows, and {of_table[0]} for a table of results. To "
                f"use both, put {of_table[0]} under published, with the table's path."
            )
        if not self.outcome and of_rows:
            raise ValueError(f"{of_rows[0]} needs participants' rows, and so an outcome.")
        if self.table and self.table.log is not None and self.scale == "difference":
            raise ValueError("log is for scale: ratio or odds_ratio.")
        if self.published and self.published.own_task() == "causal" and not self.treatment:
            raise ValueError("the published results are effects, so the rows need a treatment.")
        return self

    def without_files(self) -> Self:
        """It keeps the names of a published table's columns."""
        table = self.published and self.published.changed(path=[], url=None, checksum=None)
        return self.changed(data=None, published=table)

    @property
    def table(self) -> Published | None:
        """Its published results, if it has any. Without a path, they are the study's data."""
        if self.outcome:
            return self.published
        return Published.model_construct(**dict(self.data or Data()) | dict(self.part(Reported)))

    @model_validator(mode="after")
    def _arms_need_a_treatment(self) -> Self:
        for key in ("treated", "control", "assignment_probability", "benchmark"):
            if getattr(self, key) and not self.treatment:
                raise ValueError(f"{key} needs a treatment.")
        return self

    @field_validator("assignment_probability", mode="before")
    @classmethod
    def _number_is_a_probability(cls, given: Any) -> Any:
        if isinstance(given, int | float) and not 0 < given < 1:
            raise ValueError(f"a probability lies between 0 and 1, but this is {given}.")
        return given

    def columns(self) -> list[str]:
        """The columns that this hypothesis names."""
        named = (self.treatment, self.assignment_probability, *self.design().values())
        return [*self.outcome_columns(), *(name for name in named if isinstance(name, str))]

    def outcome_columns(self) -> list[str]:
        return [name for name in (self.outcome, self.minus, self.event) if name]

    def design(self) -> dict[str, str]:
        """The columns of its weights, cluster and strata, by key."""
        return {key: column for key in DESIGN_KEYS if (column := getattr(self, key))}


# By covariate: a mean, one level, or each level's share.
Described = Annotated[dict[str, Any], BeforeValidator(lambda given: given or {})]


class Targets(Settings):
    """New sites to predict: as a file (path), as names in the data (sites), or described."""

    path: Location | None = None
    sites: Names = []
    described: dict[Name, Described] = Field({}, max_length=500)
    """By target and covariate: a mean, one level, or each level's share."""
    reference: Location | None = None
    """Rows to reweight to each description, in place of the sources'."""
    pilot: Annotated[list[Location], one_or_more(str)] = []
    """Rows with outcomes from the targets, or their site summaries."""
    study_size: int | None = Field(None, ge=2)
    """The size of the study that study_lower and study_upper are for."""

    @model_validator(mode="after")
    def _reference_is_used(self) -> Self:
        if self.reference and not self.described:
            raise ValueError("reference is only for described targets. For rows, use path.")
        return self

    def pilot_files(self) -> list[Path]:
        return list(dict.fromkeys(file for path in self.pilot for file in existing_files(path)))

    def __bool__(self) -> bool:
        return bool(self.path or self.sites or self.described)


class Grid(Settings):
    private: bool = False
    max_points: int = Field(2000, ge=1, le=100_000)


class Limits(Settings):
    min_site_size: int = Field(20, ge=4)
    min_arm_size: int = Field(5, ge=2)
    min_leaf_size: int = Field(5, ge=1)
    min_cell_size: int = Field(5, ge=1)
    score_small_sites: bool = False
    use_small_sites: bool = True

    @model_validator(mode="before")
    @classmethod
    def _own_limits_exclude(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.keys() & {"min_site_size", "min_arm_size"}:
            return {"use_small_sites": False} | given
        return given


class Trees(Settings):
    causal: int = Field(200, ge=4, le=20_000)
    prediction: int = Field(100, ge=4, le=20_000)

    def of(self, task: str) -> int:
        return self.causal if task == "causal" else self.prediction


class LearnerChoice(Settings):
    """A preset's name or a class of sklearn or econml, with the settings to give it."""

    name: str
    params: dict[str, Any] = {}

    @field_validator("params")
    @classmethod
    def _numbers_as_numbers(cls, params: dict[str, Any]) -> dict[str, Any]:
        return {key: _number_if_possible(value) for key, value in params.items()}

    @model_validator(mode="after")
    def _trees_fill_their_groups(self) -> Self:
        params = self.params
        is_forest = self.name.startswith("econml.") and "Forest" in self.name
        trees, group = params.get("n_estimators", 100), params.get("subforest_size", 4)
        countable = isinstance(trees, int) and isinstance(group, int) and group > 0
        if is_forest and params.get("inference", True) and countable and trees % group:
            raise ValueError(f"n_estimators must be a multiple of {group}, but is {trees}.")
        return self


def _number_if_possible(value: Any) -> Any:
    """The study's loader leaves 1e-3 and 0.50 as typed, since they could be names."""
    if isinstance(value, list):
        return [_number_if_possible(item) for item in value]
    for number in (int, float) if isinstance(value, str) else ():
        with suppress(ValueError):
            return number(value)
    return value


_NamedLearner = Annotated[
    LearnerChoice,
    BeforeValidator(
        lambda given: {"name": given} if isinstance(given, str) else given,
        json_schema_input_type=str | LearnerChoice,
    ),
]


class SiteLearners(Settings):
    causal: _NamedLearner | None = None
    prediction: _NamedLearner | None = None

    @field_validator("causal", "prediction")
    @classmethod
    def _is_known(cls, learner: LearnerChoice | None, info: Any) -> LearnerChoice | None:
        presets = LEARNER_PRESETS[info.field_name]
        packages = ("sklearn.", "econml.") if info.field_name == "causal" else ("sklearn.",)
        if learner and learner.name not in presets and not learner.name.startswith(packages):
            raise ValueError(
                f"unknown learner {learner.name!r}. {suggestion(learner.name, presets)} "
                "A class is written in full, as sklearn.linear_model.Lasso."
            )
        return learner


class Learners(SiteLearners):
    causal: _NamedLearner = LearnerChoice(name="causal_forest")
    prediction: _NamedLearner = LearnerChoice(name="random_forest")


class Batches(Settings):
    sites: int | None = Field(None, ge=1, le=1000)
    targets: int | None = Field(None, ge=1, le=1000)
    hypotheses_per_job: int = Field(8, ge=1)


class Report(Settings):
    units: dict[str, Name] = {}
    """By hypothesis, what its outcome is measured in, such as dollars."""
    detailed_hypotheses: int = Field(3, ge=0)
    published: dict[str, dict[str, tuple[float, float, float]]] = {}
    """For each task and method, [std_mse, coverage, relative_length]."""


class MaximinOptions(Settings):
    delta: Annotated[float, Field(ge=0)] | Literal["auto"] = 0.0
