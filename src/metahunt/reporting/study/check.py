"""What `metahunt check` prints: the study as a run would read it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from metahunt.analysis.benchmarks import design_notes
from metahunt.analysis.layout import Layout
from metahunt.core.errors import listing
from metahunt.core.files import content_hash, write_text
from metahunt.estimators.conformal import sites_needed
from metahunt.participants.table import Participants
from metahunt.reporting.tables import as_text
from metahunt.sites.aggregates import results_frame
from metahunt.sites.described import match_table
from metahunt.study.settings import Study

# The brief text fits two screens, whatever the study's size.
_MOST_ROWS = 15
_MOST_HYPOTHESES_BY_SITE = 6
_MOST_EXCLUSIONS = 6
_MOST_NOTES = 12
_SIGNATURE = "\n\nWritten by metahunt check: "


@dataclass
class Check:
    study: Study
    rows: Participants
    layout: Layout
    results: pd.DataFrame
    notes: list[str]  # besides the layout's

    def text(self, brief: bool) -> str:
        return "\n\n".join(filter(None, self._paragraphs(brief)))

    def _paragraphs(self, brief: bool) -> Iterator[str]:
        study, layout = self.study, self.layout
        people = len(self._population.frame)
        yield (
            f"{study.name}: {f'{people:,} participants' if people else 'published results'}, "
            f"{len(layout.sources)} source sites and {len(layout.new)} new targets."
        )
        tables = {
            "covariates": self._covariates,
            "hypotheses": self._hypotheses,
            "published results": self._published,
            "means and shares": match_table(layout.matches, layout.labels).iloc[:, :5].dropna(),
        }
        for kind, table in tables.items():
            shown = table[:_MOST_ROWS] if brief else table
            yield (as_text(shown) + _more(len(table) - len(shown), kind)) if len(table) else ""
        fits = (
            len(layout.sources) <= _MOST_ROWS and len(study.hypotheses) <= _MOST_HYPOTHESES_BY_SITE
        )
        if people and (fits or not brief):
            yield "Usable rows (treated/control):\n" + as_text(self._counts())
        yield self._exclusions(brief)
        notes = [*self.notes, *self._design_notes, *layout.notes]
        shown_notes = notes[:_MOST_NOTES] if brief else notes
        yield "\n".join(shown_notes) + _more(len(notes) - len(shown_notes), "notes")
        results = self.results
        usable = (results["excluded"] == "").groupby([results["hypothesis"], results["task"]]).sum()
        if people and usable.min() <= (needed := sites_needed(study.alpha)):
            yield (
                f"With {usable.min()} usable sites, the compared methods' conformal intervals will "
                f"be infinite: alpha {study.alpha:g} needs {needed} besides the target. The "
                "default's are finite."
            )

    @cached_property
    def _population(self) -> Participants:
        return self.rows.population()

    @cached_property
    def _design_notes(self) -> list[str]:
        return design_notes(self.results, self.study)

    @cached_property
    def _by_hypothesis(self) -> dict[str, pd.DataFrame]:
        """Each site's result for the first task, which is the causal one where there is one."""
        published = {(result.hypothesis, result.site) for result in self.layout.published}
        first = self.results.drop_duplicates(["hypothesis", "site"])
        first = first[~first.set_index(["hypothesis", "site"]).index.isin(list(published))]
        groups = first.set_index("site").groupby("hypothesis")
        return {name: groups.get_group(name) for name in self.study.with_rows().hypotheses}

    @cached_property
    def _published(self) -> pd.DataFrame:
        table = results_frame(self.layout.published)
        sizes = table["n"].astype(str).where(table["n"] > 0, "")
        ratios = [
            h for h in self.study.hypotheses if self.study.hypotheses[h].scale != "difference"
        ]
        is_ratio = table["hypothesis"].isin(ratios) & (table["task"] == "causal")
        table["hypothesis"] = table["hypothesis"].mask(is_ratio, table["hypothesis"] + " (log)")
        return table[["hypothesis", "site", "estimate", "se"]].assign(
            **({"n": sizes} if table["n"].any() else {})
        )

    @cached_property
    def _covariates(self) -> pd.DataFrame:
        names, labels = self.study.all_covariates, self.layout.labels
        if len(self.rows.frame):
            covariates = self._population.covariates(names)
        else:
            profiles = [self.layout.profiles[site] for site in self.layout.sources]
            own = [p.means | {name: min(s) for name, s in p.shares.items()} for p in profiles]
            covariates = pd.DataFrame(own, columns=names)
        rows = [
            (name, _range(values, labels.get(str(name), {})), int(values.isna().sum()))
            for name, values in covariates.items()
        ]
        return pd.DataFrame(rows, columns=["covariate", "values", "missing (filled in by site)"])

    @cached_property
    def _hypotheses(self) -> pd.DataFrame:
        overview = []
        for name, sites in self._by_hypothesis.items():
            rows = self.rows.of_hypothesis(name)
            responses = pd.DataFrame(rows.responses(name))[
                rows.frame["site"].isin(sites.index).to_numpy()
            ]
            outcome = responses["y"]
            no_arm = int(outcome.count()) - len(responses.filter(["y", "t", "p"]).dropna())
            effective = sites["effective_size"].fillna(sites["n"]).sum()
            usable = int(sites["n"].sum())
            overview.append(
                {
                    "hypothesis": name,
                    "outcome": _range(outcome, {}),
                    "no outcome": int(outcome.isna().sum()),
                    "in neither arm": no_arm,
                    "left out by design": int(outcome.count()) - no_arm - usable or None,
                    "usable rows": usable,
                    "effective size": round(effective) if sites["freedom"].notna().any() else None,
                    "usable sites": f"{(sites['excluded'] == '').sum()} of {len(sites)}",
                }
            )
        return pd.DataFrame(overview).dropna(axis=1, how="all").convert_dtypes()

    def _counts(self) -> pd.DataFrame:
        counts = {}
        for name, sites in self._by_hypothesis.items():
            treated, sizes = sites["n_treated"].astype("Int64"), sites["n"]
            by_arm = treated.astype(str) + "/" + (sizes - treated).astype(str)
            counts[name] = sizes.astype(str) if treated.isna().all() else by_arm
        table = (
            pd.DataFrame(counts)
            .reindex(sorted({*self.layout.sources} & {*self.rows.sites}))
            .fillna("not run")
        )
        return table.rename_axis("site").reset_index(allow_duplicates=True)

    def _exclusions(self, brief: bool) -> str:
        excluded = self.results[self.results["excluded"] != ""]
        shown = excluded[:_MOST_EXCLUSIONS] if brief else excluded
        lines = [
            f"Excluded: site {row.site!r} from {row.hypothesis} ({row.task}): {row.excluded}."
            for row in shown.itertuples()
        ]
        if len(rest := excluded[len(shown) :]):
            lines.append(
                f"… and {len(rest):,} more exclusions, of {listing(rest['site'].unique())}."
            )
        return "\n".join(lines) or "No site is excluded."


def write_details(text: str, path: Path) -> str:
    """Write the full text, and say where. Only a file as `check` left it is replaced."""
    try:
        if path.exists():
            earlier, _, signature = path.read_text("utf-8", "replace").rpartition(_SIGNATURE)
            if signature != _signature(earlier):
                return (
                    f"{path} is not check's own, and is kept. For the detail, use --details FILE."
                )
        write_text(path, text + _SIGNATURE + _signature(text))
    except OSError as error:
        return (
            f"{path} could not be written ({error.strerror}). For the detail, use --details FILE."
        )
    return f"Every site's detail is in {path}"


def _signature(text: str) -> str:
    return f"{content_hash(text)[:12]}\n"


def _more(count: int, kind: str) -> str:
    return f"\n… and {count:,} more {kind}." if count else ""


def _range(values: pd.Series, labels: dict[str, str]) -> str:
    if pd.api.types.is_numeric_dtype(values):
        return f"{values.min():.6g} to {values.max():.6g}, mean {values.mean():.6g}"
    counts = values.value_counts().sort_index()
    shown = ", ".join(
        f"{labels.get(level, level)} ({count})" for level, count in counts[:6].items()
    )
    return shown + (", …" if len(counts) > 6 else "")
