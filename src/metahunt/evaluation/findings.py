"""Everything that a run found, from which its tables, figures and report are made."""

import json
from functools import cached_property

import pandas as pd

from metahunt.evaluation.running import KEYS
from metahunt.evaluation.scores import differences, overall_scores, scores_by_hypothesis
from metahunt.evaluation.site_table import unknown_covariates
from metahunt.methods.registry import METHODS
from metahunt.sites.layout import Layout
from metahunt.sites.screening import design_notes, with_benchmarks
from metahunt.study.settings import Study

_ESTIMATE = [*KEYS, "method", "estimate", "lower", "upper"]


class Findings:
    def __init__(
        self, study: Study, layout: Layout, results: pd.DataFrame, estimates: pd.DataFrame
    ) -> None:
        """`results` describes the sites. Benchmarks are added, unless it has them."""
        self.study, self.layout, self.tasks = study, layout, study.active_tasks
        self.results = results if "benchmark" in results else with_benchmarks(results, study)
        ranks = {"hypothesis": list(study.hypotheses), "method": list(METHODS)}
        self._estimates = estimates.sort_values(
            [*KEYS, "method"],
            key=lambda column: (
                column.map(ranks[column.name].index) if column.name in ranks else column
            ),
            ignore_index=True,
        )

    @cached_property
    def held_out(self) -> pd.DataFrame:
        """Each method's estimate for each scored site, beside that site's benchmark."""
        benchmarks = self.results[[*KEYS, "benchmark", "benchmark_se"]].dropna(subset="benchmark")
        return self._estimates[_ESTIMATE].merge(benchmarks, on=KEYS)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The estimates for new targets, and the covariates in which each is extreme."""
        new = self._estimates.loc[self._estimates["site"].isin(self.layout.new), _ESTIMATE]
        own = self.diagnostics[self.diagnostics["method"] == "metahunt"]
        return new.merge(own[[*KEYS, "outside"]], on=KEYS)

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """What each method chose, or could not do, for each target."""
        rows = self._estimates[self._estimates["details"] != "{}"].reset_index(drop=True)
        details = pd.DataFrame([json.loads(text) for text in rows["details"]]).convert_dtypes()
        return pd.concat([rows[[*KEYS, "method"]], details], axis=1)

    @property
    def exclusions(self) -> pd.DataFrame:
        rows = self.results[self.results["excluded"] != ""]
        table = rows[KEYS].assign(reason=rows["excluded"], still_scored=rows["benchmark"].notna())
        return table.reset_index(drop=True)

    @property
    def notes(self) -> list[str]:
        unknown = unknown_covariates(self.layout.profiles, self.study.site_covariates)
        return self.layout.notes + unknown + design_notes(self.results, self.study)

    def of_task(self, task: str) -> pd.DataFrame:
        return self.held_out[self.held_out["task"] == task]

    def by_hypothesis(self, task: str) -> pd.DataFrame:
        return scores_by_hypothesis(self.of_task(task))

    def overall(self, task: str) -> pd.DataFrame:
        return overall_scores(self.by_hypothesis(task))

    def differences(self, task: str) -> pd.DataFrame:
        """Each method against the site mean, and against the default MetaHunt."""
        return pd.concat(
            [differences(self.of_task(task), name) for name in ("site_mean", "metahunt")]
        )
