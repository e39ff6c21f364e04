"""One look for every figure."""

import math
from pathlib import Path

import matplotlib
from cycler import cycler
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from metahunt.core.files import PathLike, atomic_path
from metahunt.reporting.palette import PALETTE

matplotlib.rcParams.update(
    {
        "font.size": 8,
        "axes.titlesize": 8.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=PALETTE),
        "axes.formatter.limits": (-4, 5),
        "legend.frameon": False,
        "lines.linewidth": 1.2,
        "lines.markersize": 3.5,
        "pdf.fonttype": 42,
        "text.parse_math": False,  # a site called "$5 or $10" is not a formula
    }
)


def panels(
    count: int, columns: int = 4, width: float = 7.2, height: float = 1.9
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels; `width` is the figure's and `height` a row's, in inches."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(width, rows * height + 0.6), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def shared_legend(figure: Figure, columns: int = 4) -> None:
    """One legend above the panels, with each label once."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    figure.legend(list(entries.values()), list(entries), loc="outside upper center", ncols=columns)


def save_figure(figure: Figure, stem: PathLike, note: str = "") -> Path:
    """Write `stem`.png and `stem`.pdf, with `note` under the figure, and return the PNG's path."""
    if note:
        figure.text(1, 0, note, ha="right", va="bottom", size=6.5, color="#555555")
        margin = 0.14 / figure.get_figheight()
        figure.set_layout_engine("constrained", rect=(0, margin, 1, 1 - margin))
    with atomic_path(f"{stem}.png") as scratch:
        figure.savefig(scratch, dpi=200)
    figure.set_layout_engine("none")  # the layout is settled, and is the slow part
    with atomic_path(f"{stem}.pdf") as scratch:
        figure.savefig(scratch, metadata={"CreationDate": None})
    return Path(f"{stem}.png")


def shortened(name: object, length: int = 24) -> str:
    """A name that fits a panel, with both its ends kept."""
    text = " ".join(str(name).split())
    return text if len(text) <= length else f"{text[: length - 7]}…{text[-6:]}"
