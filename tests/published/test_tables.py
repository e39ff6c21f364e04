"""A table of published results is a study, alone or beside sites that sent rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import SHARED, invoke, needs_shared, read_output
from pandas.testing import assert_frame_equal

from metahunt import analyse
from metahunt.core.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::metahunt.core.errors.MetaHuntWarning")
HERE = Path(__file__).parent
TRIALS = pd.read_csv(HERE / "trials.csv")
METAFOR = pd.read_csv(HERE / "metafor.csv", index_col="case")
PLAIN = {"estimate": "yi", "se": "sei"}
SIZES = {"treated_n": "n1", "control_n": "n0"}
COUNTS = {"treated_events": "events1", "control_events": "events0"}
MEANS = {"treated_mean": "mean1", "treated_sd": "sd1", "control_mean": "mean0", "control_sd": "sd0"}
LIMITS = {"estimate": "yi", "lower": "low", "upper": "high"}
RATIOS = {"estimate": "rr", "lower": "rr_low", "upper": "rr_high"}
WIDE = TRIALS.eval(
    """vi = sei ** 2
    low = yi - 1.959964 * sei
    high = yi + 1.959964 * sei
    low90 = yi - 1.644854 * sei
    high90 = yi + 1.644854 * sei
    rr = exp(yi)
    rr_low = exp(low)
    rr_high = exp(high)
    others1 = n1 - events1
    others0 = n0 - events0"""
)


def studied(table=WIDE, keys=PLAIN, **changes):
    study = {
        "site": "trial",
        "site_covariates": ["latitude"],
        "hypotheses": {"h": keys},
        "targets": {"described": {"new": {"latitude": 40}}},
        "validation_sites": 3,
    }
    return analyse(table, **study | changes)


def assert_is_metafors(results, case):
    expected = METAFOR.loc[case].copy()
    if case.endswith("ratio"):
        shown = expected.filter(regex="estimate|lower|upper")
        expected[shown.index] = np.exp(shown)
    assert results.overall.loc[0, expected.index].tolist() == pytest.approx([*expected], rel=1e-4)


def default(results):
    return results.predictions.set_index("method").loc["metahunt"]


@pytest.mark.parametrize(
    ("case", "keys"),
    [
        ("estimates", PLAIN),
        ("estimates", {"estimate": "yi", "variance": "vi"}),
        ("estimates", LIMITS),
        ("estimates", {"estimate": "yi", "lower": "low90", "upper": "high90", "confidence": 0.9}),
        ("difference", COUNTS | SIZES),
        ("difference", COUNTS | {"treated_non_events": "others1", "control_non_events": "others0"}),
        ("means", MEANS | SIZES),
        ("ratio", COUNTS | SIZES | {"scale": "ratio"}),
        ("odds_ratio", COUNTS | SIZES | {"scale": "odds_ratio"}),
        ("ratio", RATIOS | {"scale": "ratio"}),
        ("ratio", PLAIN | {"scale": "ratio"}),
        ("ratio", {"estimate": "rr", "se": "sei", "scale": "ratio", "log": False}),
    ],
)
def test_the_overall_effect_is_metafors(case, keys):
    assert_is_metafors(studied(keys=keys), case)


def test_trials_without_events_stay_in():
    table = WIDE.copy()
    table.loc[[0, 1], "events1"] = table.loc[1, "events0"] = 0
    results = studied(table, COUNTS | SIZES | {"scale": "ratio"})
    assert_is_metafors(results, "empty_cell_ratio")
    assert 0 < default(results)["lower"] < default(results)["estimate"] < 1


def test_one_group_gives_an_average_outcome():
    means = studied(keys={"mean": "mean1", "sd": "sd1", "n": "n1"})
    table = TRIALS.eval("error = sd1 / sqrt(n1)")
    keys = {"estimate": "mean1", "se": "error", "task": "prediction"}
    assert_frame_equal(means.overall, studied(table, keys).overall)
    assert means.overall["task"].tolist() == ["prediction"]


def test_a_site_covariate_counts_and_only_methods_that_apply_run():
    results = studied()
    assert set(results.predictions["method"]) == {"metahunt", "diff_means", "site_mean"}
    own = default(results)
    # The evidence for latitude is weak, so this lies between metafor's fits with and without it.
    assert -0.7964 < own["estimate"] < -0.56
    assert own["study_lower"] < own["lower"] < own["estimate"] < own["upper"] < own["study_upper"]
    mean = results.predictions.set_index("method").loc["site_mean", ["estimate", "lower", "upper"]]
    expected = METAFOR.loc["estimates", ["estimate", "prediction_lower", "prediction_upper"]]
    assert mean.tolist() == pytest.approx(expected.tolist(), rel=1e-4)


def test_a_held_out_site_without_a_size_is_judged_by_its_own_precision():
    table = WIDE.assign(sei=WIDE["sei"].mask(WIDE["trial"] == "C", 3))
    found = studied(table, validation_sites=9).estimates.query("method != 'diff_means'")
    lengths = (found["upper"] - found["lower"]).groupby(found["site"]).min()
    assert lengths["C"] > 2 * 1.96 * 3 > 3 * lengths["A"]


@needs_shared
def test_the_bcg_trials():
    results = studied(SHARED / "published" / "bcg.csv", {"estimate": "log_risk_ratio", "se": "se"})
    found = results.overall.iloc[0]
    assert [found["estimate"], found["lower"], found["upper"], found["tau"] ** 2] == pytest.approx(
        [-0.7145, -1.0669, -0.3622, 0.3132], abs=1e-4
    )
    assert found["i2"] == pytest.approx(92.2, abs=0.05)
    assert default(results)["estimate"] == pytest.approx(-0.9126, abs=0.1)


@pytest.mark.parametrize(
    "targets",
    [
        {"sites": ["E"]},
        {"described": {"E": {"latitude": 37}}},
        pd.DataFrame({"trial": ["E"], "latitude": [37]}),
    ],
)
def test_a_targets_own_row_is_never_used(targets):
    wild = WIDE.copy()
    wild.loc[4, ["yi", "sei"]] = 50, 0.001
    found = studied(wild, targets=targets)
    expected = studied(WIDE.drop(index=4), targets={"described": {"E": {"latitude": 37}}})
    assert_frame_equal(found.predictions, expected.predictions)
    assert_frame_equal(found.overall, expected.overall)


def test_a_messy_table_gives_the_clean_result(tmp_path):
    header, *rows = TRIALS[::-1].to_csv(index=False, sep=";", decimal=",").splitlines()
    pooled = "Total (95% CI)" + ";" * 10 + "-0,54;0,13"
    lines = [
        "Table 2. Trials",
        "",
        header.upper(),
        *rows[:4],
        ";" * 11,
        *rows[4:],
        pooled,
        "* Note",
    ]
    (tmp_path / "messy.csv").write_text("\r\n".join(lines), "utf-8-sig")
    assert_frame_equal(studied(tmp_path / "messy.csv").predictions, studied().predictions)


def test_each_row_gives_what_it_has_or_is_excluded():
    table = WIDE.copy()
    table.loc[[0, 1], "sei"] = table.loc[[1, 2], "low"] = np.nan
    results = studied(table, PLAIN | LIMITS)
    assert results.exclusions[["site", "reason"]].to_numpy().tolist() == [
        ["B", "no published standard error"]
    ]
    assert_frame_equal(results.overall, studied(WIDE.drop(index=1)).overall)


@pytest.mark.parametrize(
    ("keys", "column", "value", "message"),
    [
        (PLAIN, "sei", 0, r"site 'C'\): sei is 0, but it must be above 0"),
        (PLAIN, "sei", "0.2*", r"column 'sei'.*'0.2\*' is not a number"),
        (PLAIN, "trial", "A", "the site 'A' is in row . too"),
        (PLAIN, "trial", "a", "differ only in letter case"),
        (PLAIN, "trial", None, "a result but no site"),
        (LIMITS, "yi", 3, "its limits do not enclose it"),
        (COUNTS | SIZES, "events1", 9999, "more than its group has"),
        (COUNTS | SIZES, "events1", 0.4, "a count is a whole number"),
        (RATIOS, "vi", 1, "Add scale: ratio"),
        ({"estimate": "rr", "se": "sei", "scale": "ratio"}, "vi", 1, "ratios or their logarithms"),
        (RATIOS | {"scale": "ratio"}, "rr_low", -0.1, "a ratio is above 0"),
        (MEANS | SIZES | {"scale": "ratio"}, "vi", 1, "give a difference"),
        ({"estimate": "yi"}, "vi", 1, "estimate also needs se, or variance, or lower and upper"),
        (PLAIN | {"treatment": "arm"}, "vi", 1, "treatment needs participants' rows"),
        ({"estimate": "yi", "se": "see"}, "vi", 1, "no column 'see'. Did you mean 'sei'"),
        ({"estimate": "latitude", "se": "sei"}, "vi", 1, "cannot be a covariate"),
    ],
)
def test_a_wrong_table_is_refused_by_name(keys, column, value, message):
    table = WIDE.astype({column: object})
    table.loc[2, column] = value
    with pytest.raises(InputError, match=message):
        studied(table, keys)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (["yi", "sei", "events1", "n1", "events0", "n0"], PLAIN),
        (["events1", "n1", "events0", "n0"], COUNTS | SIZES),
        (["mean1", "sd1", "n1", "mean0", "sd0", "n0"], MEANS | SIZES),
    ],
)
def test_init_drafts_a_table_that_check_takes(tmp_path, columns, expected):
    TRIALS[["trial", "latitude", *columns]].to_csv(tmp_path / "trials.csv", index=False)
    invoke("init", tmp_path / "trials.csv", "--out", tmp_path / "study.yaml")
    draft = yaml.safe_load((tmp_path / "study.yaml").read_text())
    assert (draft["site"], draft["site_covariates"]) == ("trial", ["latitude"])
    assert draft["hypotheses"] == {"main": expected}
    assert "published results, 9 source sites" in invoke("check", tmp_path / "study.yaml")


def test_a_table_is_saved_with_its_report(tmp_path):
    results = studied()
    assert results.save(tmp_path).exists()
    assert_frame_equal(read_output(tmp_path / "overall.csv"), results.overall, rtol=1e-5)
