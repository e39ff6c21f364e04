"""Our scores, laid out beside the talk's."""

import pandas as pd

from metahunt.replication.maximin.simulation.m_out_of_n import SCHEMES
from metahunt.replication.maximin.simulation.settings import published

_INTERVALS = {
    "instability": "Instability",
    "normality_coverage": "Normality coverage",
    "coverage": "Coverage",
    "coverage_se": "Coverage s.e.",
    "normality_length": "Normality length",
    "length": "Length",
    "length_se": "Length s.e.",
    "length_ratio": "Length ratio",
}
_RESAMPLING = {
    name: _INTERVALS[name]
    for name in ("coverage", "coverage_se", "length_ratio", "normality_coverage")
} | {name: name.replace("subsample_", "Sub ").replace("bootstrap_", "Boot ") for name in SCHEMES}


def intervals_table(scores: pd.DataFrame) -> pd.DataFrame:
    return _beside_the_talk(scores, published("intervals"), _INTERVALS)


def resampling_table(scores: pd.DataFrame) -> pd.DataFrame:
    return _beside_the_talk(scores, published("resampling"), _RESAMPLING)


def uninflated_table(high: pd.DataFrame, low: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "Coverage": high.uninflated_coverage,
        "Length": high.uninflated_length,
        "Length / default": high.uninflated_length / high.length,
        "Length / talk": high.uninflated_length / published("intervals").length[high.index],
        "Coverage, p = 30": low.uninflated_coverage,
        "Length / default, p = 30": low.uninflated_length / low.length,
    }
    return pd.DataFrame(columns).reset_index(names="Setting")


def survival_table(scores: pd.DataFrame) -> pd.DataFrame:
    names = {
        "average": "Mean C",
        "average_se": "Mean C s.e.",
        "worst": "Worst centre's C",
        "worst_se": "Worst C s.e.",
    }
    return scores[list(names)].rename(columns=names).reset_index(names=["Scenario", "Method"])


def _beside_the_talk(ours: pd.DataFrame, talk: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    both = pd.concat({"ours": ours, "talk": talk}).swaplevel().loc[ours.index, list(names)]
    return both.rename(columns=names).reset_index(names=["Setting", "Source"])
