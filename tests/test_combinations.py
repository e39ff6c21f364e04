"""Features that meet in one study."""

import numpy as np
import pandas as pd
import pytest
from helpers import invoke, write_study

from metahunt import InputError, analyse

pytestmark = pytest.mark.filterwarnings("ignore::metahunt.MetaHuntWarning")

STUDY = {
    "site": "site",
    "covariates": ["age", "sex"],
    "site_covariates": ["region"],
    "hypotheses": {"first": {"treatment": "arm", "outcome": "y"}},
    "methods": [],
    "learners": {"causal": "linear", "prediction": "linear"},
}


def people(*sizes):
    rng, site = np.random.default_rng(1), np.repeat(range(len(sizes)), sizes)
    return pd.DataFrame(
        {
            "site": [f"s{number}" for number in site],
            "region": np.where(site % 2, "North", "South"),
            "age": rng.normal(50, 10, len(site)),
            "sex": rng.choice(["F", "M"], len(site)),
            "arm": np.arange(len(site)) % 2,
            "y": rng.normal(size=len(site)),
        }
    )


@pytest.mark.parametrize("limits", [{}, {"score_small_sites": True}])
def test_a_tiny_site_shows_no_estimate_of_its_own_but_a_small_one_does(limits):
    rows = people(40, 40, 12, 2, 4, 5)
    results = analyse(rows, **STUDY, limits=limits)
    for task, hidden in {"causal": {"s3", "s4", "s5"}, "prediction": {"s3", "s4"}}.items():
        shown = set(rows["site"]) - hidden
        own = results.site_effects.dropna(subset="own_estimate")
        for table in (results.estimates, own):
            assert set(table.loc[table["task"] == task, "site"]) == shown


def test_a_small_site_that_is_not_scored_has_its_own_estimate():
    rows = people(40, 40, 40, 12)
    results = analyse(rows, **STUDY, tasks=["prediction"])
    assert "s3" not in set(results.estimates["site"])
    own = results.site_effects.set_index("site")["own_estimate"]
    assert own["s3"] == pytest.approx(rows["y"].tail(12).mean())


def test_a_study_of_only_tiny_sites_must_be_asked_for():
    rows = people(*[4] * 6)
    with pytest.raises(InputError, match="min_cell_size: 2"):
        analyse(rows, **STUDY)
    assert analyse(rows, **STUDY, limits={"min_cell_size": 2}).overall["sites"].eq(6).all()


@pytest.mark.parametrize("covariates", [["age", "sex"], []])
def test_a_table_of_site_covariates_is_a_description(covariates):
    rows, study = people(40, 40, 40, 40), STUDY | {"covariates": covariates}
    table = analyse(rows, **study, targets=pd.DataFrame({"site": ["new"], "region": ["north"]}))
    described = analyse(rows, **study, targets={"described": {"new": {"region": "North"}}})
    pd.testing.assert_frame_equal(table.predictions, described.predictions)
    assert set(table.matching["level"]) == ({"", "F", "M"} if covariates else set())


def test_a_protocol_takes_a_table_of_site_covariates(tmp_path):
    (tmp_path / "new.csv").write_text("site,region\nOslo,North\nRome,South\n")
    study = write_study(tmp_path, people(40, 40, 40), **STUDY, targets={"path": "new.csv"})
    invoke("grid", study, "--out", tmp_path / "protocol.json")
    assert "Rome" in (tmp_path / "protocol.json").read_text()


def test_participants_that_lack_a_covariate_are_still_refused():
    rows = people(40, 40, 40, 40)
    with pytest.raises(InputError, match="no column 'age'"):
        analyse(rows, **STUDY, targets=rows.head(30)[["region"]])


def test_check_reads_the_pilot(tmp_path):
    rows = people(40, 40, 40, 40)
    study = write_study(tmp_path, rows, **STUDY, targets={"sites": ["s3"], "pilot": "pilot.csv"})
    rows.tail(20).to_csv(tmp_path / "pilot.csv", index=False)
    invoke("check", study)
    rows.head(20).to_csv(tmp_path / "pilot.csv", index=False)
    assert "A pilot comes from a target" in invoke("check", study, fails=True)
