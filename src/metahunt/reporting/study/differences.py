"""How much sites and people differ, and what explains it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metahunt.analysis.site_table import site_covariates
from metahunt.analysis.subgroups import ANY
from metahunt.core.errors import listing
from metahunt.estimators.labels import label_text
from metahunt.reporting.page import Table
from metahunt.reporting.study.contents import MOST_ROWS, MOST_SENTENCES, Contents, rows_of
from metahunt.reporting.study.wording import Wording, chance

# Posterior probabilities from which a site covariate is said to matter, or to be likely to.
_CLEAR, LIKELY = 0.95, 0.75
_MOST_COLUMNS = 12


def overall(contents: Contents, *, leads: bool = True, headline: bool = False) -> list[str | Table]:
    """The pooled estimate and the heterogeneity."""
    pooled = contents.leading(contents.findings.overall, leads=leads)
    if len(pooled) <= MOST_SENTENCES:
        return [_pooled_sentences(contents, *pair) for pair in contents.worded(pooled)]

    def cells(wording: Wording, row: Any) -> dict[str, Any]:
        known = not np.isnan(row.tau)
        return contents.estimate_cells(wording, row) | {
            "τ": wording.spread(row.tau).split()[0] if known else "–",
            "I²": f"{row.i2:.0f}%" if known else "–",
            "Sites": row.sites,
        }

    caption = (
        "The random-effects average over the sites, with its confidence interval. τ is the "
        "standard deviation of the sites' true values (of their logarithms, for a ratio). I² is "
        "the share of the variation in their estimates that is not sampling noise."
    )
    return [replace(contents.table(pooled, cells, caption, "overall.csv"), headline=headline)]


def _pooled_sentences(contents: Contents, wording: Wording, row: Any) -> str:
    pooled = wording.spelled(row.estimate, row.lower, row.upper, "confidence interval")
    text = contents.about(
        wording, f"the {wording.quantity} pooled over {row.sites:,} sites is {pooled}."
    )
    if np.isnan(row.tau):
        return f"{text} Without standard errors, true differences cannot be told from noise."
    tau = wording.spread(row.tau)
    if row.q_p_value >= contents.study.alpha or not row.tau:
        return (
            f"{text} The sites differ by no more than noise could explain (τ = {tau}, "
            f"I² = {row.i2:.0f}%)."
        )
    return (
        f"{text} The sites differ by more than noise: their true values have a standard deviation "
        f"(τ) of {tau}, which accounts for {row.i2:.0f}% of the variation in their estimates (I²)."
    )


def between_sites(contents: Contents) -> str:
    """One or two sentences, however many hypotheses there are."""
    table = _relevance(contents)
    if table.empty:
        return ""
    several, found = len(contents.study.hypotheses) > 1, []
    for name in table.max().sort_values(ascending=False).index[:3]:
        if (best := table[name].max()) >= LIKELY:
            least = _CLEAR if best >= _CLEAR else LIKELY
            where = table.index[table[name] >= least]
            found.append(
                f"{name!r} {'' if least == _CLEAR else 'probably '}helps to explain why sites "
                f"differ{f' in {listing(where, 3)}' if several else ''} (posterior probability "
                f"{'of the strongest link: ' if len(where) > 1 else ''}{chance(best)})."
            )
    if found:
        return " ".join(f"The site covariate {sentence}" for sentence in found)
    return "No site covariate clearly explains why sites differ."


def _relevance(contents: Contents) -> pd.DataFrame:
    rows = {name: contents.relevance(task, name) for name, task in contents.lead_task.items()}
    return pd.DataFrame(rows).T


def relevance_table(contents: Contents) -> list[Table]:
    if (table := _relevance(contents)).empty:
        return []
    caption = (
        "The posterior probability that each site covariate matters, beyond what the mix of "
        "people at a site explains. It shows association, not cause."
    )
    if table.shape[1] > _MOST_COLUMNS:
        table = table[table.max().nlargest(_MOST_COLUMNS).index]
        caption += f" These are the likeliest {_MOST_COLUMNS}."
    if len(table) > MOST_ROWS:
        caption += f" These are the first {MOST_ROWS} hypotheses."
    table = table.head(MOST_ROWS).map(chance).rename_axis("Hypothesis")
    if len(table) == 1:
        table = table.T.set_axis(["Probability"], axis=1).rename_axis("Site covariate")
    return [Table(table.reset_index(allow_duplicates=True), caption)]


def sites_along(contents: Contents, task: str, hypothesis: str, covariate: str) -> pd.DataFrame:
    """The sources' own estimates and the targets' predictions, with a site covariate as `x`."""
    layout, keys = contents.layout, {"task": task, "hypothesis": hypothesis}
    values = site_covariates(layout.profiles, contents.study.site_covariates)
    if covariate not in values:
        return pd.DataFrame()
    own = rows_of(contents.findings.site_effects, **keys).filter(regex="^(site|own_)")
    parts = [own.rename(columns=lambda name: name.removeprefix("own_")).assign(is_new=False)]
    if layout.new:
        parts.append(rows_of(contents.answers, **keys)[parts[0].columns[:-1]].assign(is_new=True))
    sites = pd.concat(parts, ignore_index=True).dropna(subset="estimate")
    x = sites["site"].map(values[covariate])
    if not pd.api.types.is_numeric_dtype(x) or x.nunique() <= 2:
        x = x.map(label_text).replace(layout.labels.get(covariate, {}))
    return sites.assign(x=x)


def between_people(contents: Contents) -> str:
    """What varies by more than noise at the first target, in a sentence or two."""
    if (table := _variation(contents)).empty:
        return ""
    whole = table[table["covariate"] == ANY]
    clear = whole[whole["more_than_noise"]]
    what = "effect" if contents.lead_tasks == ["causal"] else "prediction"
    if len(whole) > MOST_SENTENCES and len(clear):
        return (
            f"The {what} varies between people by more than noise in {len(clear)} of "
            f"{len(whole)} hypotheses: {listing(clear['hypothesis'], 5)}."
        )
    if len(whole) > 1 and clear.empty and whole["chance_here"].notna().all():
        return f"In no hypothesis is there a clear sign that the {what} varies between people."
    sentences = []
    for wording, row in contents.worded(whole.head(MOST_SENTENCES)):
        own = rows_of(table, hypothesis=row.hypothesis)
        named = own.loc[own["more_than_noise"] & (own["covariate"] != ANY), "covariate"]
        text = row.statement[0].lower() + row.statement[1:]
        text = f"{text[:-1]}, with {listing(named, 5)}." if len(named) else text
        sentences.append(contents.about(wording, text))
    return " ".join(sentences)


def _variation(contents: Contents) -> pd.DataFrame:
    table = contents.leading(contents.findings.variation)
    return rows_of(table, site=table["site"].iloc[0]) if len(table) else table


def variation_table(contents: Contents) -> list[Table]:
    if (table := _variation(contents)).empty or table["chance_here"].isna().all():
        return []
    site = repr(table["site"].iloc[0]) if contents.layout.new else "a typical site"
    if len(contents.study.hypotheses) > MOST_SENTENCES:
        table = table[(table["covariate"] == ANY) | table["more_than_noise"]]

    def cells(_: Wording, row: Any) -> dict[str, str]:
        return {
            "Covariate": "All together" if row.covariate == ANY else row.covariate,
            "More than noise": "yes" if row.more_than_noise else "no",
            "Across sites": chance(row.chance_across_sites),
            "At this site": chance(row.chance_here),
        }

    caption = (
        "The posterior probability that the variation between people runs in the predicted "
        f"direction, across sites and at {site}. At 50%, nothing is known."
    )
    return [contents.table(table, cells, caption, "variation.csv")]
