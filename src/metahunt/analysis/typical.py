"""A typical site, which stands in for the target in a study that has none."""

from dataclasses import replace

import numpy as np

from metahunt.analysis.cases import Cases
from metahunt.analysis.groups import people_at_points
from metahunt.core.arrays import Array
from metahunt.sites.aggregates import SiteProfile

TYPICAL = "(typical site)"


def typical_site(cases: Cases) -> tuple[Cases, Array]:
    """Cases with it as their target, and the number of people at each of its points.

    It has the people of all the held-out sites, each site counting equally. Its profile is empty,
    so it gets each site covariate's median or commonest level.
    """
    layout, basis, grid = cases.layout, cases.evidence.basis, cases.layout.grid
    people = np.zeros(len(grid.points))
    for site in layout.held_out:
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
