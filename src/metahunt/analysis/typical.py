"""A typical site, which stands in for the target in a study that has none."""

from dataclasses import replace

import numpy as np

from metahunt.analysis.cases import Cases
from metahunt.analysis.groups import people_at_points
from metahunt.core.arrays import Array
from metahunt.estimators.multilevel.borrowing import residuals
from metahunt.estimators.multilevel.mixture import Mixture
from metahunt.methods.metahunt import Forecast
from metahunt.sites.aggregates import SiteProfile

TYPICAL = "(typical site)"
_MOST_CENTRES = 25  # more sources are grouped, to keep the mixture small


def typical_site(cases: Cases) -> tuple[Cases, Array]:
    """Cases with it as their target, and the number of people at each of its points.

    It has the people of all the held-out sites, each site counting equally. Its profile is empty,
    so it gets each site covariate's median or commonest level.
    """
    layout, basis, grid = cases.layout, cases.evidence.basis, cases.layout.grid
    people = np.zeros(len(grid.points))
    for site in sorted({*layout.held_out} - {result.site for result in layout.published}):
        people[grid.indices[site]] += people_at_points(layout, site, cases.study)
    layout = replace(
        layout,
        profiles=layout.profiles | {TYPICAL: SiteProfile(TYPICAL, 0)},
        new=[TYPICAL],
        grid=replace(
            grid,
            indices=grid.indices | {TYPICAL: basis.reference},
            weights=grid.weights | {TYPICAL: basis.on_grid([], basis.reference).weights},
        ),
    )
    evidence = replace(cases.evidence, layout=layout, targets=[TYPICAL])
    return Cases(cases.study, evidence), people[basis.reference]


def any_new_site(forecast: Forecast) -> Mixture:
    """The average at a site drawn like the sources, whose covariates and people are not known.

    It is the typical site's distribution, moved in turn to what is predicted for each source.
    """
    posterior, average = forecast.fit.posterior, forecast.predictive.average()
    predicted = posterior.sources.estimates - residuals(posterior)
    parts = np.array_split(np.sort(predicted), min(len(predicted), _MOST_CENTRES))
    means = average.means - average.weights @ average.means
    return Mixture(
        np.concatenate([average.weights * len(part) / len(predicted) for part in parts]),
        np.concatenate([means + part.mean() for part in parts]),
        np.concatenate([average.variances + part.var() for part in parts]),
        average.bounds,
    )
