"""The settings of the readings of the MetaHunt talk. docs/replication.md explains them."""

from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, WithJsonSchema, model_validator

from metahunt.core.errors import suggestion
from metahunt.study.base import Name, Names, Settings
from metahunt.study.sections import Trees
from metahunt.study.settings import Study

Race = Literal["grouped", "levels"]
RACES: tuple[Race, ...] = get_args(Race)
OWN_TREES = "ours"


class RaceColumns(Settings):
    grouped: Name
    """The study's own covariate."""
    levels: Name
    """The column that takes its place, as a category with every recorded level."""


class SiteFits(Settings):
    """One more fit of every site's models."""

    race: Race = "grouped"
    trees: int | None = Field(None, ge=4, le=20_000)
    """In both tasks. The default is the study's own numbers."""
    per_target: bool = True
    """Whether to tune the published recipe for each target too, and not only once on all sites."""

    @property
    def key(self) -> tuple[str, str]:
        return self.race, str(self.trees or OWN_TREES)


class Readings(Settings):
    """A study that has published figures, under other choices than its own."""

    analysis: Literal["readings"]
    name: Name
    study: Annotated[Study, WithJsonSchema({"type": ["string", "object"]})]
    """A bundled study's name, or the keys of a study. `data` and `seed` beside it amend it."""
    race: RaceColumns
    other_fits: list[SiteFits] = []
    left_out: Names = []
    """Hypotheses to leave out of the scores, one at a time."""

    @model_validator(mode="after")
    def _fits_the_study(self) -> Self:
        study = self.study
        for key, names, known in (
            ("race.grouped", [self.race.grouped], study.covariates),
            ("left_out", self.left_out, list(study.hypotheses)),
        ):
            for name in set(names) - set(known):
                raise ValueError(f"{key}: the study has no {name!r}. {suggestion(name, known)}")
        if not study.report.published:
            raise ValueError("the study needs the figures to compare with, in report.published.")
        if len(self.fits) <= len(self.other_fits):
            raise ValueError("other_fits must differ from each other, and from the study's own.")
        return self

    @property
    def fits(self) -> dict[tuple[str, str], SiteFits]:
        """By race and trees, with the study's own first."""
        return {own.key: own for own in [SiteFits(), *self.other_fits]}

    def study_with(self, race: str, trees: str = OWN_TREES) -> Study:
        study, columns = self.study, self.race
        if race != RACES[0]:
            names = [columns.levels if n == columns.grouped else n for n in study.covariates]
            study = study.changed(
                covariates=names, categorical=[*study.categorical, columns.levels]
            )
        if trees != OWN_TREES:
            study = study.changed(trees=Trees(causal=int(trees), prediction=int(trees)))
        return study

    @property
    def seed(self) -> int:
        return self.study.seed

    @property
    def is_simulated(self) -> bool:
        return self.study.is_simulated

    def input_files(self) -> list[Path]:
        return self.study.input_files()
