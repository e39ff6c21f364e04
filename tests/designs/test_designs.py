import numpy as np
import pandas as pd
import pytest
from scipy.stats import t
from trials import NEW, cluster_trial, own_results, people, predicted, run

from metahunt import InputError

TRIAL = {"outcome": "y", "treatment": "arm"}
EVERY_METHOD = {"methods": None, "n_bases": [2], "trees": {"causal": 16, "prediction": 16}}


def test_ten_clusters_give_a_site_an_honest_interval():
    rows = cluster_trial(np.random.default_rng(0), sites=300, between=0)

    def covered(**design):
        results = own_results(rows, TRIAL | design, randomised=True)
        return np.mean(
            [abs(r.estimate - 0.5) < t.ppf(0.975, r.freedom or r.n) * r.se for r in results]
        )

    assert covered(cluster="village") >= 0.93
    assert covered() < 0.7


def test_clusters_cost_effective_size_and_are_not_mistaken_for_confounding():
    rng = np.random.default_rng(1)
    rows = cluster_trial(rng, sites=12)
    rows["rain"] = rng.normal(size=120)[10 * rows["number"] + rows["village"]]
    results = run(rows, {}, cluster="village", covariates=["rain", "x"], tasks=["causal"])
    assert (results.sites["effective_size"] / results.sites["n"]).median() < 0.4
    assert results.exclusions.empty
    assert not any("predict the arm" in note for note in results.notes)
    # A model that had seen a cluster would explain its noise by its rain.
    errors = results.sites["adjusted_se"] / results.sites["se"]
    assert errors.median() > 0.9
    assert errors.max() < 2


def test_strata_with_unequal_chances_give_every_method_the_right_effect():
    rng = np.random.default_rng(2)
    rows = people(rng, 7, 400)
    rows["arm"] = rng.binomial(1, np.where(rows["old"], 0.85, 0.3))
    rows["y"] = 3 * rows["old"] + rows["arm"] * 2 * rows["old"] + rng.normal(size=len(rows)) / 2
    settings = {"covariates": ["x"], "tasks": ["causal"], "randomised": True} | NEW | EVERY_METHOD
    found = predicted(run(rows, {"strata": "old"}, **settings))["estimate"]
    assert len(found) == 7
    assert found.to_numpy() == pytest.approx(1, abs=0.25)
    assert predicted(run(rows, {}, **settings | {"methods": []}))["estimate"].min() > 2


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize("covariates", [["x"], ["old"]])
def test_weights_give_every_method_the_population_and_not_the_sample(private, covariates):
    rng = np.random.default_rng(3)
    rows = people(rng, 7, 400)
    rows["w"] = np.where(rows["old"], 1, 4)  # the old are half the sample, and a fifth of all
    rows["y"] = 3 * rows["old"] * (1 + rows["arm"]) + rng.normal(size=len(rows)) / 2
    learners = {"causal": "causal_forest", "prediction": "random_forest"}
    settings = {"grid": {"private": private}, "learners": learners} | NEW | EVERY_METHOD
    results = run(rows, {}, weights="w", covariates=covariates, randomised=True, **settings)
    effects = predicted(results)["estimate"]  # the sample's is 1.5
    assert effects.drop("metahunt_published").to_numpy() == pytest.approx(0.6, abs=0.2)
    assert effects["metahunt_published"] == pytest.approx(0.6, abs=0.4)
    means = predicted(results, "prediction")["estimate"].drop("maximin")
    assert means.to_numpy() == pytest.approx(0.9, abs=0.25)
    if covariates == ["old"]:
        assert results.layout.profiles["new"].means["old"] == pytest.approx(0.2, abs=0.04)


def test_the_unit_of_weights_the_names_of_groups_and_the_order_of_rows_change_nothing():
    rng = np.random.default_rng(4)
    rows = cluster_trial(rng, sites=5, clusters=12)
    rows = rows.assign(w=rng.integers(1, 5, len(rows)), block=rows["village"] // 4)
    other = rows.assign(
        w=rows["w"] * 1024, village="v" + (99 - rows["village"]).astype(str), block=-rows["block"]
    ).sample(frac=1, random_state=0)
    design = {"weights": "w", "cluster": "village", "strata": "block", "covariates": ["x"]}
    pd.testing.assert_frame_equal(*(run(own, {}, **design).estimates for own in (rows, other)))


def test_rows_and_sites_that_the_design_lacks_are_announced():
    rows = cluster_trial(np.random.default_rng(5), sites=5).assign(w=2.0, block="a")
    rows.loc[:2, "w"], rows.loc[3:4, "block"] = 0, "lonely"
    rows["village"] = rows["village"].where(rows["site"] != "s01")
    rows = rows[(rows["site"] != "s02") | (rows["arm"] == 0) | (rows["village"] == 1)]
    results = run(rows, {}, weights="w", cluster="village", strata="block", tasks=["causal"])
    notes = " ".join(results.notes)
    assert "leaves out 3 rows in which w is 0 or missing" in notes
    assert "leaves out 2 rows in strata of block that have only one arm" in notes
    assert "village is empty at 's01'" in notes
    assert results.exclusions["site"].tolist() == ["s02"]
    assert "fewer than 2 clusters" in results.exclusions["reason"][0]


def test_a_hypothesis_may_have_its_own_design_or_none():
    rows = cluster_trial(np.random.default_rng(6), sites=3)
    plain = own_results(rows, TRIAL)[0]
    assert own_results(rows, TRIAL | {"cluster": False}, cluster="village")[0].se == plain.se
    assert own_results(rows, TRIAL, cluster="village")[0].se > plain.se


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"weights": "x"}, "a weight cannot be negative"),
        ({"weights": "y"}, "weights: 'y' is an outcome"),
        ({"strata": "arm"}, "strata: 'arm' is the treatment"),
        ({"cluster": "site"}, "cluster: 'site' is the site"),
        ({"cluster": "vilage"}, "village"),
    ],
)
def test_a_design_that_cannot_be_meant_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        run(cluster_trial(np.random.default_rng(7), sites=3), keys)
