"""Everything that a run found, from which its tables, figures and report are made."""

from dataclasses import replace
from functools import cached_property

import pandas as pd

from metahunt.analysis.benchmarks import design_notes, with_benchmarks
from metahunt.analysis.evidence import Evidence
from metahunt.analysis.function_scores import function_table, site_scores
from metahunt.analysis.overall import overall_table
from metahunt.analysis.prediction import Predicted
from metahunt.analysis.ratios import with_log_ratios, with_rare_events
from metahunt.analysis.running import KEYS
from metahunt.analysis.scores import differences, overall_scores, scores_by_hypothesis
from metahunt.analysis.site_effects import with_own_estimates
from metahunt.analysis.site_table import unknown_covariates
from metahunt.core.errors import listing
from metahunt.methods.case import RowMethod
from metahunt.methods.registry import METHODS
from metahunt.sites.described import match_table
from metahunt.sites.sample import link_of
from metahunt.study.settings import Study

_ESTIMATE = [*KEYS, "method", "estimate", "lower", "upper"]
_ON_THE_SCALE = ["benchmark"] + [
    kind + part
    for kind in ("", "study_", "prediction_", "own_", "pilot_", "before_")
    for part in ("estimate", "lower", "upper")
]


class Findings:
    """Nothing is fitted once this is made. A table that has a CSV file is equal to it."""

    def __init__(self, study: Study, evidence: Evidence, predicted: Predicted) -> None:
        self.study, self.layout, self.tasks = study, evidence.layout, study.active_tasks
        self.predicted = replace(predicted, estimates=predicted.estimates.drop(columns="function"))
        # Where a site has no ratio of its own, estimates that need no event in each arm stand in:
        # as its benchmark, and for all the sites when they are pooled, or if events are few.
        finite = replace(evidence, results=with_log_ratios(evidence.results, study))
        own, pooled = (with_benchmarks(part.table(), study) for part in (evidence, finite))
        has_none = own["benchmark"].isna() & pooled["benchmark"].notna()
        is_ordinary = ~has_none.groupby([own["task"], own["hypothesis"]]).transform("any")
        rare = with_rare_events(evidence.results)
        is_ordinary &= ~(own["hypothesis"].isin(rare) & (own["task"] == "causal"))
        pooled = pd.concat([own[is_ordinary], pooled[~is_ordinary]])
        own = own.fillna(pooled[["benchmark", "benchmark_se"]])
        self.sites = self._sorted(own, ["hypothesis", "site", "task"])
        self._estimates = self._sorted(self.predicted.estimates, [*KEYS, "method"])
        self._function_scores = self._sorted(
            site_scores(predicted.estimates, evidence, study),
            ["task", "hypothesis", "method", "site"],
        )
        self.overall = self.shown(
            self._sorted(overall_table(pooled, study.alpha), ["task", "hypothesis"])
        )

    def shown(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A table with task and hypothesis, with its log ratios turned into ratios."""
        frame, columns = frame.copy(), frame.columns.intersection(_ON_THE_SCALE)
        for name in self._ratios if len(frame) else []:
            rows = (frame["hypothesis"] == name) & (frame["task"] == "causal")
            frame.loc[rows, columns] = self.study.estimand(name, "causal").shown(
                frame.loc[rows, columns]
            )
        return frame

    def is_yes_no(self, hypothesis: str) -> bool:
        """Unless some site says otherwise."""
        return not (self.sites.loc[self.sites["hypothesis"] == hypothesis, "yes_no"] == 0).any()

    @property
    def _ratios(self) -> list[str]:
        names = self.study.hypotheses_of("causal")
        return [name for name in names if self.study.estimand(name, "causal").is_ratio]

    def _sorted(self, frame: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """In the study's order, whichever batch a row came from."""
        ranks = {"hypothesis": list(self.study.hypotheses), "method": list(METHODS)}
        return frame.sort_values(
            keys,
            key=lambda column: (
                column.map(ranks[column.name].index) if column.name in ranks else column
            ),
            kind="stable",
            ignore_index=True,
        )

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Each method's estimate for each scored site, beside that site's benchmark."""
        return self.shown(self._scored)

    @cached_property
    def _scored(self) -> pd.DataFrame:
        benchmarks = self.sites[[*KEYS, "benchmark", "benchmark_se"]].dropna(subset="benchmark")
        return _complete(self._estimates[_ESTIMATE].merge(benchmarks, on=KEYS), KEYS[:2])

    @cached_property
    def predicted_functions(self) -> pd.DataFrame:
        """The default's function at each new target's grid points, with their covariates."""
        if not len(functions := self.predicted.functions):
            return functions
        points = self.layout.grid.points.rename(
            columns=lambda name: f"{name} (covariate)" if name in functions else name
        )
        functions = self.shown(self._sorted(functions, [*KEYS, "point"]))
        return functions.join(points.set_axis(points.index + 1), on="point")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The estimates for new targets, and the covariates in which each is extreme."""
        new = self._estimates[self._estimates["site"].isin(self.layout.new)]
        own = self.diagnostics[self.diagnostics["method"] == "metahunt"]
        new = new.merge(own[[*KEYS, "outside"]], on=KEYS)
        new = new[[*_ESTIMATE, "outside", "study_lower", "study_upper"]]
        if "control_risk" in own:
            control = new.merge(own[[*KEYS, "control_risk"]], "left", KEYS)["control_risk"]
            new = self._with_risks(new, control.astype(float))
        if len(chances := self.predicted.table("chances")):
            new = new.merge(chances, "left", [*KEYS, "method"])
        return self.shown(new)

    def _with_risks(self, new: pd.DataFrame, control: pd.Series) -> pd.DataFrame:
        """The default's risk without treatment, and what each method's ratio makes of it."""
        treated = control.copy()
        for name in self._ratios:
            link, rows = link_of(self.study.estimand(name, "causal")), new["hypothesis"] == name
            assert link is not None
            risks = link.treated_risk(control[rows].to_numpy(), new["estimate"][rows].to_numpy())
            treated[rows] = risks.clip(max=1) if self.is_yes_no(name) else risks
        return new.assign(treated_risk=treated, control_risk=control)

    @cached_property
    def site_effects(self) -> pd.DataFrame:
        """Each source's own estimate, and its true average given all sites."""
        given = self.predicted.table("site_effects")
        table = with_own_estimates(given, self.sites, self.study)
        return self.shown(self._sorted(table, KEYS))

    @cached_property
    def subgroups(self) -> pd.DataFrame:
        """Each target's average by level or quantile group of each covariate."""
        return self._table("subgroups")

    @cached_property
    def variation(self) -> pd.DataFrame:
        """Whether each target's function varies by more than noise: at all, and by covariate."""
        return self._table("variation")

    @cached_property
    def typical(self) -> pd.DataFrame:
        """In a study without targets: the average at a new site that is drawn like the sources."""
        return self._table("typical")

    @cached_property
    def pilot_updates(self) -> pd.DataFrame:
        """Each target's average before and after its pilot."""
        return self._table("pilot_updates")

    @cached_property
    def pilot_sizes(self) -> pd.DataFrame:
        """How much a pilot of each size would narrow each target's interval."""
        return self._table("pilot_sizes")

    @cached_property
    def next_sites(self) -> pd.DataFrame:
        """The candidate sites, by the uncertainty that each would remove at the targets."""
        return self._table("next_sites")

    def _table(self, name: str) -> pd.DataFrame:
        table = self.predicted.table(name)
        keys = [key for key in KEYS if key in table]
        return self.shown(self._sorted(table, keys)) if len(table) else table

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
    def matching(self) -> pd.DataFrame:
        """How well the reweighted profiles have each described target's means and shares."""
        return match_table(self.layout.matches, self.layout.labels)

    @property
    def exclusions(self) -> pd.DataFrame:
        rows = self.sites[self.sites["excluded"] != ""]
        table = rows[KEYS].assign(reason=rows["excluded"], still_scored=rows["benchmark"].notna())
        return table.reset_index(drop=True)

    @property
    def notes(self) -> list[str]:
        unknown = unknown_covariates(self.layout.profiles, self.study.site_covariates)
        return (
            self.layout.notes
            + self.predicted.notes
            + unknown
            + design_notes(self.sites, self.study)
            + self._absent_row_methods()
        )

    def _absent_row_methods(self) -> list[str]:
        """A note for each that the study names, but that predicts nothing for some new target."""
        notes = []
        for name in self.study.methods or []:
            method = METHODS[name]
            if not (issubclass(method, RowMethod) and set(method.tasks) & set(self.tasks)):
                continue
            predicted = set(self._estimates.loc[self._estimates["method"] == name, "site"])
            if absent := [site for site in self.layout.new if site not in predicted]:
                notes.append(
                    f"{method.label} gives no prediction for {listing(absent)}, since it needs "
                    "the participants' rows of the target and of every source."
                )
        return notes

    def of_task(self, task: str) -> pd.DataFrame:
        """The `estimates` of methods that apply to all hypotheses, with ratios as logarithms."""
        return _complete(self._scored[self._scored["task"] == task], ["task"])

    def by_hypothesis(self, task: str) -> pd.DataFrame:
        own = self._scored[self._scored["task"] == task]
        return scores_by_hypothesis(own, self.study.alpha)

    def scores(self, task: str) -> pd.DataFrame:
        by_hypothesis = self.by_hypothesis(task)
        comparable = by_hypothesis["method"].isin(self.of_task(task)["method"])
        return overall_scores(by_hypothesis[comparable])

    def differences(self, task: str) -> pd.DataFrame:
        """Each method against the site mean, and against the default MetaHunt."""
        return pd.concat(
            [differences(self.of_task(task), name) for name in ("site_mean", "metahunt")]
        )


def _complete(estimates: pd.DataFrame, within: list[str]) -> pd.DataFrame:
    """Without methods that predicted only some cases, since their scores could not be compared."""
    counts = estimates.groupby([*within, "method"])["site"].transform("size")
    most = counts.groupby([estimates[key] for key in within]).transform("max")
    return estimates[counts == most].reset_index(drop=True)
