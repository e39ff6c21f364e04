"""The tables, figures and report of a study's maximin effects."""

from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from metahunt.analysis.maximin import MaximinFindings, MaximinFit
from metahunt.core.errors import listing
from metahunt.core.files import safe_name
from metahunt.reporting.page import Picture, Report, Section, Table
from metahunt.reporting.study.names import COLOURS, level, simulated_note
from metahunt.reporting.style import panels, save_figure, shared_legend, shortened
from metahunt.reporting.tables import write_csv, write_table
from metahunt.study.settings import Study

_SHOWN_TERMS = 12
_UNSTABLE = 0.5


def write_maximin_report(study: Study, findings: MaximinFindings, folder: Path) -> None:
    alpha, note, fits = study.alpha, simulated_note(study), findings.fits
    effects = {name: fit.effects for name, fit in fits.items()}
    weights = {name: fit.weights for name, fit in fits.items()}
    excluded = pd.DataFrame(
        [(result.hypothesis, result.site, str(result.excluded)) for result in findings.excluded],
        columns=["hypothesis", "site", "reason"],
    )
    caption = (
        f"{note} Maximin effects, with {level(study)} intervals and Benjamini-Hochberg q-values."
    ).strip()
    write_table(
        folder / "tables" / "maximin",
        pd.concat(effects, names=["hypothesis"]).reset_index(),
        caption,
    )
    write_table(
        folder / "tables" / "maximin_weights",
        pd.concat(weights, names=["hypothesis"]).reset_index(level=0),
        note,
    )
    write_csv(folder / "exclusions.csv", excluded)
    answer, sections = [], []
    for name, fit in fits.items():
        answer.append(_finding(name, fit, alpha))
        picture = save_figure(_effects_figure(fit), folder / "figures" / safe_name(name), note)
        used = weights[name].query("weight > 0").sort_values("weight", ascending=False)
        items: list[Table | Picture] = [
            Table(
                effects[name].dropna(axis=1, how="all").reset_index().head(200),
                f"{name}: {'Log hazard ratios.' if fit.is_survival else caption}",
                headline=len(effects[name]) <= 30,
            ),
            Picture(
                picture,
                "Each site's own coefficient, sorted, beside the maximin effect"
                + ("." if fit.is_survival else " and its interval."),
            ),
            Table(
                used,
                f"The least favourable sites, which carry the weight (ridge {fit.delta:.3g}).",
            ),
        ]
        sections.append(Section(name, items))
    if len(excluded):
        commonest = mode(result.excluded.reason for result in findings.excluded if result.excluded)
        answer.append(
            f"Excluded from some analyses: {listing(excluded['site'].unique())}. The commonest "
            f"reason is {commonest}; all are in exclusions.csv."
        )
    sections.append(
        Section(
            "Diagnostics",
            [Table(excluded, "Excluded sites.") if len(excluded) else "No site was excluded."],
        )
    )
    Report(
        f"Maximin effects: {study.name}",
        answer + findings.notes,
        sections,
        note,
    ).write(folder)


def _finding(name: str, fit: MaximinFit, alpha: float) -> str:
    sites = f"all {len(fit.weights)} sites used"
    if fit.is_survival:
        kept = fit.effects.index[fit.effects["estimate"].abs() > 0]
        return (
            f"For {name}, the risk score that is safest across {sites} rests on "
            f"{listing(kept) or 'no term'}. Its coefficients are log hazard ratios (SurvMaximin), "
            "and have no intervals."
        )
    stable = fit.effects.index[fit.effects["q_value"] <= alpha]
    found = (
        f"the association with {listing(stable)} holds"
        if len(stable)
        else "no association is shown to hold"
    )
    text = f"For {name}, {found} across {sites}, at a false discovery rate of {alpha:g}."
    if fit.instability > _UNSTABLE:
        text += (
            " The sites' weights are unstable, which lengthens the intervals; see maximin.delta."
        )
    return text


def _effects_figure(fit: MaximinFit) -> Figure:
    effects, by_site = fit.effects, fit.site_effects
    terms = effects.index[
        effects.index.isin(effects["p_value"].fillna(1).nsmallest(_SHOWN_TERMS).index)
    ]
    figure, grid = panels(len(terms), height=2.4)
    for axes, term in zip(grid, terms, strict=True):
        own = by_site.xs(term, level=1).sort_values("estimate")
        place, effect = np.arange(len(own)), effects.loc[term]
        axes.axvline(0, color="black", lw=0.6)
        axes.hlines(place, own["lower"], own["upper"], "#bbbbbb", lw=0.8)
        axes.plot(own["estimate"], place, "o", ms=2, color="#555555", label="Site")
        axes.axvline(effect["estimate"], color=COLOURS["maximin"], label="Maximin")
        if np.isfinite(effect["upper"]):
            axes.axvspan(
                effect["lower"], effect["upper"], color=COLOURS["maximin"], alpha=0.15, lw=0
            )
        axes.set(title=shortened(term), yticks=[], xlabel="Coefficient")
    shared_legend(figure)
    return figure
