"""A fit's effects as a data frame, and as text."""

import pandas as pd
from scipy.stats import false_discovery_control

from metahunt.core.arrays import Array
from metahunt.estimators.maximin.effects import SiteEffects

_MOST_SHOWN = 20  # effects in a summary, so that it fits a screen


def effects_frame(
    effects: SiteEffects, weights: Array, labels: list[str], alpha: float
) -> pd.DataFrame:
    """The first row of `weights` gives the estimate, and all rows give the interval."""
    lower, upper = effects.interval(weights, alpha)
    p_values = effects.p_values(weights)
    columns = {
        "estimate": effects.estimates @ weights[0],
        "lower": lower,
        "upper": upper,
        "p_value": p_values,
        "q_value": false_discovery_control(p_values),
    }
    return pd.DataFrame(columns, index=pd.Index(labels, name="term"))


def effects_text(effects: pd.DataFrame, alpha: float) -> str:
    heading = f"Effects with {100 * (1 - alpha):g}% intervals"
    if len(effects) > _MOST_SHOWN:
        heading += f" (the {_MOST_SHOWN} of {len(effects)} with the smallest p-values)"
        effects = effects.nsmallest(_MOST_SHOWN, "p_value")
    return f"{heading}\n{effects.to_string(float_format='{:.3g}'.format, index_names=False)}"
