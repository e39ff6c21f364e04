"""What a pilot changed, and what to study next."""

from typing import Any

import pandas as pd

from metahunt.reporting.page import Table
from metahunt.reporting.study.contents import MOST_ROWS, Contents, left_out
from metahunt.reporting.study.wording import Wording

_MOST_CANDIDATES = 10


def pilot_table(contents: Contents) -> list[Table]:
    if (pilots := contents.leading(contents.findings.pilot_updates)).empty:
        return []

    def cells(wording: Wording, row: Any) -> dict[str, Any]:
        decimals = wording.decimals(row.estimate, row.lower, row.upper)
        return {
            "Site": row.site,
            "Before": wording.span(
                row.before_estimate, row.before_lower, row.before_upper, decimals
            ),
            "Pilot alone": wording.span(
                row.pilot_estimate, row.pilot_lower, row.pilot_upper, decimals
            ),
            "After": wording.span(row.estimate, row.lower, row.upper, decimals),
            "Measure": wording.measure,
            "People": f"{row.n:,.0f}",
        }

    caption = (
        f"The prediction before and after the pilot, with {contents.level} intervals. A small "
        "pilot moves it little where the other sites already agree."
    )
    return [contents.table(pilots, cells, caption, "pilot_updates.csv")]


def pilot_sizes(contents: Contents) -> list[Table]:
    if (sizes := contents.leading(contents.findings.pilot_sizes)).empty:
        return []
    keys = ["hypothesis", "site"]
    wide = sizes.pivot_table("narrowing", keys, "pilot_size", sort=False)
    table = wide.head(MOST_ROWS).map("{:.0%}".format, na_action="ignore")
    table = table.rename(columns="{:,} people".format).rename_axis(["Hypothesis", "Site"])
    table = table.reset_index()
    caption = "How much shorter the interval is expected to be after a pilot at the target."
    return [
        Table(
            table.iloc[:, int(len(contents.study.hypotheses) == 1) :],
            caption + left_out(len(wide), MOST_ROWS, "pilot_sizes.csv"),
        )
    ]


def next_sites(contents: Contents) -> list[str | Table]:
    if (ranked := contents.leading(contents.findings.next_sites)).empty:
        return []
    removed = ranked.groupby("candidate")["variance_removed"].mean().nlargest(_MOST_CANDIDATES)
    several = len(contents.study.hypotheses) > 1
    table = pd.DataFrame(
        {
            "Candidate": removed.index,
            "People": ranked.groupby("candidate")["size"]
            .max()[removed.index]
            .map("{:,.0f}".format)
            .to_numpy(),
            "Variance removed": removed.map("{:.1%}".format).to_numpy(),
        }
    )
    caption = (
        "The share of the variance of the targets' predictions that a study at each candidate is "
        f"expected to remove{', averaged over hypotheses' if several else ''}."
    )
    more = left_out(ranked["candidate"].nunique(), _MOST_CANDIDATES, "next_sites.csv")
    best = (
        f"Of the candidates, a study at {removed.index[0]!r} is expected to tell most about the "
        f"targets. It would remove {removed.iloc[0]:.1%} of the variance of their predictions."
    )
    return [best, Table(table, caption + more)]
