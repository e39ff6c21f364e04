"""A report: one HTML file that needs nothing else, and its opening as plain text."""

import base64
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader
from PIL import Image

from metahunt.core.errors import MetaHuntError
from metahunt.core.files import PathLike, write_text
from metahunt.reporting.tables import as_text, numeric_columns, text_cells

_WIDTH = 100


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    caption: str
    headline: bool = False  # also printed at the end of a run


@dataclass(frozen=True)
class Picture:
    png: PathLike
    caption: str


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[str | Table | Picture]
    folded: bool = False


@dataclass(frozen=True)
class Report:
    title: str
    answer: Sequence[str | Table]  # what it leads with
    sections: Sequence[Section]
    banner: str = ""
    notes: Sequence[str] = ()  # what bears on how far to trust the answer

    def write(self, folder: Path) -> None:
        """The page, and the summary that ends a run."""
        write_text(folder / "report.html", self._rendered("report.html"))
        write_text(folder / "summary.txt", self.as_text() + "\n")

    @property
    def headlines(self) -> list[Table]:
        items = [item for section in self.sections for item in section.items]
        return [item for item in items if isinstance(item, Table) and item.headline]

    def as_text(self) -> str:
        notes = [textwrap.fill(f"- {note}", _WIDTH, subsequent_indent="  ") for note in self.notes]
        blocks = [_as_text(item) for item in (self.title, self.banner, *self.answer) if item]
        blocks += ["\n".join(["Notes:", *notes])] if notes else []
        return "\n\n".join([*blocks, *map(_as_text, self.headlines)])

    def as_fragment(self) -> str:
        """What `as_text` says, as HTML for a notebook."""
        return self._rendered("fragment.html")

    def _rendered(self, template: str) -> str:
        templates = Environment(loader=PackageLoader("metahunt.reporting"), autoescape=True)
        templates.globals.update(cells=text_cells, numeric=numeric_columns, embedded=_embedded)
        return templates.get_template(template).render(**vars(self), headlines=self.headlines)


def _as_text(item: str | Table) -> str:
    if isinstance(item, str):
        return textwrap.fill(item, _WIDTH)
    return f"{textwrap.fill(item.caption, _WIDTH)}\n{as_text(item.frame)}"


def _embedded(png: PathLike) -> str:
    try:
        with Image.open(png) as picture:
            picture.verify()
    except (OSError, SyntaxError) as error:
        raise MetaHuntError(
            f"{png} is damaged ({error}). Delete {Path(png).parent} and run again."
        ) from error
    return base64.b64encode(Path(png).read_bytes()).decode()
