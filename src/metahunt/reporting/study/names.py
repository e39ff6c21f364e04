"""How tasks, methods and metrics are called and coloured, in every table and figure."""

import pandas as pd

from metahunt.methods.registry import METHODS
from metahunt.reporting.palette import PALETTE
from metahunt.study.settings import Study

LABELS = {name: method.label for name, method in METHODS.items()}
COLOURS = {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(METHODS)}
QUANTITIES = {"causal": "average effect", "prediction": "mean outcome"}
HEADINGS = {
    "method": "Method",
    "std_mse": "Std. MSE",
    "coverage": "Coverage",
    "relative_length": "Relative length",
    "length_sd": "Length / SD",
    "interval_score": "Interval score",
}


def simulated_note(study: Study) -> str:
    return "Simulated data: no real participants." if study.is_simulated else ""


def level(study: Study) -> str:
    return f"{100 * (1 - study.alpha):g}%"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the user's own capitals alone."""
    return text[:1].upper() + text[1:]


def readable(frame: pd.DataFrame) -> pd.DataFrame:
    """With methods and columns under the names that people read."""
    frame = frame.assign(method=frame["method"].map(LABELS)) if "method" in frame else frame
    return frame.rename(
        columns=lambda name: HEADINGS.get(name, capitalised(name.replace("_", " ")))
    )
