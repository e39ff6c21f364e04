"""Write a table or figure into a run's folder, and return it as an item of the report."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from metahunt.reporting.page import Picture, Table
from metahunt.reporting.style import save_figure
from metahunt.reporting.tables import write_table

type Item = Picture | Table


def saved_table(
    folder: Path, name: str, frame: pd.DataFrame, caption: str, headline: bool = False
) -> Table:
    write_table(folder / "tables" / name, frame, caption)
    return Table(frame, caption, headline)


def saved_figure(folder: Path, name: str, figure: Figure, caption: str, note: str = "") -> Picture:
    return Picture(save_figure(figure, folder / "figures" / name, note), caption)
