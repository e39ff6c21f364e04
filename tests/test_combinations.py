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
        # Where sites differ widely, a site's estimate given the others is nearly its own.
        given = results.site_effects.dropna(subset=["estimate", "lower", "upper"], how="all")
        for table in (results.estimates, own, given):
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


def piloted(pilot, rows=None, **changes):
    rows = people(40, 40, 40, 40) if rows is None else rows
    targets = {"described": {"new": {"region": "North"}}, "pilot": pilot}
    return analyse(rows, **STUDY | changes, tasks=["causal"], targets=targets).pilot_updates


def test_a_pilot_needs_no_covariates_or_weights():
    rows, pilot = people(40, 40, 40, 40).assign(w=lambda own: own["age"]), people(30)[["arm", "y"]]
    update = piloted(pilot, rows, weights="w")
    means = pilot.groupby("arm")["y"].mean()
    assert update["pilot_estimate"][0] == pytest.approx(means[1] - means[0])
    empty = piloted(pilot.assign(age=np.nan, sex=None, w=1), rows, weights="w")
    pd.testing.assert_frame_equal(update, empty)


@pytest.mark.parametrize("size, is_shown", [(4, False), (6, True)])
def test_a_tiny_pilot_updates_the_target_but_shows_no_estimate_of_its_own(size, is_shown):
    update = piloted(people(size)[["arm", "y"]]).iloc[0]
    assert update["estimate"] != update["before_estimate"]
    assert update.filter(like="pilot_").notna().tolist() == [is_shown] * 3


def test_a_pilot_that_codes_a_yes_no_outcome_otherwise_is_refused():
    rows = people(40, 40, 40, 40).assign(y=lambda own: (own["y"] > 0).astype(int))
    with pytest.raises(InputError, match="'y' has the value 2"):
        piloted(rows.head(30).assign(site="new", y=2 - rows["y"]), rows)


def test_the_missing_codes_of_a_hypothesis_hold_in_its_pilot(tmp_path):
    rows, pilot = people(40, 40, 40, 40), people(30).drop(columns="site")
    rows.assign(z=rows["y"].mask(rows.index == 0, -9)).to_csv(tmp_path / "z.csv", index=False)
    own = {"data": {"path": tmp_path / "z.csv", "missing": [-9]}, "treatment": "arm"}
    hypotheses = STUDY["hypotheses"] | {"second": own | {"outcome": "z"}}
    pilot = pilot.assign(z=pilot["y"].mask(pilot.index < 4, -9))
    assert list(piloted(pilot, hypotheses=hypotheses)["n"]) == [30, 26]


def test_no_table_names_a_level_of_one_person():
    rows = people(40, 40, 40, 40)
    rows.loc[0, "sex"] = "rare"
    study = STUDY | {"methods": ["ebal"], "site_covariates": ["sex"], "tasks": ["causal"]}
    results = analyse(rows, **study)
    assert results.diagnostics["unmatched"].str.contains("sex").any()
    for table in (results.diagnostics, results.subgroups, results.variation):
        assert "rare" not in table.to_csv()
    assert "rare" not in results._repr_html_()


@pytest.mark.parametrize("scale", ["ratio", "odds_ratio"])
def test_a_ratio_is_that_of_a_target_whose_people_are_unlike_the_sources(scale):
    risks = {"F": np.array([0.1, 0.4]), "M": np.array([0.3, 0.2])}  # treated, control
    rows = people(*[4000] * 4)
    rank = rows.groupby(["site", "sex", "arm"])["y"].rank(pct=True)
    rows["y"] = rank <= [risks[sex][1 - arm] for sex, arm in rows[["sex", "arm"]].to_numpy()]
    hypotheses = {"first": STUDY["hypotheses"]["first"] | {"scale": scale}}
    results = analyse(
        rows,
        **STUDY | {"hypotheses": hypotheses, "covariates": ["sex"], "site_covariates": []},
        tasks=["causal"],
        targets={"described": {"new": {"sex": {"F": 0.9, "M": 0.1}}}},
    )

    def ratio(own):
        return np.divide(*(own if scale == "ratio" else own / (1 - own)))

    truth = ratio(0.9 * risks["F"] + 0.1 * risks["M"])
    assert results.predictions["estimate"][0] == pytest.approx(truth, rel=0.04)
    groups = dict(results.subgroups[["group", "estimate"]].to_numpy())
    assert groups == pytest.approx({sex: ratio(own) for sex, own in risks.items()}, rel=0.08)
