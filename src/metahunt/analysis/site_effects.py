"""The sites that a study has: each one's own estimate, and its estimate given all of them."""

from typing import Any

import pandas as pd
from scipy.special import ndtri

from metahunt.analysis.benchmarks import describes_nobody
from metahunt.analysis.description import bounded
from metahunt.analysis.running import KEYS, keys_of
from metahunt.methods.metahunt import Forecast
from metahunt.study.settings import Study


def given_all_sites(forecast: Forecast, alpha: float) -> pd.DataFrame:
    """The forecast must be for a new site, so that no source was left out."""
    case, effects = forecast.case, forecast.fit.posterior.site_effects()
    return pd.DataFrame(keys_of(case) | {"site": case.sources} | bounded(effects, alpha))


def with_own_estimates(given: pd.DataFrame, sites: pd.DataFrame, study: Study) -> pd.DataFrame:
    """A site's own estimate has a normal interval. Without events in an arm, it has no ratio."""
    sites = sites[sites["excluded"] == ""]
    own = sites[KEYS].assign(
        n=sites["n"].where(sites["n"] > 0).astype("Int64"),
        **normal_interval("own", sites["own"], sites["own_se"], study.alpha),
    )
    # Where sites differ widely, a tiny site's estimate given the others is nearly its own.
    shown = sites.loc[describes_nobody(sites, study.limits), KEYS]
    return own.merge(given.merge(shown, on=KEYS), "left", KEYS)


def normal_interval(prefix: str, estimate: Any, se: Any, alpha: float) -> dict[str, Any]:
    margin = ndtri(1 - alpha / 2) * se
    ends = {"estimate": estimate, "lower": estimate - margin, "upper": estimate + margin}
    return {f"{prefix}_{name}": value for name, value in ends.items()}
