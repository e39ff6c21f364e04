"""What the report needs to know of the figures that were drawn."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from metahunt.reporting.page import Picture

type Topic = Literal["forest", "sites", "people", "held out", "methods", "bases"]


@dataclass(frozen=True)
class TaskFigures:
    task: str
    pictures: list[tuple[Topic, Picture]]

    def within(self, folder: Path) -> TaskFigures:
        """With paths that start from `folder`."""
        moved = [(topic, Picture(folder / own.png, own.caption)) for topic, own in self.pictures]
        return TaskFigures(self.task, moved)


def pictures_of(drawn: list[TaskFigures], topic: Topic) -> list[Picture]:
    return [picture for entry in drawn for own, picture in entry.pictures if own == topic]
