"""A study, and the part of it that each stage of a run receives.

A stage is rerun when its part changes. To let a stage read another key, move the key to its class.
"""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from metahunt.core.errors import InputError, suggestion
from metahunt.core.names import composed
from metahunt.study.base import DISTINCT, Name, Names, Probability, Settings
from metahunt.study.decisions import Decisions
from metahunt.study.estimand import Estimand
from metahunt.study.roles import check_decisions, check_roles
from metahunt.study.sections import (
    DESIGN_KEYS,
    TASKS,
    Batches,
    Column,
    Data,
    Grid,
    Hypothesis,
    LearnerChoice,
    Learners,
    Limits,
    MaximinOptions,
    Report,
    SiteLearners,
    Targets,
    Task,
    Trees,
    existing_files,
)


class DesignSettings(Settings):
    """What was measured, and how arms were assigned."""

    seed: int = Field(1, ge=0)
    covariates: Names = []
    site_covariates: Names = []
    randomised: bool | None = None
    """The default for every hypothesis."""
    weights: Name | None = None
    """The column of sampling weights. They also weigh the sites' profiles and the targets' rows."""
    cluster: Name | None = None
    """The column of the groups that were sampled or assigned as wholes, within each site."""
    strata: Name | None = None
    """The column of the blocks within which people or clusters were sampled or assigned."""
    hypotheses: dict[str, Hypothesis] = Field(min_length=1, max_length=1000)
    tasks: Annotated[list[Task], DISTINCT] = Field(list(TASKS), min_length=1)
    limits: Limits = Limits()
    grid: Grid = Grid()

    @model_validator(mode="after")
    def _hypotheses_inherit_the_design(self) -> Self:
        for name, own in self.with_rows().hypotheses.items():
            unset = [key for key in DESIGN_KEYS if getattr(own, key) is None]
            self.hypotheses[name] = own.changed(**{key: getattr(self, key) for key in unset})
        return self

    @property
    def population_weights(self) -> str | None:
        """The column that weighs profiles and grids, which all hypotheses share."""
        own = {hypothesis.weights or None for hypothesis in self.with_rows().hypotheses.values()}
        return self.weights or (own.pop() if len(own) == 1 else None)

    @property
    def all_covariates(self) -> list[str]:
        return list(dict.fromkeys(self.covariates + self.site_covariates))

    @property
    def active_tasks(self) -> list[str]:
        """The tasks that some hypothesis takes part in."""
        return [task for task in TASKS if self.hypotheses_of(task)]

    def tasks_of(self, hypothesis: str) -> list[str]:
        if not self.hypotheses[hypothesis].outcome:
            return [task for task in self.tasks if task == self.published_task(hypothesis)]
        treated = self.hypotheses[hypothesis].treatment is not None
        return [task for task in TASKS if task in self.tasks and (treated or task != "causal")]

    def published_task(self, hypothesis: str) -> str:
        """Published estimates are effects, unless the study has none or says otherwise."""
        own = self.hypotheses[hypothesis]
        has_effect = "causal" in self.tasks and (own.treatment or not own.outcome)
        return (own.table and own.table.own_task()) or ("causal" if has_effect else "prediction")

    def with_rows(self) -> Self:
        """Without the hypotheses that have only a published table."""
        return self.changed(hypotheses={n: h for n, h in self.hypotheses.items() if h.outcome})

    def hypotheses_of(self, task: str) -> list[str]:
        return [name for name in self.hypotheses if task in self.tasks_of(name)]

    def covariates_of(self, hypothesis: str, task: str) -> list[str]:
        unused = self.hypotheses[hypothesis].not_for_effect if task == "causal" else []
        return [name for name in self.covariates if name not in unused]

    def estimand(self, hypothesis: str, task: str) -> Estimand:
        own = self.hypotheses[hypothesis]
        return Estimand(task, own.scale, own.outcome, own.minus, own.horizon)

    def require_horizons(self) -> None:
        """A prediction of survival needs one. Maximin effects do not."""
        for name, own in self.hypotheses.items():
            if own.event and not own.horizon:
                raise InputError(
                    f"hypotheses.{name}: event needs horizon, the time up to which survival is "
                    f"averaged, in the unit of {own.outcome!r}."
                )

    def is_randomised(self, hypothesis: str) -> bool | None:
        """None if the study does not say."""
        own = self.hypotheses[hypothesis].randomised
        return self.randomised if own is None else own


