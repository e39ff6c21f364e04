"""How well held-out sites were predicted: by the default, and by each method."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtr, stdtrit

from metahunt.analysis.scores import METRICS, differences, overall_scores
from metahunt.reporting.page import Table
from metahunt.reporting.study.contents import Contents, capped, rows_of
from metahunt.reporting.study.function_fit import functions_caption
from metahunt.reporting.study.names import HEADINGS, LABELS, QUANTITIES, readable
from metahunt.reporting.study.wording import decimals_for, rounded

HOW_IT_IS_CHECKED = (
    "Each site is held out in turn and predicted from the others, without its outcomes. The "
    "prediction is then compared with the site's own estimate. That estimate is noisy too, so "
    "these intervals are longer than those for a site's true value."
)
HOW_TO_READ = (
    "A held-out site's own estimate is the benchmark. Std. MSE is the mean squared error over the "
    "benchmark's variance across sites: about 1 for a plain average, and never 0, because the "
    "benchmark is noisy too. Coverage is the share of finite intervals that contain the "
    "benchmark. Relative length compares with the longest of the published methods' intervals; "
    "Length / SD, with the benchmark's standard deviation. The interval score is Length / SD plus "
    "a penalty for each miss, so the lowest is best. Each is averaged over hypotheses."
)
_UNLIKELY = 0.025  # a tail probability below which a result is more than noise


class HeldOut:
    """One task's scores. A difference counts only if a t-test over sites at 5% finds it."""

    def __init__(self, contents: Contents, task: str) -> None:
        self.contents, self.findings, self.task = contents, contents.findings, task
        self.estimates = self.findings.of_task(task)
        own = {contents.wording(task, name).quantity for name in contents.study.hypotheses_of(task)}
        self.quantity = own.pop() if len(own) == 1 else QUANTITIES[task]
        self._sites = self.estimates["site"].nunique()
        self._beyond_noise = stdtrit(self._sites - 1, 1 - _UNLIKELY)  # in standard errors

    @cached_property
    def _by_hypothesis(self) -> pd.DataFrame:
        return self.findings.by_hypothesis(self.task)

    @cached_property
    def _scores(self) -> pd.DataFrame:
        return overall_scores(self._by_hypothesis)

    @cached_property
    def _errors(self) -> pd.Series:
        return self._scores.set_index("method")["std_mse"].dropna()

    @cached_property
    def _gaps(self) -> pd.DataFrame:
        return differences(self.estimates, "site_mean").set_index("method")

    @cached_property
    def _finite(self) -> pd.DataFrame:
        own = rows_of(self.estimates, method="metahunt")
        return own[np.isfinite(own["upper"] - own["lower"])]

    def summary(self) -> str:
        """The default's calibration, and its error beside a plain mean's."""
        opening = f"Each site's {self.quantity} was also predicted from the other sites alone."
        if (count := self._sites) < len(self.contents.layout.sources):
            opening = (
                f"The {self.quantity} at each of {count} sites was also predicted from the others."
            )
        return " ".join(filter(None, [opening, self._calibration(), self._accuracy()]))

    def _calibration(self) -> str:
        own, level = self._finite, self.contents.level
        if own.empty:
            return "No interval was finite."
        inside = int(own["benchmark"].between(own["lower"], own["upper"]).sum())
        text = (
            f"The {level} intervals contained the site's own estimate in {inside:,} of "
            f"{len(own):,} cases ({inside / len(own):.0%})."
        )
        if bdtr(inside, len(own), 1 - self.findings.study.alpha) < _UNLIKELY:
            return f"{text} That is too few, so take the intervals to be too short."
        return text

    def _accuracy(self) -> str:
        if not self._errors.get("site_mean") or "metahunt" not in self._errors:
            return ""
        gap, error = self._gaps.loc["metahunt", ["difference", "standard_error"]]
        if (change := abs(gap) / self._errors["site_mean"]) < 0.005:
            return "The squared error was about that of a plain mean of the sites."
        return (
            f"The squared error was {change:.0%} "
            f"{'below' if gap < 0 else 'above'} that of a plain mean of the sites, which is "
            f"{'more than' if abs(gap) > self._beyond_noise * error else 'within'} noise."
        )

    def calibration_row(self) -> dict[str, object]:
        own, alpha = self._finite, self.findings.study.alpha
        below, above = (
            (own["benchmark"] < own["lower"]).sum(),
            (own["benchmark"] > own["upper"]).sum(),
        )
        return {
            "Predicted": self.quantity,
            "Intervals": len(own),
            "Inside": len(own) - below - above,
            "Below": below,
            "Above": above,
            "Expected on each side": f"{len(own) * alpha / 2:.1f}",
        }

    def function_fit(self) -> str:
        own = rows_of(self.findings.function_scores, task=self.task, method="metahunt")
        if own.empty or own[["r2", "standard_error"]].isna().any(axis=None):
            return ""
        r2, error = own.iloc[0][["r2", "standard_error"]]
        what, caveat = "outcomes", ""
        if self.task == "causal":
            what = "individual effect scores"
            caveat = " Such scores are noisy, so even the true function may explain little."
        decimals = max(decimals_for(error) - 1, 1)
        verdict = "more than" if r2 > self._beyond_noise * error else "no clear gain over"
        return (
            f"Within held-out sites, the predicted function explained {rounded(r2, decimals)}% of "
            f"the variance in people's {what} (standard error {rounded(error, decimals)}), "
            f"which is {verdict} predicting the same for everyone.{caveat}"
        )

    def ranking(self) -> str:
        """A method wins only if it leads every other."""
        opening = f"For a new site's {self.quantity},"
        if self._errors.empty:
            return f"{opening} the methods cannot be ranked, since it is the same at every site."
        best = str(self._errors.idxmin())
        gaps = (
            self._gaps.reset_index() if best == "site_mean" else differences(self.estimates, best)
        )
        tied = gaps.loc[
            ~(gaps["difference"] > self._beyond_noise * gaps["standard_error"]), "method"
        ]
        error = f"{self._errors[best]:.3f}"
        if tied.empty:
            return f"{opening} {LABELS[best]} predicts best, with a standardised error of {error}."
        return (
            f"{opening} no method is clearly best. {LABELS[best]} has the lowest standardised "
            f"error, {error}, but is within noise of {', '.join(tied.map(LABELS))}."
        )

    def comparison(self, *, headline: bool) -> list[Table]:
        gaps = self._gaps
        text = gaps["difference"].map("{:+.3f}".format) + gaps["standard_error"].map(
            " ({:.3f})".format
        )
        table = self._scores.assign(**{"Less site mean (SE)": self._scores["method"].map(text)})
        caption = f"{self.task.capitalize()} task: a new site's {self.quantity}."
        return [Table(readable(table), caption, headline), *self._beside_published()]

    def _beside_published(self) -> list[Table]:
        published = self.findings.study.report.published.get(self.task, {})
        if (ours := self._scores[self._scores["method"].isin(list(published))]).empty:
            return []
        beside = ours[["method"]].copy()
        for position, metric in enumerate(METRICS[:3]):
            beside[f"{HEADINGS[metric]}, here"] = ours[metric]
            beside[f"{HEADINGS[metric]}, published"] = [
                float(published[method][position]) for method in ours["method"]
            ]
        caption = f"{self.task.capitalize()} task, beside the published table."
        return [Table(readable(beside), caption)]

    def by_hypothesis(self) -> Table:
        file = f"tables/{self.task}_by_hypothesis.csv"
        return capped(readable(self._by_hypothesis), f"The {self.quantity}.", file)


