"""Published sites beside sites that sent rows or summaries."""

import pandas as pd
import pytest
from helpers import SMALL, analysed, invoke, read_output, small_data, write_study
from pandas.testing import assert_frame_equal

from metahunt.exchange.protocol import read_protocol

ROWS = small_data(sites=7)
SENT = sorted(ROWS["site"].unique())[:4]
FIRST = SMALL["hypotheses"]["first"]
OSLO = {"age": 23.0, "setting": "Lab"}
CHANGES = {"tasks": ["causal"], "randomised": True, "targets": {"described": {"Oslo": OSLO}}}


def reported(rows):
    """What each site's paper would give."""
    arms = rows.groupby(["site", "treated1"])["outcome1"].agg(["mean", "sem"]).unstack()
    own = {
        "estimate": arms["mean", 1] - arms["mean", 0],
        "se": (arms["sem"] ** 2).sum(axis=1) ** 0.5,
    }
    traits = rows.groupby("site").agg({"age": "mean", "setting": "first"})
    return traits.assign(**own).reset_index()


def mixed_study(folder, table, **changes):
    hypotheses = {"first": FIRST | {"published": {"path": "older.csv"}}}
    study = write_study(
        folder, ROWS[ROWS["site"].isin(SENT)], hypotheses=hypotheses, **CHANGES | changes
    )
    table.to_csv(folder / "older.csv", index=False)
    return study


def test_published_sites_count_as_their_rows_would(tmp_path):
    table = reported(ROWS)
    table.loc[0, "estimate"] = 99  # this site sent rows too
    study = mixed_study(tmp_path / "mixed", table)
    mixed, whole = (
        analysed(study),
        analysed(write_study(tmp_path / "whole", ROWS, methods=[], **CHANGES)),
    )
    assert_frame_equal(mixed.overall, whole.overall, rtol=1e-5, atol=1e-8)
    assert set(mixed.estimates["site"]) == set(ROWS["site"])
    assert set(mixed.estimates["method"]) == {"metahunt", "diff_means", "site_mean"}
    own, full = (r.predictions.set_index("method").loc["metahunt"] for r in (mixed, whole))
    assert own["estimate"] == pytest.approx(
        full["estimate"], abs=(full["upper"] - full["lower"]) / 4
    )
    assert any("own data say more" in note for note in mixed.notes)
    assert "7 source sites and 1 new targets" in invoke("check", study)


def test_a_method_is_scored_on_every_site_or_on_none(tmp_path):
    """With the one published site held out, all sources have functions."""
    results = analysed(mixed_study(tmp_path, reported(ROWS)[-1:]))
    assert results.estimates.groupby("method").size().to_dict() == dict.fromkeys(
        ["diff_means", "metahunt", "site_mean"], 5
    )


def test_a_federated_run_takes_a_description_and_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = reported(ROWS)[4:]
    own = pd.DataFrame([{"site": "Oslo", "estimate": 99, "se": 0.01}])
    study = mixed_study(tmp_path, pd.concat([table, own]), methods=[], grid={"private": True})
    invoke("grid", study)
    text = (tmp_path / "protocol.json").read_text()
    assert "older.csv" not in text
    points = read_protocol(tmp_path / "protocol.json").grid.points
    assert not len(
        points.merge(ROWS.groupby(list(points)).size().loc[lambda n: n < 5].reset_index())
    )
    invoke("site", "protocol.json", "data.csv", "--each", "--out", "sent")
    invoke("predict", "protocol.json", "sent", "--published", "older.csv", "--out", "out")
    pooled = analysed(study)
    for name in ("overall", "predictions", "matching"):
        found, expected = read_output(f"out/{name}.csv"), getattr(pooled, name)
        columns = found.select_dtypes("float").dropna(axis=1).columns
        assert_frame_equal(found[columns], expected[columns], rtol=1e-4, atol=1e-6)
    assert pooled.overall["sites"].tolist() == [7]


def test_a_protocol_needs_reference_rows_only_for_participants_covariates(tmp_path):
    out = tmp_path / "protocol.json"
    study = write_study(tmp_path, data={}, **CHANGES)
    assert "targets.reference" in invoke("grid", study, "--out", out, fails=True)
    invoke("grid", write_study(tmp_path, data={}, covariates=[], **CHANGES), "--out", out)
    assert read_protocol(out).categorical == ["setting"]


def test_a_table_for_several_hypotheses_must_say_whose_rows_are_whose(tmp_path):
    table, published = reported(ROWS)[4:], {"published": {"path": "older.csv"}}
    second = {"treatment": "treated2", "outcome": "outcome2"}
    hypotheses = {"first": FIRST | published, "second": second | published}
    study = write_study(tmp_path, ROWS[ROWS["site"].isin(SENT)], hypotheses=hypotheses, **CHANGES)
    table.to_csv(tmp_path / "older.csv", index=False)
    assert "needs a column 'hypothesis'" in invoke("check", study, fails=True)
    both = pd.concat([table.assign(hypothesis="First"), table[:1].assign(hypothesis="second")])
    both.to_csv(tmp_path / "older.csv", index=False)
    assert analysed(study).overall["sites"].tolist() == [7, 5]
