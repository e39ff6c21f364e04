"""Which simulated studies a run needs, and running a batch of them."""

from collections.abc import Iterable

import pandas as pd

from metahunt.core.errors import InputError, suggestion
from metahunt.replication.hunt.populations import POPULATIONS
from metahunt.replication.hunt.regimes import REGIMES
from metahunt.replication.hunt.study import run_regime
from metahunt.replication.hunt.trials import run_trial, study_numbers
from metahunt.study.replications import HuntSimulation


def run_repetitions(study: HuntSimulation, repetitions: Iterable[int]) -> pd.DataFrame:
    """One row per regime, simulated study and method. No row depends on the batch."""
    known = [*POPULATIONS, *REGIMES]
    for name in set(study.regimes or []) - set(known):
        raise InputError(f"regimes: unknown regime {name!r}. {suggestion(name, known)}")
    frames = [pd.DataFrame()]
    for repetition in repetitions:
        for name in study.regimes or known:
            if name in REGIMES:
                frames.append(run_regime(study.seed, name, repetition))
            else:
                frames += [
                    run_trial(study.seed, name, number, study.trees)
                    for number in study_numbers(name, repetition, study.repetitions)
                ]
    return pd.concat(frames, ignore_index=True)
