"""What the report needs to know of the figures that were drawn."""

from dataclasses import dataclass
from pathlib import Path

from metahunt.reporting.page import Picture


@dataclass(frozen=True)
class TaskFigures:
    task: str
    overview: list[Picture]
    details: list[Picture]

    def within(self, folder: Path) -> "TaskFigures":
        """With paths that start from `folder`."""
        overview, details = (
            [Picture(folder / picture.png, picture.caption) for picture in pictures]
            for pictures in (self.overview, self.details)
        )
        return TaskFigures(self.task, overview, details)
