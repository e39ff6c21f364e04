import numpy as np
import pandas as pd
import pytest
from planted import quietly, trial

AT_S0 = {"sites": ["s0"]}


def test_site_effects_are_nearer_the_truth_than_own_estimates():
    rows = trial(1, sites=40, size=60, tau=0.2)
    table = quietly(rows).site_effects.set_index("site")
    truth = rows.groupby("site")["effect"].mean()
    means = rows.groupby(["site", "arm"])["y"].mean().unstack()
    np.testing.assert_allclose(table["own_estimate"], means[1] - means[0])
    errors = table[["estimate", "own_estimate"]].sub(truth, axis=0).pow(2).mean()
    assert errors["estimate"] < 0.6 * errors["own_estimate"]
    assert truth.between(table["lower"], table["upper"]).mean() >= 0.9
    assert (table["upper"] - table["lower"] < table["own_upper"] - table["own_lower"]).mean() > 0.9


def test_a_target_is_not_among_the_site_effects():
    table = quietly(trial(1), targets=AT_S0).site_effects
    assert list(table["site"]) == [f"s{n}" for n in range(1, 8)]


@pytest.mark.parametrize("targets", [AT_S0, {}])
def test_a_planted_modifier_is_found_and_no_other(targets):
    rows = trial(2, size=400, slope=0.5)
    results = quietly(rows, targets=targets)
    verdicts = results.variation.set_index("covariate")["more_than_noise"].to_dict()
    assert verdicts == {"(any)": True, "age": True, "sex": False, "noise": False}
    ages = results.subgroups.query("covariate == 'age'")
    assert len(ages) == 4
    assert np.polyfit(ages["value"], ages["estimate"], 1)[0] == pytest.approx(0.05, abs=0.01)
    assert list(results.subgroups.query("covariate == 'sex'")["group"]) == ["Female", "MALE"]


def test_groups_add_up_to_the_prediction_and_match_their_labels():
    rows = trial(3, slope=0.5)
    results = quietly(rows, targets=AT_S0)
    groups, whole = results.subgroups, results.predictions.query("method == 'metahunt'")
    totals = (groups["share"] * groups["estimate"]).groupby(groups["covariate"]).sum()
    np.testing.assert_allclose(totals, whole["estimate"].item())
    first = groups.iloc[0]
    young = rows.query("site == 's0'")["age"] <= float(first["group"].removeprefix("up to "))
    assert first["share"] == pytest.approx(young.mean())


def test_no_variation_is_claimed_where_there_is_none():
    found = [quietly(trial(seed, sites=6, size=100), targets=AT_S0) for seed in range(20)]
    verdicts = pd.concat(own.variation for own in found).query("covariate == '(any)'")
    assert verdicts["more_than_noise"].sum() <= 1


def test_no_group_is_smaller_than_a_cell():
    rows = trial(4)
    rows.loc[rows.groupby("site").head(4).index, "sex"] = "Other"
    for least, shown in ((4, True), (5, False)):
        results = quietly(rows, targets=AT_S0, limits={"min_cell_size": least})
        assert ("Other" in set(results.subgroups["group"])) == shown
