"""A report: one HTML file that needs nothing else, and its opening as plain text."""

import base64
import io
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
    answer: Sequence[str]  # the paragraphs that it leads with
    sections: Sequence[Section]
    banner: str = ""

    def write(self, folder: Path) -> None:
        """The page, and the summary that ends a run."""
        write_text(folder / "report.html", self._rendered("report.html"))
        write_text(folder / "summary.txt", self.as_text() + "\n")

    @property
    def headlines(self) -> list[Table]:
        items = [item for section in self.sections for item in section.items]
        return [item for item in items if isinstance(item, Table) and item.headline]

    def as_text(self) -> str:
        blocks = [
            textwrap.fill(text, 100) for text in (self.title, self.banner, *self.answer) if text
        ]
        blocks += [f"{textwrap.fill(t.caption, 100)}\n{as_text(t.frame)}" for t in self.headlines]
        return "\n\n".join(blocks)

    def as_fragment(self) -> str:
        """What `as_text` says, as HTML for a notebook."""
        return self._rendered("fragment.html")

    def _rendered(self, template: str) -> str:
        templates = Environment(loader=PackageLoader("metahunt.reporting"), autoescape=True)
        templates.globals.update(cells=text_cells, numeric=numeric_columns, embedded=_embedded)
        return templates.get_template(template).render(**vars(self), headlines=self.headlines)


def _embedded(png: PathLike) -> str:
    """The picture with 256 colours, which keeps the page small enough to mail."""
    stream = io.BytesIO()
    try:
        with Image.open(png) as picture:
            picture.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(stream, "png")
    except OSError as error:
        raise MetaHuntError(
            f"{png} is damaged ({error}). Delete {Path(png).parent} and run again."
        ) from error
    return base64.b64encode(stream.getvalue()).decode()