class DataSettings(DesignSettings):
    """For reading the rows, and laying out the sites, the targets and their grids."""

    data: Data = Data()
    site: Name
    categorical: Names = []
    columns: dict[str, Column] = {}
    covariate_shift: bool = False
    targets: Targets = Targets()
    validation_sites: int = Field(100, ge=3)
    """The most sites to hold out in turn; a larger study uses a random sample."""

    def source_columns(self, names: list[str]) -> list[str]:
        """The file's columns that `names` are made from, each name's own column first."""
        rules = [(name, self.columns.get(name, Column())) for name in names]
        return [column for name, rule in rules for column in (rule.source or name, *rule.where)]

    def only(self, hypothesis: str) -> Self:
        """As if the study had no other hypothesis."""
        own = self.hypotheses[hypothesis]
        used = {self.site, self.weights, *self.all_covariates, *own.columns()}
        columns = {name: rule for name, rule in self.columns.items() if name in used}
        return self.changed(
            hypotheses={hypothesis: own}, columns=columns, targets=self.targets.changed(pilot=[])
        )

    def for_one_file(self) -> Self:
        """For a site's or a pilot's file: the missing codes of each hypothesis's own data become
        those of its outcome and arm, unless a hypothesis without them reads that column too."""
        codes: dict[str, list[Any]] = {}
        for own in self.with_rows().hypotheses.values():
            missing = own.data.missing if own.data else []
            for name in filter(None, [*own.outcome_columns(), own.treatment]):
                codes[name] = [code for code in missing if code in codes.get(name, missing)]
        columns = dict(self.columns)
        for name in filter(codes.get, codes):
            rule = columns.get(name, Column())
            columns[name] = rule.changed(missing=[*rule.missing, *codes[name]])
        return self.changed(columns=columns)

    def input_files(self) -> list[Path]:
        """The user's own files that the study reads."""
        return list(dict.fromkeys(self.data_files() + self.added_files()))

    def added_files(self) -> list[Path]:
        """Those that no source's results depend on, which a federated run also reads."""
        return self.targets.pilot_files()

    def data_files(self) -> list[Path]:
        sections = [self.data, *(own.data for own in self.hypotheses.values() if own.data)]
        sections += [own.published for own in self.hypotheses.values() if own.published]
        files = [file for section in sections for file in section.files()]
        for path in filter(None, [self.targets.path, self.targets.reference]):
            files += existing_files(path)
        return list(dict.fromkeys(files))


class SiteSettings(DesignSettings):
    """For summarising a site."""

    trees: Trees = Trees()
    learners: Learners = Learners()
    site_learners: dict[str, SiteLearners] = {}

    @field_validator("site_learners")
    @classmethod
    def _by_site_name(cls, learners: dict[str, SiteLearners]) -> dict[str, SiteLearners]:
        return {composed(site).strip(): own for site, own in learners.items()}

    def learner_at(self, site: str, task: str) -> LearnerChoice:
        return getattr(self.site_learners.get(site), task, None) or getattr(self.learners, task)


class MethodSettings(SiteSettings):
    """For predicting from the sites' summaries."""

    alpha: Probability = 0.05
    """Intervals aim to cover with probability 1 − alpha."""
    covariate_shift: bool = False
    methods: Annotated[list[str], DISTINCT] | None = None
    n_bases: list[Annotated[int, Field(ge=1, le=30)]] = Field([2, 3, 4, 5, 6], min_length=1)
    """The numbers of bases that metahunt_published chooses from."""
    targets: Targets = Targets()
    decisions: Decisions = Decisions()
    maximin: MaximinOptions = MaximinOptions()


class Study(DataSettings, MethodSettings):
    """A multi-site study. docs/study-file.md explains each key."""

    analysis: Literal["metahunt"] = "metahunt"
    name: Name
    title: str | None = None
    batches: Batches = Batches()
    report: Report = Report()

    @model_validator(mode="after")
    def _roles_fit_together(self) -> Self:
        check_roles(self)
        for name in self.report.units:
            if name not in self.hypotheses:
                hint = suggestion(name, self.hypotheses)
                raise ValueError(f"report.units: {name!r} is no hypothesis. {hint}")
        check_decisions(self)
        return self

    def added_files(self) -> list[Path]:
        path = self.decisions.candidates.path
        return super().added_files() + (existing_files(path) if path else [])

    @property
    def is_simulated(self) -> bool:
        return self.data.is_simulated
