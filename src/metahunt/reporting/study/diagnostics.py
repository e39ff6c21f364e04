"""What was excluded, filled in or chosen on the way."""

import pandas as pd

from metahunt.analysis.findings import Findings
from metahunt.reporting.page import Table
from metahunt.reporting.study.contents import MOST_ROWS, capped
from metahunt.reporting.study.names import readable


def diagnostics(findings: Findings) -> list[str | Table]:
    rows = {name: group for name, group in findings.diagnostics.groupby("method")}
    items: list[str | Table] = ["No site was excluded."]
    if len(findings.exclusions):
        items = [
            capped(
                readable(findings.exclusions), "Sites that could not be sources.", "exclusions.csv"
            )
        ]
    outside = rows["metahunt"].query("outside != ''")[["site", "outside"]].drop_duplicates()
    if len(outside):
        caption = "Targets and held-out sites that lie beyond all their sources in site covariates."
        items.append(capped(readable(outside), caption, "diagnostics.csv"))
    if (ebal := rows.get("ebal")) is not None:
        items.append(
            "Entropy balancing could not match the target's means exactly for "
            f"{ebal['infeasible_sources'].sum():,} of {ebal['sources'].sum():,} pairs of source "
            "and target, and balanced those approximately. A source's median effective size was "
            f"{ebal['median_effective_size'].median():.0f}. diagnostics.csv names the unmatched "
            "covariates."
        )
    if (published := rows.get("metahunt_published")) is not None:
        chosen = pd.crosstab(published["denoise"], published["n_bases"]).add_prefix("K = ")
        items.append(
            Table(
                readable(chosen.reset_index()),
                "What the published recipe chose, counted over targets.",
            )
        )
        failed = (~published["converged"].astype(bool)).sum()
        items.append(
            f"Its Dirichlet likelihood reached no maximum for {failed} of {len(published)} targets."
        )
    if filled := findings.layout.filled:
        table = pd.DataFrame(filled).T.rename_axis("Site").reset_index(allow_duplicates=True)
        caption = "Missing covariate values, filled with the site's median or commonest level."
        caption += f" These are the first {MOST_ROWS} sites." if len(table) > MOST_ROWS else ""
        items.append(Table(table.head(MOST_ROWS), caption))
    return items
