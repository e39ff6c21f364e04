"""A fit's effects as a data frame, and as text."""

from typing import TYPE_CHECKING

from metahunt.core.arrays import Array
from metahunt.estimators.maximin.effects import SiteEffects

if TYPE_CHECKING:
    import pandas as pd

    from metahunt.estimators.maximin.model import Maximin

_MOST_SHOWN = 20


def effects_frame(
    effects: SiteEffects, weights: Array, labels: list[str], alpha: float
) -> "pd.DataFrame":
    """The first row of `weights` gives the estimate, and all rows give the interval."""
    import pandas as pd
    from scipy.stats import false_discovery_control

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


def describe(model: "Maximin", effects: "pd.DataFrame", alpha: float) -> str:
    import pandas as pd

    columns = {
        "rows": [site.rows for site in model.summaries_],
        "fit": [site.method for site in model.summaries_],
        "weight": model.weights_,
    }
    sites = pd.DataFrame(columns, index=model.site_names_)
    heading = f"Effects with {100 * (1 - alpha):g}% intervals"
    if len(effects) > _MOST_SHOWN:
        heading += f" (the {_MOST_SHOWN} of {len(effects)} with the smallest p-values)"
        effects = effects.nsmallest(_MOST_SHOWN, "p_value")
    lines = [
        f"Maximin effects of {model.n_features_in_} covariate(s) across {len(sites)} site(s)",
        f"Target: {model.target_}",
        f"Ridge delta: {model.delta_:.3g}; instability of the weights: {model.instability():.3g}",
        f"Outcome variance explained at the least favourable site: {model.reward_:.3g}",
        "",
        sites.to_string(float_format="{:.3f}".format),
        "",
        heading,
        effects.to_string(float_format="{:.3g}".format, index_names=False),
    ]
    return "\n".join(lines)
