import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from trials import NEW, people, predicted, run

from metahunt import InputError
from metahunt.estimators.ratios import Arms, Link, working_ratios

SURVIVAL = {"outcome": "days", "event": "died", "horizon": 100}
CAUSAL = {"tasks": ["causal"], "randomised": True} | NEW
EVERY_METHOD = {"methods": None, "n_bases": [2], "trees": {"causal": 16, "prediction": 16}}


def censored(rng, sites=6, size=2000):
    """Mean survival is 50 days, or 100 if treated. The treated drop out much sooner."""
    rows = people(rng, sites, size)
    death = rng.exponential(50 * (1 + rows["arm"]))
    loss = rng.uniform(0, np.where(rows["arm"], 160, 1000))
    return rows.assign(days=np.minimum(death, loss), died=death <= loss)


def test_restricted_mean_survival_is_recovered_under_unequal_censoring():
    results = run(
        censored(np.random.default_rng(0)), SURVIVAL, covariates=["x"], **NEW | EVERY_METHOD
    )
    control, treated = 50 * (1 - np.exp(-2)), 100 * (1 - np.exp(-1))
    assert predicted(results)["estimate"].to_numpy() == pytest.approx(treated - control, abs=3)
    mean = predicted(results, "prediction")["estimate"]["metahunt"]
    assert mean == pytest.approx((treated + control) / 2, abs=2)
    words = results.study.estimand("h", "causal").words()
    assert words == "difference in restricted mean survival time to day 100"


def test_a_site_whose_follow_up_ends_early_is_excluded_by_name():
    rows = censored(np.random.default_rng(1))
    late = (rows["site"] == "s00") & (rows["days"] > 60)
    rows.loc[late, ["days", "died"]] = 60, False
    exclusions = run(rows, SURVIVAL, **CAUSAL).exclusions
    assert exclusions["site"].tolist() == ["s00"]
    assert "horizon" in exclusions["reason"][0]


def test_a_paired_outcome_is_the_difference_of_its_columns():
    rng = np.random.default_rng(2)
    rows = people(rng, 4, 40).assign(before=rng.normal(size=160), y=rng.normal(size=160))
    rows.loc[::9, "before"] = np.nan
    pd.testing.assert_frame_equal(
        run(rows, {"minus": "before"}).estimates,
        run(rows.assign(y=rows["y"] - rows["before"]), {}).estimates,
    )


def risky(rng, sites, size, risk, effect):
    """Sites' risks differ tenfold, and the old have twice the risk of the young."""
    rows = people(rng, sites, size)
    rows["level"] = np.append(np.linspace(0, 1, sites - 1), 0.9)[rows["number"]]
    rows["risk"] = risk * 10 ** (rows["level"] - 1) * (1 + rows["old"])
    return rows.assign(y=rng.binomial(1, np.where(rows["arm"], effect(rows), rows["risk"])))


def test_a_constant_ratio_is_predicted_as_constant_by_every_method():
    rows = risky(np.random.default_rng(3), 10, 2500, 0.3, lambda rows: rows["risk"] / 2)
    settings = {"covariates": ["old"], "site_covariates": ["level"]} | CAUSAL | EVERY_METHOD
    results = run(rows, {"scale": "ratio"}, **settings)
    found, risk = predicted(results), rows.query("site == 'new'")["risk"].mean()
    assert len(found) == 7
    assert found["estimate"].to_numpy() == pytest.approx(0.5, abs=0.07)
    assert found["control_risk"].to_numpy() == pytest.approx(risk, rel=0.2)
    assert (found["treated_risk"] / found["control_risk"]).tolist() == pytest.approx(
        found["estimate"].tolist()
    )
    assert results.predicted_functions["estimate"].to_numpy() == pytest.approx(0.5, abs=0.06)
    assert results.overall["estimate"].item() == pytest.approx(0.5, abs=0.04)
    # Written as ratios, and scored as logarithms.
    own = results.estimates.query("method == 'metahunt'").set_index("site")
    risks = rows.groupby(["arm", "site"])["y"].mean()
    assert own["benchmark"].tolist() == pytest.approx((risks[1] / risks[0])[own.index].tolist())
    logs = np.log(own[["estimate", "benchmark"]])
    error = ((logs["estimate"] - logs["benchmark"]) ** 2).mean() / logs["benchmark"].var()
    assert results.scores("causal").set_index("method")["std_mse"]["metahunt"] == pytest.approx(
        error
    )


@pytest.mark.parametrize("scale", ["ratio", "odds_ratio"])
def test_the_ratio_is_marginal_over_the_targets_people(scale):
    rng = np.random.default_rng(4)
    rows = people(rng, 8, 4000)
    rows["old"] = rng.binomial(1, np.where(rows["site"] == "new", 0.75, 0.5))
    risks = np.array([[0.2, 0.5], [0.2, 0.25]])  # by arm and age
    rows["y"] = rng.binomial(1, risks[rows["arm"], rows["old"]])
    results = run(rows, {"scale": scale}, covariates=["old"], **CAUSAL)
    link = np.log if scale == "ratio" else logit
    truth = np.exp(np.diff(link(risks @ [0.25, 0.75]))).item()
    assert predicted(results)["estimate"]["metahunt"] == pytest.approx(truth, rel=0.05)
    function = results.predicted_functions.sort_values("old")["estimate"]
    assert function.to_numpy() == pytest.approx(np.exp(link(risks[1]) - link(risks[0])), rel=0.1)


