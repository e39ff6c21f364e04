import numpy as np
import pandas as pd
import pytest
from planted import KEYS, quietly, site_rows, trial

from metahunt.core.errors import InputError
from metahunt.estimators.covariates import CovariateEncoder
from metahunt.estimators.multilevel.data import Summary, Target
from metahunt.estimators.multilevel.model import Sources
from metahunt.estimators.multilevel.planning import expected_width, variance_removed
from metahunt.estimators.multilevel.screening import Library

AT_S0 = {"sites": ["s0"]}


def fitted(W, estimates, variance=0.01):
    encoder = CovariateEncoder(pd.DataFrame(W))
    summaries = [Summary(own, variance) for own in estimates]
    return Sources(Library(encoder.design), summaries).fit(), encoder


def test_chances_agree_with_the_interval():
    rows = trial(1)
    plain = quietly(rows, targets=AT_S0).predictions.set_index("method")
    lower = plain.loc["metahunt", "lower"]
    table = quietly(rows, targets=AT_S0, decisions={"thresholds": {"h": lower}}).predictions
    row = table.set_index("method").loc["metahunt"]
    assert row["chance_above_threshold"] == pytest.approx(0.975)
    assert (row["chance_positive"] > 0.975) == (lower > 0)
    assert table.query("method != 'metahunt'")["chance_positive"].isna().all()


def test_a_ratios_threshold_is_a_ratio():
    rows = trial(1).eval("y = y > 0.5")
    keys = {"hypotheses": {"h": KEYS["hypotheses"]["h"] | {"scale": "ratio"}}, "targets": AT_S0}
    results = quietly(rows, decisions={"thresholds": {"h": 1}}, **keys)
    row = results.predictions.set_index("method").loc["metahunt"]
    assert row["chance_above_threshold"] == row["chance_positive"] > 0.5
    assert results.site_effects[["own_lower", "lower"]].min(axis=None) > 0
    assert results.subgroups["estimate"].between(1, 3).all()
    with pytest.raises(InputError, match="is a ratio"):
        quietly(rows, decisions={"thresholds": {"h": -0.1}}, **keys)


def test_the_promised_width_is_what_pilots_give_on_average():
    rng = np.random.default_rng(0)
    posterior, _ = fitted(np.zeros((5, 0)), rng.normal(0, 0.3, 5))
    predictive = posterior.predict(Target(np.zeros(0)))
    possible = predictive.average().with_noise(0.05)
    results = [possible.quantile(level) for level in (np.arange(200) + 0.5) / 200]
    widths = [np.ptp(predictive.given(Summary(y, 0.05)).average().interval()) for y in results]
    promised = expected_width(predictive.average(), 0.05, 0.05)
    assert promised == pytest.approx(np.mean(widths), rel=0.01)


def test_larger_pilots_narrow_more():
    table = quietly(trial(1), targets=AT_S0, decisions={"pilot_sizes": [10, 10000]}).pilot_sizes
    assert 0 < table["narrowing"][0] < 0.25
    assert table["expected_width"][1] == pytest.approx(2 * 1.96 * np.sqrt(4 / 10000), rel=0.1)


def test_the_first_candidate_beats_a_random_one():
    gains = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        W = np.vstack(
            [rng.normal(size=(8, 2)), rng.normal(0, 2, (5, 2))]
        )  # then target, candidates
        truth = W @ rng.normal(0, 0.4, 2) + rng.normal(0, 0.1, 13)
        y = rng.normal(truth, 0.1)
        posterior, encoder = fitted(W[:8], y[:8])
        new = encoder.transform(pd.DataFrame(W[8:]))
        shares = variance_removed(posterior.level, new, np.array([np.inf]), np.arange(1, 5), 0.01)
        errors = []
        for candidate in range(9, 13):
            after, encoder = fitted(W[used := [*range(8), candidate]], y[used])
            target = Target(encoder.transform(pd.DataFrame(W[8:9]))[0])
            errors.append(abs(after.predict(target).average().mean - truth[8]))
        gains.append(np.mean(errors) - errors[shares.argmax()])
    assert np.mean(gains) > 2 * np.std(gains) / np.sqrt(len(gains))


def test_candidates_like_the_target_come_first_and_change_nothing_else():
    rng = np.random.default_rng(1)
    rows = pd.concat(site_rows(rng, f"s{n}", 200, 0.3 * n).assign(altitude=n) for n in range(8))
    keys = {"site_covariates": ["altitude"], "targets": {"described": {"high": {"altitude": 14}}}}
    places = pd.DataFrame({"site": ["middle", "near", "high"], "altitude": [4, 13, 14]})
    from_rows = quietly(rows, decisions={"candidates": places}, **keys)
    assert list(from_rows.next_sites["candidate"]) == ["high", "near", "middle"]
    described = {"described": places.set_index("site").to_dict("index")}
    table = quietly(rows, decisions={"candidates": described}, **keys).next_sites
    pd.testing.assert_frame_equal(table, from_rows.next_sites)
    pd.testing.assert_frame_equal(from_rows.predictions, quietly(rows, **keys).predictions)
    with pytest.raises(InputError, match="already a source"):
        quietly(rows, decisions={"candidates": {"described": {"s1": {"altitude": 1}}}}, **keys)


def test_a_site_drawn_like_the_sources_has_their_whole_spread():
    rng = np.random.default_rng(2)
    rows = pd.concat(site_rows(rng, f"s{n}", 300, 0.2 * n).assign(altitude=n) for n in range(11))
    row = quietly(rows, site_covariates=["altitude"]).typical.iloc[0]
    assert row["estimate"] == pytest.approx(1, abs=0.1)
    assert -0.5 < row["lower"] < 0.1
    assert 1.9 < row["upper"] < 2.5


@pytest.mark.parametrize(
    ("candidates", "message"),
    [
        ({"described": {"p": {"kind": "z"}}}, r"candidates\.described\.p\.kind: .* no level 'z'"),
        ({"described": {"p": {}}}, "lacks the site covariate"),
        ({"described": {"p": {"kind": "a"}}, "size": 50}, "needs the sources' sizes"),
    ],
)
def test_an_unclear_candidate_is_refused(candidates, message):
    table = pd.DataFrame({"site": range(4), "y": range(4), "se": 0.2, "kind": list("aabb")})
    with pytest.raises(InputError, match=message):
        quietly(
            table,
            covariates=[],
            site_covariates=["kind"],
            hypotheses={"h": {"estimate": "y", "se": "se"}},
            targets={"described": {"new": {"kind": "a"}}},
            decisions={"candidates": candidates},
        )
