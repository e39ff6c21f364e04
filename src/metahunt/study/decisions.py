"""The `decisions` section of a study file. docs/your-site.md explains each key."""

from typing import Annotated

from pydantic import Field

from metahunt.study.base import DISTINCT, Location, Name, Settings, one_or_more
from metahunt.study.sections import Described

MAX_CANDIDATES = 500
Size = Annotated[int, Field(ge=2)]


class Candidates(Settings):
    """Sites that could be studied next."""

    path: Location | None = None
    """Their rows, without outcomes. One row a site will do."""
    described: dict[Name, Described] = Field({}, max_length=MAX_CANDIDATES)
    """By candidate and site covariate: a mean, one level, or each level's share."""
    size: Size | dict[Name, Size] = {}
    """Of a study at each, or by candidate. By default, the median source's."""

    def __bool__(self) -> bool:
        return bool(self.path or self.described)


class Decisions(Settings):
    thresholds: dict[str, float] = {}
    """By hypothesis: an effect that matters, or a mean if there is no treatment."""
    pilot_sizes: Annotated[list[Size], DISTINCT, one_or_more(int)] = Field(
        [20, 50, 100, 200], max_length=20
    )
    """The pilots whose worth pilot_sizes.csv gives."""
    candidates: Candidates = Candidates()
