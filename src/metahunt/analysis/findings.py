"""Everything that a run found, from which its tables, figures and report are made."""

from dataclasses import replace
from functools import cached_property

import pandas as pd

from metahunt.analysis.benchmarks import design_notes, with_benchmarks
from metahunt.analysis.evidence import Evidence
from metahunt.analysis.function_scores import function_table, site_scores
from metahunt.analysis.overall import overall_table
from metahunt.analysis.prediction import Predicted
from metahunt.analysis.running import KEYS
from metahunt.analysis.scores import differences, overall_scores, scores_by_hypothesis
from metahunt.analysis.site_table import unknown_covariates
from metahunt.methods.registry import METHODS
from metahunt.study.settings import Study

_ESTIMATE = [*KEYS, "method", "estimate", "lower", "upper"]


class Findings:
    """Nothing is fitted once this is made. A table that has a CSV file is equal to it."""

    def __init__(self, study: Study, evidence: Evidence, predicted: Predicted) -> None:
        self.study, self.layout, self.tasks = study, evidence.layout, study.active_tasks
        self.predicted = replace(predicted, estimates=predicted.estimates.drop(columns="function"))
        self.sites = self._sorted(
            with_benchmarks(evidence.table(), study), ["hypothesis", "site", "task"]
        )
        self._estimates = self._sorted(self.predicted.estimates, [*KEYS, "method"])
        self._function_scores = self._sorted(
            site_scores(predicted.estimates, evidence, study),
            ["task", "hypothesis", "method", "site"],
        )
        self.overall = self._sorted(overall_table(self.sites, study.alpha), ["task", "hypothesis"])

    def _sorted(self, frame: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """In the study's order, whichever batch a row came from."""
        ranks = {"hypothesis": list(self.study.hypotheses), "method": list(METHODS)}
        return frame.sort_values(
            keys,
            key=lambda column: (
                column.map(ranks[column.name].index) if column.name in ranks else column
            ),
            ignore_index=True,
        )

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Each method's estimate for each scored site, beside that site's benchmark."""
        benchmarks = self.sites[[*KEYS, "benchmark", "benchmark_se"]].dropna(subset="benchmark")
        return self._estimates[_ESTIMATE].merge(benchmarks, on=KEYS)

    @cached_property
    def predicted_functions(self) -> pd.DataFrame:
        """The default's function at each new target's grid points, with their covariates."""
        if not len(functions := self.predicted.functions):
            return functions
        points = self.layout.grid.points.rename(
            columns=lambda name: f"{name} (covariate)" if name in functions else name
        )
        functions = self._sorted(functions, [*KEYS, "point"])
        return functions.join(points.set_axis(points.index + 1), on="point")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The estimates for new targets, and the covariates in which each is extreme."""
        new = self._estimates[self._estimates["site"].isin(self.layout.new)]
        own = self.diagnostics[self.diagnostics["method"] == "metahunt"]
        new = new.merge(own[[*KEYS, "outside"]], on=KEYS)
        return new[[*_ESTIMATE, "outside", "study_lower", "study_upper"]]

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """What each method chose, or could not do, for each target."""
        rows = self._estimates[self._estimates["details"].map(bool)].reset_index(drop=True)
        details = pd.DataFrame(list(rows["details"])).convert_dtypes()
        return pd.concat([rows[[*KEYS, "method"]], details], axis=1)

    @cached_property
    def function_scores(self) -> pd.DataFrame:
        """Each method's within-site R² on the held-out sites' people, in percent."""
        return function_table(self._function_scores, ["task"])

    @cached_property
    def function_scores_by_hypothesis(self) -> pd.DataFrame:
        return function_table(self._function_scores, ["task", "hypothesis"])

    @property
    def exclusions(self) -> pd.DataFrame:
        rows = self.sites[self.sites["excluded"] != ""]
        table = rows[KEYS].assign(reason=rows["excluded"], still_scored=rows["benchmark"].notna())
        return table.reset_index(drop=True)

    @property
    def notes(self) -> list[str]:
        unknown = unknown_covariates(self.layout.profiles, self.study.site_covariates)
        return self.layout.notes + unknown + design_notes(self.sites, self.study)

    def of_task(self, task: str) -> pd.DataFrame:
        return self.estimates[self.estimates["task"] == task]

    def by_hypothesis(self, task: str) -> pd.DataFrame:
        return scores_by_hypothesis(self.of_task(task), self.study.alpha)

    def scores(self, task: str) -> pd.DataFrame:
        return overall_scores(self.by_hypothesis(task))

    def differences(self, task: str) -> pd.DataFrame:
        """Each method against the site mean, and against the default MetaHunt."""
        return pd.concat(
            [differences(self.of_task(task), name) for name in ("site_mean", "metahunt")]
        )
