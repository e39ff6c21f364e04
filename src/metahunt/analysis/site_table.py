"""From the sites' profiles to the covariates that methods see."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from metahunt.core.errors import listing
from metahunt.sites.aggregates import SiteProfile
from metahunt.sites.features import filled
from metahunt.study.sections import Limits


def site_covariates(profiles: Mapping[str, SiteProfile], names: list[str]) -> pd.DataFrame:
    """Means, a category that is constant within sites, or else the share of each level.

    A site with no value at all gets the sites' median, or their commonest level.
    """
    parts = [pd.DataFrame(index=list(profiles))]
    for name in names:
        shares = _shares(profiles, name)
        if shares.empty:
            parts.append(
                pd.DataFrame(
                    {name: [p.means.get(name, np.nan) for p in profiles.values()]}, parts[0].index
                )
            )
        elif (shares.max(axis=1) == 1).all():
            parts.append(shares.idxmax(axis=1).to_frame(name))
        else:
            shares = _without_rare_levels(shares, profiles)
            parts.append(shares.iloc[:, 1 if shares.shape[1] == 2 else 0 :].add_prefix(f"{name}="))
    return filled(pd.concat(parts, axis=1).dropna(axis=1, how="all"))


def _without_rare_levels(shares: pd.DataFrame, profiles: Mapping[str, SiteProfile]) -> pd.DataFrame:
    """A level of a few people explains nothing, and the outputs would name it and their site."""
    sizes = pd.Series({site: profiles[site].size or np.inf for site in shares.index})
    people = shares.mul(sizes, axis=0).sum().round()
    return shares.loc[:, people >= Limits().min_cell_size]


def positions(
    profiles: Mapping[str, SiteProfile], names: list[str], counted: set[str]
) -> pd.DataFrame:
    """The sites' covariate means, in standard deviations of the `counted` sites' participants."""
    sizes = pd.Series({name: p.size * (name in counted) for name, p in profiles.items()})
    parts = [pd.DataFrame(index=sizes.index)]
    for name in names:
        means = _shares(profiles, name)
        within = means * (1 - means)
        if means.empty:
            known = {site: p for site, p in profiles.items() if name in p.means}
            means = pd.DataFrame({name: {site: p.means[name] for site, p in known.items()}})
            within = pd.DataFrame(
                {name: {site: p.variances.get(name, 0.0) for site, p in known.items()}}
            )
        weights = sizes[means.index] / sizes[means.index].sum()
        deviations = means - weights @ means
        variance = (weights @ (within + deviations**2)).sum()  # a category counts once
        if variance > 0:
            parts.append(deviations / np.sqrt(variance))
    return pd.concat(parts, axis=1).fillna(0.0)


def unknown_covariates(profiles: Mapping[str, SiteProfile], names: list[str]) -> list[str]:
    gaps = {
        name: [site for site, p in profiles.items() if name not in p.means and name not in p.shares]
        for name in names
    }
    return [
        f"The site covariate {name!r} is unknown at {listing(sites)}, so a typical value is used."
        for name, sites in gaps.items()
        if sites
    ]


def _shares(profiles: Mapping[str, SiteProfile], name: str) -> pd.DataFrame:
    known = {
        site: profile.shares[name] for site, profile in profiles.items() if name in profile.shares
    }
    return pd.DataFrame.from_dict(known, orient="index").fillna(0.0).sort_index(axis=1)
