"""Designs and outcomes reach the same answers from summaries, and single nobody out."""

import numpy as np
import pandas as pd
import pytest
from disclosure.federation import people, protocol, site, summary
from helpers import analysed, invoke, write_study
from trials import NEW, QUICK, cluster_trial

from metahunt.analysis.cases import Cases
from metahunt.analysis.evidence import gather
from metahunt.analysis.findings import Findings
from metahunt.analysis.prediction import leave_one_site_out
from metahunt.analysis.received import read_received, receive

TRIAL = {"treatment": "arm", "outcome": "y"}
LINEAR = {"learners": QUICK["learners"]}


def test_federated_and_pooled_runs_agree(tmp_path):
    rng = np.random.default_rng(0)
    rows = cluster_trial(rng, sites=5, clusters=12)
    death, loss = rng.exponential(60 * (1 + rows["arm"])), rng.uniform(0, 400, len(rows))
    rows = rows.assign(
        w=rng.lognormal(0, 0.7, len(rows)).round(3),
        block=rows["village"] // 6,
        ill=(rows["y"] > 1) * 1,
        before=rng.normal(size=len(rows)),
        days=np.minimum(death, loss).round(),
        died=(death < loss) * 1,
    )
    hypotheses = {
        "change": TRIAL | {"minus": "before"},
        "odds": TRIAL | {"outcome": "ill", "scale": "odds_ratio"},
        "life": TRIAL | {"outcome": "days", "event": "died", "horizon": 90},
    }
    settings = QUICK | NEW | {"weights": "w", "cluster": "village", "strata": "block"}
    settings |= {"covariates": ["x", "old"], "site_covariates": ["old"], "grid": {"private": True}}
    study = write_study(tmp_path, rows, **settings, hypotheses=hypotheses)
    invoke("grid", study, "--out", tmp_path / "protocol.json")
    rows.sample(frac=1, random_state=0).to_csv(tmp_path / "shuffled.csv", index=False)
    files = tmp_path / "protocol.json", tmp_path / "shuffled.csv"
    invoke("site", *files, "--each", "--out", tmp_path / "in")
    asked, summaries = read_received(files[0], sorted((tmp_path / "in").glob("*.json")))
    cases = Cases(asked.study, gather(*receive(asked, summaries)))
    federated = Findings(asked.study, cases.evidence, leave_one_site_out(cases, pd.DataFrame()))
    pooled = analysed(study).predictions.query("method == 'metahunt'").reset_index(drop=True)
    assert len(pooled) == 6
    assert pooled["control_risk"].notna().sum() == 1
    pd.testing.assert_frame_equal(federated.predictions, pooled, rtol=1e-8)


def numbers(answer):
    """Every number of a summary, by its place."""
    flat = pd.json_normalize([answer["profile"], *answer["results"]]).stack().explode()
    return pd.to_numeric(flat, errors="coerce").dropna().astype(float)


@pytest.mark.parametrize("marked", [1, 3])
@pytest.mark.parametrize(
    ("key", "usual", "mark"),
    [
        ("weights", 1.0, 1e6),
        ("weights", 1.0, 1.001),
        ("weights", 1.0, 1e-6),
        ("cluster", np.arange(120), -1),
    ],
)
def test_a_design_column_that_marks_a_few_people_changes_nothing(
    tmp_path, key, usual, mark, marked
):
    rows = people().assign(design=usual)
    protocol(tmp_path, rows, **{key: "design"}, **LINEAR)
    plain = numbers(summary(tmp_path, rows))
    rows.loc[rows.query("arm == 1").index[:marked], "design"] = mark
    pd.testing.assert_series_equal(numbers(summary(tmp_path, rows)), plain)


@pytest.mark.parametrize("key", ["cluster", "strata"])
def test_a_group_of_one_or_two_joins_a_larger_one(tmp_path, key):
    rows = people()
    rows["design"] = rows.groupby("arm").cumcount() // 10  # six groups, each with both arms
    protocol(tmp_path, rows, **{key: "design"}, **LINEAR)
    plain = numbers(summary(tmp_path, rows))
    rows.loc[rows.query("design == 0").groupby("arm").head(1).index, "design"] = 99
    pd.testing.assert_series_equal(numbers(summary(tmp_path, rows)), plain)


def test_a_stratum_gives_no_lone_treated_person_a_weight(tmp_path):
    rows = people().assign(block=0)
    lone = rows.query("arm == 1").index[0]
    rows.loc[[lone, *rows.query("arm == 0").index[:30]], "block"] = 1
    protocol(tmp_path, rows, strata="block", **LINEAR)
    means = rows.groupby("arm")["y"].mean()
    assert summary(tmp_path, rows)["results"][0]["estimate"] == pytest.approx(means[1] - means[0])


@pytest.mark.parametrize(
    ("key", "values", "reason"),
    [
        ("weights", np.where(np.arange(120) < 12, 1e3, 1), "worth fewer than"),
        ("cluster", np.arange(120) % 4, "fewer than 5 clusters"),
    ],
)
def test_a_site_that_rests_on_a_few_is_withheld(tmp_path, key, values, reason):
    rows = people().sort_values("age").assign(design=values)
    protocol(tmp_path, rows, **{key: "design"}, **LINEAR)
    assert site(tmp_path, rows, fails=True).count(reason) == 2


@pytest.mark.parametrize("key", ["weights", "strata"])
def test_two_designs_that_differ_in_one_person_are_not_both_answered(tmp_path, key):
    rows = people()
    rows["one"] = rows["other"] = 1 + rows["smoker"]
    rows.loc[0, "other"] = 3 - rows.loc[0, "one"]
    hypotheses = {name: TRIAL | {key: name} for name in ("one", "other")}
    protocol(tmp_path, rows, hypotheses=hypotheses, **LINEAR)
    withheld = {r["hypothesis"] for r in summary(tmp_path, rows)["results"] if r["excluded"]}
    assert withheld == {"other"}


def test_a_covariate_that_differs_from_the_strata_in_one_person_is_left_out(tmp_path):
    rows, shared = people(), []
    for changed in ([], [0]):
        rows["block"] = rows["smoker"].where(~rows.index.isin(changed), 1 - rows["smoker"])
        settings = {"covariates": ["smoker"], "site_covariates": [], "tasks": ["prediction"]}
        protocol(tmp_path, rows, strata="block", **settings, **LINEAR)
        shared.append(summary(tmp_path, rows)["results"][0]["moments"] is not None)
    assert shared == [True, False]


@pytest.mark.parametrize("keys", [{"cluster": "id"}, {"weights": "income"}, {"scale": "ratio"}])
def test_maximin_refuses_by_name(tmp_path, keys):
    study = write_study(
        tmp_path, people(), covariates=["age"], site_covariates=[], hypotheses={"h": TRIAL | keys}
    )
    printed = invoke("grid", study, "--maximin", "--out", tmp_path / "protocol.json", fails=True)
    assert f"cannot use {next(iter(keys))!r}" in " ".join(printed.split())


def test_check_shows_what_a_design_costs(tmp_path):
    rows = cluster_trial(np.random.default_rng(1), sites=4).drop(columns=["effect", "number"])
    settings = {"covariates": ["x"], "site_covariates": [], "hypotheses": {"h": TRIAL}}
    assert "set cluster: village" in invoke("check", write_study(tmp_path, rows, **settings))
    printed = invoke("check", write_study(tmp_path, rows, **settings, cluster="village"))
    assert "set cluster" not in printed
    assert "effective size" in printed
