"""The other methods' estimates. Each is labelled with only the choices that it depends on."""

import pandas as pd

from metahunt.analysis.cases import Cases
from metahunt.analysis.evidence import Evidence
from metahunt.analysis.prediction import row_baselines
from metahunt.analysis.running import run_methods
from metahunt.methods.doubly_robust import DoublyRobust
from metahunt.methods.entropy_balancing import EntropyBalancing
from metahunt.methods.site_averages import DifferenceInMeans
from metahunt.methods.worst_case import MinimaxRegretFunction
from metahunt.participants.table import Participants
from metahunt.replication.readings.cases import ShiftedCases
from metahunt.replication.readings.choices import SHIFTS
from metahunt.study.settings import MethodSettings


def estimates_from_rows(
    study: MethodSettings, evidence: Evidence, rows: Participants
) -> pd.DataFrame:
    """Pooled ML, and DR, ebal and DiffMeans under each shift. None uses the sites' forests."""
    plain = Cases(study.changed(methods=["pooled_ml"]), evidence)
    parts = [row_baselines(plain, rows, study.hypotheses).estimates]
    shifted = [ShiftedCases(study, evidence, shift) for shift in SHIFTS]
    methods = {
        "dr": DoublyRobust(study, rows, plain.site_covariates, plain.layout.grid),
        "ebal": EntropyBalancing(study, rows, plain.site_covariates, plain.layout.grid),
        "diff_means": DifferenceInMeans(study),
    }
    for hypothesis in study.hypotheses_of("causal"):
        # In one group, the shifts share the work of carrying each source to each target.
        group = [
            cases.case("causal", hypothesis, target, on_grid=False)
            for cases in shifted
            for target in plain.targets
        ]
        labels = [shift for shift in SHIFTS for _ in plain.targets]
        parts += [
            run_methods({name: method}, [group]).assign(shift=labels)
            for name, method in methods.items()
        ]
    return pd.concat(parts, ignore_index=True)


def minimax_estimates(cases: Cases) -> pd.DataFrame:
    method = MinimaxRegretFunction(cases.study)
    return run_methods({"minimax_regret": method}, cases.by_target("prediction", cases.targets))
