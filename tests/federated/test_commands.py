import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import analysed, invoke, read_output, small_data, write_study
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

TARGET = "simulated_09"
SETTINGS = {"targets": {"sites": [TARGET]}, "grid": {"private": True}, "covariate_shift": True}
KEYS, BOUNDS = ["task", "hypothesis", "site", "method"], ["estimate", "lower", "upper"]


def federate(folder, *grid_options, **settings):
    study = write_study(folder, **SETTINGS | settings)
    invoke("grid", study, "--out", folder / "protocol.json", *grid_options)
    for name, rows in small_data().groupby("site"):
        rows.sample(frac=1, random_state=0).to_csv(folder / f"{name}.csv", index=False)
        invoke(
            "site",
            folder / "protocol.json",
            folder / f"{name}.csv",
            "--out",
            folder / "in" / f"{name}.json",
        )
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = federate(tmp_path_factory.mktemp("federated"))
    invoke("predict", folder / "protocol.json", folder / "in", "--out", folder / "out")
    return folder


def test_federated_and_pooled_runs_agree(folder):
    federated = read_output(folder / "out" / "predictions.csv")
    pooled = analysed(folder / "study.yaml")
    held_out = read_output(folder / "out" / "estimates.csv").set_index(KEYS)
    assert held_out.index.get_level_values("site").nunique() == 8
    assert_allclose(held_out, pooled.estimates.set_index(KEYS).loc[held_out.index], rtol=1e-9)
    scores = read_output(folder / "out" / "tables" / "functions.csv")
    assert set(scores["scored_on"]) == {"moments"} and scores["r2"].abs().max() > 0
    assert_frame_equal(scores, scores[["task", "method"]].merge(pooled.function_scores), atol=1e-7)
    both = federated.merge(pooled.predictions, on=KEYS, suffixes=("", "_pooled"))
    assert len(both) == len(federated) == 9
    assert_allclose(both[BOUNDS], both[[f"{name}_pooled" for name in BOUNDS]], rtol=1e-9)
    functions = read_output(folder / "out" / "predicted_functions.csv").query("task == 'causal'")
    assert functions["weight"] @ functions["estimate"] == pytest.approx(federated["estimate"][0])
    assert f"summary of '{TARGET}' is not used" in " ".join(
        (folder / "out" / "summary.txt").read_text().split()
    )


def test_they_agree_when_one_site_withholds_everything(tmp_path):
    rows = small_data()
    rows.loc[(rows["site"] == "simulated_02") & (rows.index % 8 > 0), "outcome1"] = None
    study, protocol = write_study(tmp_path, rows, **SETTINGS), tmp_path / "protocol.json"
    invoke("grid", study, "--out", protocol)
    invoke("site", protocol, tmp_path / "data.csv", "--each", "--out", tmp_path / "in")
    printed = invoke("predict", protocol, tmp_path / "in", "--out", tmp_path / "out")
    assert "Excluded as a source from some analyses: 'simulated_02'" in printed
    federated = read_output(tmp_path / "out" / "predictions.csv").set_index(KEYS)[BOUNDS]
    pooled = analysed(study).predictions.set_index(KEYS).loc[federated.index, BOUNDS]
    assert_allclose(federated, pooled, rtol=1e-9)


def test_a_site_in_other_software_can_take_part(folder, tmp_path):
    shutil.copytree(folder / "in", tmp_path / "in")
    summary = json.loads((path := tmp_path / "in" / "simulated_01.json").read_text())
    path.unlink()
    profile = summary["profile"]
    shares = {f"gender={level}": share for level, share in profile["shares"]["gender"].items()}
    row = {
        "site": "simulated_01",
        "n": profile["size"],
        "setting": next(iter(profile["shares"]["setting"])),
    }
    pd.DataFrame([row | profile["means"] | shares]).to_csv(tmp_path / "sites.csv", index=False)
    values = pd.concat(
        pd.DataFrame(
            {key: r[key] for key in ("site", "task", "n")} | {"value": r["values"]}
        ).rename(lambda i: i + 1)
        for r in summary["results"]
    )
    values.to_csv(tmp_path / "values.csv", index_label="point")
    command = ["predict", folder / "protocol.json", tmp_path / "in", "--out", tmp_path / "out"]
    command += ["--values", tmp_path / "values.csv", "--sites", tmp_path / "sites.csv"]
    invoke(*command)
    mixed, plain = (
        read_output(f / "out" / "predictions.csv").query("method == 'metahunt'")
        for f in (tmp_path, folder)
    )
    # Its table has neither estimates nor moments, so the answer moves a little.
    assert_allclose(
        mixed[BOUNDS], plain[BOUNDS], atol=0.2 * (plain["upper"] - plain["lower"]).min()
    )
    clean = read_output(tmp_path / "out" / "predictions.csv")
    for table in (tmp_path / "values.csv", tmp_path / "sites.csv"):
        table.write_text(table.read_text().upper().replace("GENDER=", "Gender = "))
    invoke(*command)
    assert_frame_equal(read_output(tmp_path / "out" / "predictions.csv"), clean)
    values[1:].to_csv(tmp_path / "values.csv", index_label="point")
    assert "another grid" in invoke(*command, fails=True)


