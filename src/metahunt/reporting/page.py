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


def write_report(
    html: PathLike,
    summary: PathLike,
    title: str,
    answer: Sequence[str],
    sections: Sequence[Section],
    banner: str = "",
) -> None:
    """Write the page, which leads with `answer`, and the summary that ends a run."""
    templates = Environment(loader=PackageLoader("metahunt.reporting"), autoescape=True)
    templates.globals.update(cells=text_cells, numeric=numeric_columns, embedded=_embedded)
    page = templates.get_template("report.html")
    write_text(html, page.render(title=title, answer=answer, sections=sections, banner=banner))
    tables = [item for section in sections for item in section.items if isinstance(item, Table)]
    blocks = [textwrap.fill(text, 100) for text in (title, banner, *answer) if text]
    blocks += [
        f"{textwrap.fill(table.caption, 100)}\n{as_text(table.frame)}"
        for table in tables
        if table.headline
    ]
    write_text(summary, "\n\n".join(blocks) + "\n")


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
