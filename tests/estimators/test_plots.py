import subprocess
import sys

import pandas as pd
from matplotlib.figure import Figure

from metahunt.reporting.model_plots import plot_intervals
from metahunt.reporting.palette import PALETTE
from metahunt.reporting.style import panels, save_figure

SCRIPT = """
import matplotlib, numpy as np
matplotlib.use("agg")
before = dict(matplotlib.rcParams)
from metahunt import MetaHunt
from metahunt.reporting.model_plots import plot_weights
plot_weights(MetaHunt().fit(None, np.eye(3))).figure.savefig("weights.png")
assert dict(matplotlib.rcParams) == before
"""


def test_no_import_or_plot_changes_the_users_settings(tmp_path):
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, check=True)


def test_our_figures_have_our_look(tmp_path):
    figure, (axes,) = panels(1)
    (line,) = axes.plot([0, 1])
    title = axes.set_title("$5 or $^10")
    save_figure(figure, tmp_path / "figure")
    assert (line.get_color(), title.get_fontsize()) == (PALETTE[0], 8.5)
    assert {label.get_fontsize() for label in axes.get_xticklabels()} == {8}


def test_a_name_stays_text_on_the_users_own_axes(tmp_path):
    table = pd.DataFrame({"estimate": 1, "lower": 0, "upper": 2}, ["$5 or $^10^", "b"])
    axes = plot_intervals(table, Figure().add_subplot())
    assert not axes.get_yticklabels()[0].get_parse_math()
