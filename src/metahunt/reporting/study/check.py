"""What `metahunt check` prints: the study as a run would read it."""

from collections.abc import Iterator

import pandas as pd

from metahunt.analysis.benchmarks import design_notes
from metahunt.analysis.layout import Layout
from metahunt.estimators.conformal import sites_needed
from metahunt.participants.table import Participants
from metahunt.reporting.tables import as_text
from metahunt.study.settings import Study


def check_text(
    study: Study, rows: Participants, layout: Layout, results: pd.DataFrame
) -> Iterator[str]:
    yield (
        f"{study.name}: {len(rows.frame):,} participants, {len(layout.sources)} source sites "
        f"and {len(layout.new)} new targets."
    )
    covariates = [
        (name, _range(values), int(values.isna().sum()))
        for name, values in rows.covariates(study.all_covariates).items()
    ]
    if covariates:
        yield as_text(
            pd.DataFrame(covariates, columns=["covariate", "values", "missing (filled in by site)"])
        )
    sources, counts, overview = rows.at(layout.sources), {}, []
    for name in study.hypotheses:
        own = results[results["hypothesis"] == name]
        first = own.drop_duplicates("site").set_index("site")
        treated, sizes = first["n_treated"].astype("Int64"), first["n"]
        counts[name] = (
            sizes.astype(str)
            if treated.isna().all()
            else treated.astype(str) + "/" + (sizes - treated).astype(str)
        )
        outcome = pd.Series(sources.responses(name)["y"])
        overview.append(
            (
                name,
                _range(outcome),
                int(outcome.isna().sum()),
                int(outcome.count() - sizes.sum()),
                int(sizes.sum()),
            )
        )
    yield as_text(
        pd.DataFrame(
            overview,
            columns=["hypothesis", "outcome", "no outcome", "in neither arm", "usable rows"],
        )
    )
    yield "Usable rows (treated/control):\n" + as_text(
        pd.DataFrame(counts).rename_axis("site").reset_index(allow_duplicates=True)
    )
    excluded = results[results["excluded"] != ""]
    yield (
        "\n".join(
            f"Excluded: site {row.site!r} from {row.hypothesis} ({row.task}): {row.excluded}."
            for row in excluded.itertuples()
        )
        or "No site is excluded."
    )
    yield from layout.notes + design_notes(results, study)
    fewest = (
        (results["excluded"] == "").groupby([results["hypothesis"], results["task"]]).sum().min()
    )
    if fewest <= (needed := sites_needed(study.alpha)):
        yield (
            f"With {fewest} usable sites, some intervals will be infinite: alpha "
            f"{study.alpha:g} needs {needed} besides the target."
        )


def _range(values: pd.Series) -> str:
    if pd.api.types.is_numeric_dtype(values):
        return f"{values.min():.6g} to {values.max():.6g}, mean {values.mean():.6g}"
    counts = values.value_counts().sort_index()
    return ", ".join(f"{level} ({count})" for level, count in counts[:6].items()) + (
        ", …" if len(counts) > 6 else ""
    )
