"""One look for every figure, which leaves the user's own matplotlib settings alone."""

import inspect
import io
import math
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from metahunt.core.files import PathLike, atomic_path
from metahunt.reporting.palette import PALETTE

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.formatter.limits": (-4, 5),
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": "standard",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # TrueType, so that text in a PDF can be searched and edited
    "text.hinting": "no_hinting",  # it takes a third of the time, and shows only on coarse screens
    "text.parse_math": False,  # a site called "$5 or $10" is not a formula
}
_DOTS_PER_INCH = 200
_style_is_on = ContextVar("style_is_on", default=False)


def in_style(method: Callable[..., Any]) -> Callable[..., Any]:
    """Run a function under the style. One that draws much is quicker so than call by call."""

    @wraps(method)
    def styled(*arguments: Any, **options: Any) -> Any:
        if _style_is_on.get():  # matplotlib's methods call each other thousands of times
            return method(*arguments, **options)
        token = _style_is_on.set(True)
        try:
            with matplotlib.rc_context(_STYLE):
                return method(*arguments, **options)
        finally:
            _style_is_on.reset(token)

    return styled


def _styled(kind: Any) -> Any:
    """Make each public method of a class run under the style.

    matplotlib reads its global settings whenever it makes or draws an artist, and has none that
    belong to one figure.
    """
    for name, method in inspect.getmembers_static(kind, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            setattr(kind, name, in_style(method))
    return kind


@_styled
class StyledFigure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows it even if pyplot was never imported."""
        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi=_DOTS_PER_INCH * 0.6)
        return stream.getvalue()


@_styled
class StyledAxes(Axes):
    pass


def panels(
    count: int, columns: int = 4, width: float = 7.2, height: float = 1.9
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels; `width` is the figure's and `height` a row's, in inches."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = StyledFigure(figsize=(width, rows * height + 0.6), layout="constrained")
    return figure, [
        figure.add_subplot(rows, columns, index + 1, axes_class=StyledAxes)
        for index in range(count)
    ]


def shared_legend(figure: Figure, columns: int = 4) -> None:
    """One legend above the panels, with each label once."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    figure.legend(list(entries.values()), list(entries), loc="outside upper center", ncols=columns)


@in_style
def save_figure(figure: Figure, stem: PathLike, note: str = "", *, true_type: bool = True) -> Path:
    """Write `stem`.png and `stem`.pdf, with `note` under the figure, and return the PNG's path.

    Journals ask for TrueType fonts in a PDF, but embedding them takes as long as all the drawing.
    """
    if note:
        figure.text(1, 0, note, ha="right", va="bottom", size=6.5, color="#555555")
    if note and figure.get_constrained_layout():
        margin = 0.14 / figure.get_figheight()
        figure.set_layout_engine("constrained", rect=(0, margin, 1, 1 - margin))
    with atomic_path(f"{stem}.png") as scratch:
        _in_256_colours(figure).save(scratch, "png", dpi=(_DOTS_PER_INCH, _DOTS_PER_INCH))
    figure.set_layout_engine(None)  # the layout is settled; with any engine, it is drawn twice
    fonts = matplotlib.rc_context(None if true_type else {"pdf.fonttype": 3})
    with fonts, atomic_path(f"{stem}.pdf") as scratch:
        figure.savefig(scratch, metadata={"CreationDate": None})
    return Path(f"{stem}.png")


def _in_256_colours(figure: Figure) -> Image.Image:
    """That is quicker to compress than full colour, and keeps the report small enough to mail."""
    stream = io.BytesIO()
    figure.savefig(stream, format="tiff", dpi=_DOTS_PER_INCH)
    picture = Image.open(stream).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    # Averaging leaves the background a shade off white.
    picture.putpalette([255 if shade > 251 else shade for shade in picture.getpalette() or []])
    return picture


def shortened(name: object, length: int = 24) -> str:
    """A name that fits a panel, with both its ends kept."""
    text = " ".join(str(name).split())
    return text if len(text) <= length else f"{text[: length - 7]}…{text[-6:]}"
