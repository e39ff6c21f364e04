"""`init` fills a role only where the file makes it plain."""

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import invoke


@pytest.fixture
def rows():
    rng, size = np.random.default_rng(3), 1200
    arm = rng.integers(0, 2, size)
    return pd.DataFrame(
        {
            "hospital_number": rng.permutation(size) + 100_000,
            "country_of_birth": rng.choice([f"land {number}" for number in range(25)], size),
            "centre": rng.choice(list("abcdef"), size),
            "tumour_site": rng.choice(["lung", "liver", "skin"], size),
            "farm": rng.integers(0, 2, size),
            "arm": arm,
            "age": rng.integers(30, 80, size),
            "sbp_baseline": rng.normal(140, 10, size).round(),
            "sbp": rng.normal(140 - 5 * arm, 10).round(),
            "bmi": rng.normal(28 - 2 * arm, 3).round(1),
            "dth30": (rng.random(size) < 0.1).astype(int),
            "age_at_death": np.where(rng.random(size) < 0.1, rng.integers(30, 80, size), np.nan),
        }
    )


@pytest.fixture
def draft(tmp_path):
    def run(rows, *options):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        (tmp_path / "study.yaml").unlink(missing_ok=True)
        invoke("init", tmp_path / "rows.csv", "--out", tmp_path / "study.yaml", *options)
        text = (tmp_path / "study.yaml").read_text()
        return yaml.safe_load(text), text

    return run


def line_with(text, words):
    (line,) = (line for line in text.splitlines() if words in line)
    return line


def test_only_columns_known_before_treatment_are_covariates(draft, rows):
    study, text = draft(rows)
    assert study["site"] == "centre"
    assert study["covariates"] == ["country_of_birth", "age", "sbp_baseline"]
    assert line_with(text, "differ between the arms").endswith("[sbp, bmi]")
    assert "dth30" in line_with(text, "Add those")


def test_an_unclear_outcome_is_left_open(draft, rows, tmp_path):
    study, text = draft(rows)
    assert study["hypotheses"] == {"main": {"treatment": "arm"}}
    assert "sbp" in line_with(text, "# outcome:") and "hospital_number" not in text
    assert "outcome' is required" in invoke("check", tmp_path / "study.yaml", fails=True)
    study, _ = draft(rows.rename(columns={"dth30": "died"}))
    assert study["hypotheses"] == {"died": {"outcome": "died", "treatment": "arm"}}
    assert "6 source sites" in invoke("check", tmp_path / "study.yaml")


@pytest.mark.parametrize("birthplace", ["country_of_birth", "country"])
def test_a_birthplace_is_not_taken_for_the_site(draft, rows, birthplace):
    rows = rows.rename(columns={"centre": "unit", "country_of_birth": birthplace})
    study, text = draft(rows)
    assert "site" not in study and "unit" in line_with(text, "# site:")
    assert draft(rows, "--site", "unit")[0]["site"] == "unit"


def test_two_possible_sites_or_treatments_are_left_open(draft, rows):
    rows = rows.assign(school=rows["tumour_site"], condition=rows["farm"])
    study, text = draft(rows, "--outcome", "sbp")
    assert "site" not in study and "[centre, school," in line_with(text, "# site:")
    assert study["hypotheses"] == {"sbp": {"outcome": "sbp"}}
    assert line_with(text, "# treatment:").endswith("[arm, condition]")
    assert "bmi" not in study["covariates"]


def test_treatments_are_paired_with_their_outcomes(draft, rows):
    study, _ = draft(rows.rename(columns={"arm": "sbp_arm", "farm": "bmi_arm"}))
    assert {name: h["treatment"] for name, h in study["hypotheses"].items()} == {
        "sbp": "sbp_arm",
        "bmi": "bmi_arm",
    }


def test_arms_that_differ_only_between_sites_predict_nothing(draft, rows):
    is_old = rows["centre"] < "d"
    chance = np.random.default_rng(4).random(len(rows))
    rows = rows.assign(age=rows["age"] + 20 * is_old, arm=chance < np.where(is_old, 0.8, 0.2))
    assert "age" in draft(rows)[0]["covariates"]