def test_sites_without_events_stay_in_and_the_held_out_site_is_not_used():
    rows = risky(np.random.default_rng(5), 16, 100, 0.06, lambda rows: rows["risk"] / 2)
    events = rows.groupby(["site", "arm"])["y"].sum().unstack().drop("new")
    assert (events.min(axis=1) == 0).sum() > 5
    assert (events.max(axis=1) == 0).any()
    settings = {"covariates": ["old"], "site_covariates": ["level"]} | CAUSAL | EVERY_METHOD
    settings |= {"methods": ["ebal", "diff_means", "pooled_ml"]}
    results = run(rows, {"scale": "ratio"}, **settings)
    assert results.exclusions.empty
    assert set(results.estimates["site"]) == set(events.index[events.max(axis=1) > 0])
    assert np.isfinite(np.log(results.estimates[["estimate", "benchmark"]])).all(axis=None)
    changed = run(
        rows.assign(y=rows["y"].mask(rows["site"] == "s14", rows["arm"])),
        {"scale": "ratio"},
        **settings,
    )
    pd.testing.assert_frame_equal(
        *(
            r.estimates.query("site == 's14'")[
                ["method", "estimate", "lower", "upper"]
            ].reset_index(drop=True)
            for r in (results, changed)
        )
    )


@pytest.mark.parametrize("odds", [False, True])
def test_rare_events_pool_without_the_bias_of_a_continuity_correction(odds):
    rng = np.random.default_rng(6)
    control = expit(rng.normal(-4.5, 0.5, 20_000))
    treated = Link(odds).treated_risk(control, np.log(0.4))
    counts = zip(rng.binomial(40, treated), rng.binomial(80, control), strict=True)
    ratios, variances = working_ratios(
        [Arms.of_counts(a, 40, b, 80) for a, b in counts], Link(odds)
    )
    assert np.exp(np.average(ratios, weights=1 / variances)) == pytest.approx(0.4, abs=0.02)


def test_overdispersed_counts_get_a_ratio_and_a_wider_error():
    rng = np.random.default_rng(7)
    rows = people(rng, 8, 400)
    rows["y"] = rng.poisson(rng.exponential(3 + 3 * rows["arm"]))
    results = run(rows, {"scale": "ratio"}, **CAUSAL)
    assert predicted(results)["estimate"]["metahunt"] == pytest.approx(2, rel=0.1)
    assert results.estimates["benchmark_se"].mean() == pytest.approx(np.sqrt(2.5 / 200), rel=0.1)


@pytest.mark.parametrize(
    ("keys", "settings", "message"),
    [
        (SURVIVAL | {"horizon": 9000}, {}, "horizon is 9000, but the longest follow-up"),
        (SURVIVAL | {"horizon": None}, {}, "event needs horizon"),
        (SURVIVAL | {"event": "number"}, {}, "an event is 1, or 0"),
        (SURVIVAL | {"scale": "ratio"}, {}, "with event the result is a difference"),
        (SURVIVAL, {"covariates": ["died"]}, "'died' is the site or an outcome"),
        ({"outcome": "days", "minus": "x"}, {"covariates": ["x"]}, "'x' is the site or an outcome"),
        ({"outcome": "x", "scale": "ratio"}, {}, "needs a yes/no outcome or a count"),
        ({"outcome": "number", "scale": "odds_ratio"}, {}, "needs 0 or 1"),
        ({"outcome": "old", "scale": "ratio"}, {"columns": {"old": {"add": 1}}}, "as 1 and 0"),
        ({"outcome": "never", "scale": "ratio"}, {}, "sites with events"),
    ],
)
def test_an_outcome_that_does_not_suit_its_keys_is_refused(keys, settings, message):
    with pytest.raises(InputError, match=message):
        run(censored(np.random.default_rng(8), size=40).assign(never=0), keys, **settings)


def test_few_events_among_extreme_people_neither_bend_nor_dilute_a_constant_ratio():
    rng = np.random.default_rng(9)
    rows = people(rng, 41, 1000)
    rows = rows.assign(x=np.exp(rows["x"]), z=rng.exponential(size=len(rows)))
    risk = np.minimum(0.002 * rows["x"] * (1 + rows["z"]) ** 2, 1)
    rows["y"] = rng.binomial(1, risk / (1 + rows["arm"]))
    settings = CAUSAL | {"validation_sites": 3, "grid": {"max_points": 100}}
    settings["learners"] = {"causal": "sklearn.dummy.DummyRegressor"}
    results = run(rows, {"scale": "ratio"}, covariates=["x", "z"], **settings)
    risks = rows.query("site != 'new'").groupby("arm")["y"].mean()
    assert results.overall["estimate"].item() == pytest.approx(risks[1] / risks[0], rel=0.03)
    assert results.predicted_functions["estimate"].to_numpy() == pytest.approx(0.5, abs=0.15)
