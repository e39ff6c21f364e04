"""The open choices. A reading takes one option of each, and the first option is always ours."""

import pandas as pd

from metahunt.study.readings import OWN_TREES, RACES

NO_SHIFT, SOURCE_SHIFT = "none", "source SD"
SHIFTS = ("pooled SD", SOURCE_SHIFT, NO_SHIFT)
PER_TARGET, ONCE = "per target", "once"
WITH_K, AFTER_K, NO_DENOISING = DENOISINGS = ("with K", "after K", "none")
VARIANCE, LEFT_OUT_MEAN = DENOMINATORS = ("variance", "leave-one-out mean")
EQUAL, BY_SIZE, ERRORS_BY_SIZE = WEIGHTS = ("equal", "size", "size, errors only")
ALL_HYPOTHESES = "all"

# These change some method's estimates.
OURS_IN_ESTIMATES = {
    "race": RACES[0],
    "trees": OWN_TREES,
    "shift": SHIFTS[0],
    "tuning": PER_TARGET,
    "denoising": WITH_K,
}
# These only change how stored estimates are scored.
OURS_IN_SCORES = {"denominator": VARIANCE, "weights": EQUAL, "hypotheses": ALL_HYPOTHESES}
OURS = OURS_IN_ESTIMATES | OURS_IN_SCORES
CHOICES = list(OURS)

type Reading = dict[str, str]


def under(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The rows that hold under a reading. A row has no option for a choice that it ignores."""
    options = frame[[choice for choice in reading if choice in frame]]
    agrees = options.isna() | (options == pd.Series(reading)[options.columns])
    return frame[agrees.all(axis=1)]


def sees_target(reading: Reading) -> bool:
    """K that is chosen on all sites has been fitted to the target's outcomes too."""
    return reading["tuning"] == ONCE


def changes(reading: Reading) -> list[str]:
    """How a reading differs from ours."""
    return [f"{choice}: {reading[choice]}" for choice in OURS if reading[choice] != OURS[choice]]