def test_bad_summaries_are_refused_by_name(folder, tmp_path):
    good, bad = folder / "in" / "simulated_01.json", tmp_path / "bad.json"

    def refusal():
        return invoke(
            "predict",
            folder / "protocol.json",
            folder / "in",
            bad,
            "--out",
            tmp_path / "out",
            fails=True,
        )

    for text, message in [
        (good.read_text(), "bad.json (site 'simulated_01') is a duplicate"),
        (good.read_text()[:-80], "bad.json is damaged"),
        (good.read_text().replace('"n": ', '"n": 1'), "bad.json is damaged or was edited"),
        (good.read_text().replace('"version": 2', '"version": 3'), "Upgrade metahunt"),
    ]:
        bad.write_text(text)
        assert message in refusal()
    invoke("grid", write_study(tmp_path, **SETTINGS, seed=2), "--out", tmp_path / "other.json")
    invoke("site", tmp_path / "other.json", folder / "simulated_01.csv", "--out", bad)
    assert "another grid or protocol" in refusal()
    assert not (tmp_path / "out").exists()


def test_a_site_protects_its_participants(folder, tmp_path):
    def site(protocol, rows, **options):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        return invoke(
            "site", protocol, tmp_path / "rows.csv", "--out", tmp_path / "summary.json", **options
        )

    rows, protocol = pd.read_csv(folder / "simulated_01.csv").dropna(), folder / "protocol.json"
    assert "fewer than 20 participants" in site(protocol, rows[:15], fails=True)
    printed = site(protocol, rows.assign(treated1=[1] * 2 + [0] * (len(rows) - 2)))
    assert "(2 treated" in printed and "only that it is withheld" in printed
    withheld = json.loads((tmp_path / "summary.json").read_text())["results"][0]
    assert [value for value in withheld.values() if value] == [
        "simulated_01",
        "first",
        "causal",
        "an arm of fewer than 5",
    ]
    weak = {
        "limits": {"min_leaf_size": 1},
        "learners": {"prediction": "sklearn.neighbors.KNeighborsRegressor"},
    }
    invoke("grid", write_study(tmp_path, **SETTINGS, **weak), "--out", tmp_path / "weak.json")
    refusal = site(tmp_path / "weak.json", rows, fails=True)
    assert "min_leaf_size is 1" in refusal and "KNeighborsRegressor" in refusal


def test_inputs_are_never_overwritten(folder):
    data = folder / "simulated_01.csv"
    assert "is an input" in invoke(
        "site", folder / "protocol.json", data, "--out", data, fails=True
    )
    assert "exists" in invoke("grid", folder / "study.yaml", "--out", data, fails=True)


def test_maximin_from_summaries_equals_maximin_from_rows(tmp_path):
    federate(tmp_path, "--maximin")
    invoke("maximin", tmp_path / "study.yaml", "--out", tmp_path / "pooled")
    target = ["--target-data", tmp_path / f"{TARGET}.csv"]
    invoke(
        "predict", tmp_path / "protocol.json", tmp_path / "in", *target, "--out", tmp_path / "out"
    )
    pooled, federated = (
        pd.read_csv(tmp_path / name / "tables" / "maximin.csv") for name in ("pooled", "out")
    )
    assert pooled["term"].tolist()[:2] == ["treated1", "age"]
    assert_frame_equal(pooled, federated)
    invoke("predict", tmp_path / "protocol.json", tmp_path / "in", "--out", tmp_path / "out")
    assert TARGET not in (tmp_path / "out" / "tables" / "maximin_weights.csv").read_text()


def test_version_1_files_open(tmp_path):
    stored = Path(__file__).parents[1] / "stored"
    invoke("predict", stored / "protocol-1.json", stored / "summaries-1", "--out", tmp_path / "out")
    released, now = (
        read_output(path).set_index("method")["estimate"]
        for path in (stored / "predictions-1.csv", tmp_path / "out" / "predictions.csv")
    )
    unchanged = released.index.drop("metahunt")
    assert_allclose(now[unchanged], released[unchanged], rtol=1e-6)
    # The default now weighs the four sites by their standard errors, which are near 0.25.
    assert abs(now["metahunt"] - released["metahunt"]) < 0.2
