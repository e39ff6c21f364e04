"""Our default under the featured readings. It has no part in choosing them."""

from collections.abc import Callable

import pandas as pd

from metahunt.analysis.evidence import Evidence
from metahunt.analysis.prediction import Predicted, baselines, leave_one_site_out
from metahunt.replication.readings.cases import ShiftedCases
from metahunt.replication.readings.choices import NO_SHIFT, SHIFTS, Reading, under
from metahunt.replication.readings.scoring import beside_benchmarks, scores_under
from metahunt.study.readings import Readings


def scores_with_default(
    readings: Readings,
    shown: dict[str, Reading],
    estimates: pd.DataFrame,
    evidence_of: Callable[[str, str], Evidence],
) -> pd.DataFrame:
    """All rows of each reading, with the default and the site mean. `reading` holds its title.

    The default has no K to tune, and uses the sites' covariate means rather than a shift measure.
    So it sees no target under any reading, and only tells a shift from none.
    """
    fitted, parts = {}, []
    for title, reading in shown.items():
        shift = NO_SHIFT if reading["shift"] == NO_SHIFT else SHIFTS[0]
        race, trees, _ = key = reading["race"], reading["trees"], shift
        if key not in fitted:
            study, evidence = readings.study_with(race, trees), evidence_of(race, trees)
            cases = ShiftedCases(study.changed(methods=[]), evidence, shift)
            own = Predicted.combined([leave_one_site_out(cases, pd.DataFrame()), baselines(cases)])
            fitted[key] = beside_benchmarks(own.estimates, study, evidence)
        together = pd.concat([fitted[key], estimates], ignore_index=True)
        scores = pd.concat(scores_under(together, reading, readings))
        parts.append(under(scores, reading).assign(reading=title))
    return pd.concat(parts, ignore_index=True)