def calibration_table(contents: Contents, checks: list[HeldOut]) -> Table:
    caption = f"Where held-out sites' own estimates fell, against the {contents.level} intervals."
    return Table(pd.DataFrame([own.calibration_row() for own in checks]), caption)


def matching_table(contents: Contents) -> list[Table]:
    if (matching := contents.findings.matching.dropna(subset="matched")).empty:
        return []
    table = matching[["site", "covariate", "level", "described", "matched"]]
    levels = zip(table["covariate"], table["level"], strict=True)
    table = table.assign(
        level=[contents.layout.labels.get(name, {}).get(level, level) for name, level in levels],
        effective_size=matching["effective_size"].round().astype("Int64"),
    )
    caption = (
        "How closely the reweighted reference people match each described target. The effective "
        "size is how many equally weighted people they are worth."
    )
    return [capped(readable(table), caption, "matching.csv")]


def function_scores(contents: Contents) -> list[str | Table]:
    table = contents.findings.function_scores
    if not contents.study.covariates or table.empty:
        return []
    if table["r2"].isna().all():
        return [functions_caption(table)]
    shown = table.assign(task=table["task"].map(QUANTITIES)).dropna(subset="r2")
    shown = shown.drop(columns="scored_on")
    names = {"task": "Predicted", "r2": "R² (%)", "standard_error": "SE"}
    names |= {"less_metahunt": "Less MetaHunt", "less_metahunt_se": "Its SE"}
    return [Table(readable(shown.rename(columns=names)), functions_caption(table))]
