"""The report of the simulation study, from whichever of its two parts ran."""

from pathlib import Path

import pandas as pd

from metahunt.analysis.running import recorded_not_warned
from metahunt.core.seeds import derive_seed
from metahunt.replication.hunt.illustrations import illustrations
from metahunt.replication.hunt.populations import POPULATIONS
from metahunt.replication.hunt.regime_report import NOTE, picture, regime_section
from metahunt.replication.hunt.trial_report import trial_section
from metahunt.reporting.page import Report, Section


def write_simulation_report(runs: pd.DataFrame, seed: int, folder: Path) -> None:
    runs = runs.sort_values("repetition", kind="stable")
    with_participants = runs["regime"].isin(list(POPULATIONS))
    parts = [(trial_section, runs[with_participants]), (regime_section, runs[~with_participants])]
    answers, sections = zip(*(write(own, folder) for write, own in parts if len(own)), strict=True)
    with recorded_not_warned():
        drawn = illustrations(derive_seed(seed, "illustration"))
        illustrated = Section("Illustrations", [picture(folder, *entry) for entry in drawn])
    Report("MetaHunt simulation study", answers, [*sections, illustrated], NOTE).write(folder)
