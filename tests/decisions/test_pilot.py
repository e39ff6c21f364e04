import numpy as np
import pandas as pd
import pytest
from helpers import METAHUNT, invoke, read_output, shell, write_study
from planted import KEYS, quietly, site_rows, trial

from metahunt.core.errors import InputError

TARGET = site_rows(np.random.default_rng(0), "new", 200, 0).drop(columns=["arm", "y"])
ANSWER = ["estimate", "lower", "upper"]


def pilot(size, level=1.2, slope=0.0, seed=0):
    return site_rows(np.random.default_rng(seed), "new", size, level, slope)


def with_pilot(rows, own, **keys):
    return quietly(rows, targets={"path": TARGET, "pilot": own}, **keys)


def answer(results):
    return results.predictions.query("method == 'metahunt'").reset_index(drop=True)


def test_a_pilot_moves_the_default_at_its_target_and_nothing_else():
    rows, keys = trial(1), {"methods": ["diff_means", "dr"]}
    before, after = quietly(rows, targets=TARGET, **keys), with_pilot(rows, pilot(100), **keys)
    for name in ("estimates", "overall", "site_effects"):
        pd.testing.assert_frame_equal(getattr(before, name), getattr(after, name))
    others = [own.predictions.query("method != 'metahunt'") for own in (before, after)]
    pd.testing.assert_frame_equal(*others)
    row = after.pilot_updates.iloc[0]
    assert row["before_estimate"] < row["estimate"] < row["pilot_estimate"]
    assert row["upper"] - row["lower"] < row["before_upper"] - row["before_lower"]
    np.testing.assert_allclose(after.pilot_updates[ANSWER], answer(after)[ANSWER])
    np.testing.assert_allclose(after.pilot_updates.filter(like="before"), answer(before)[ANSWER])


def test_a_large_pilot_gives_the_targets_own_average_and_function():
    rng = np.random.default_rng(2)
    rows = pd.concat(site_rows(rng, f"s{n}", 300, *rng.normal(0, 0.4, 2)) for n in range(8))
    results = with_pilot(rows, pilot(5000, level=1.0, slope=0.6))
    function = results.predicted_functions
    truth = 1.0 + 0.06 * (function["age"] - 50)
    assert np.sqrt(function["weight"] @ (function["estimate"] - truth) ** 2) < 0.12
    assert answer(results)["estimate"].item() == pytest.approx(function["weight"] @ truth, abs=0.07)


def test_a_pilot_of_eight_counts_and_needs_no_site_column():
    row = with_pilot(trial(1), pilot(8, level=3).drop(columns="site")).pilot_updates.iloc[0]
    assert row["n"] == 8
    assert row["before_estimate"] + 0.05 < row["estimate"] < row["pilot_estimate"]


def two_outcomes(rng, name, size, levels, errors):
    """`errors` is the correlation of the two outcomes between people."""
    rows = site_rows(rng, name, size, 0)
    other = errors * rows["y"] + np.sqrt(1 - errors**2) * rng.normal(size=size)
    return rows.assign(y=rows["y"] + levels[0] * rows["arm"], z=other + levels[1] * rows["arm"])


@pytest.mark.parametrize(
    ("deviations", "errors", "least", "most"), [(0.9, 0, 0.5, 1.5), (0, 0.9, -0.25, 0.25)]
)
def test_hypotheses_borrow_what_sites_share_not_what_people_share(deviations, errors, least, most):
    rng = np.random.default_rng(3)
    levels = 0.3 * rng.multivariate_normal([0, 0], [[1, deviations], [deviations, 1]], 60)
    rows = pd.concat(two_outcomes(rng, f"s{n}", 60, own, errors) for n, own in enumerate(levels))
    own = two_outcomes(rng, "new", 2000, [0.6, 0], errors).drop(columns="z")
    hypotheses = KEYS["hypotheses"] | {"g": {"treatment": "arm", "outcome": "z"}}
    table = with_pilot(rows, own, hypotheses=hypotheses, covariates=[]).pilot_updates
    moves = table["estimate"] - table["before_estimate"]
    assert list(table["n"]) == [2000, 0]
    assert least < moves[1] / moves[0] < most


def test_a_copy_of_an_outcome_is_not_counted_twice():
    rows, own = trial(4), pilot(40)
    hypotheses = KEYS["hypotheses"] | {"g": {"treatment": "arm", "outcome": "z"}}
    once = answer(with_pilot(rows, own))
    twice = answer(with_pilot(rows.eval("z = y"), own.eval("z = y"), hypotheses=hypotheses))
    np.testing.assert_allclose(
        twice.loc[0, ANSWER].astype(float), once.loc[0, ANSWER].astype(float), atol=0.02
    )


def test_a_pilot_updates_a_ratio_and_its_risks():
    rng = np.random.default_rng(5)

    def binary(name, size, ratio, risk):
        rows = site_rows(rng, name, size, 0)
        return rows.assign(y=(rng.random(size) < risk * ratio ** rows["arm"]).astype(int))

    rows = pd.concat(
        binary(f"s{n}", 500, np.exp(rng.normal(0, 0.4)), rng.uniform(0.1, 0.3)) for n in range(8)
    )
    hypotheses = {"h": KEYS["hypotheses"]["h"] | {"scale": "ratio"}}
    results = with_pilot(rows, binary("new", 6000, 0.5, 0.35), hypotheses=hypotheses)
    row = results.pilot_updates.iloc[0]
    assert row["lower"] < 0.5 < row["upper"] < 0.65 < row["before_estimate"]
    assert row["pilot_lower"] < 0.5 < row["pilot_upper"]
    assert answer(results)["control_risk"].item() == pytest.approx(0.35, abs=0.03)
    eventless = with_pilot(rows, binary("new", 10, 1, 0), hypotheses=hypotheses).pilot_updates
    assert eventless["estimate"].item() == pytest.approx(row["before_estimate"])


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ({"pilot": pilot(30)}, "needs a target"),
        ({"path": TARGET, "pilot": pilot(30).assign(site="s1")}, "holds 's1', but the targets"),
        ({"path": TARGET, "pilot": pilot(30).query("arm == 1")}, "arm"),
        ({"path": TARGET, "pilot": pilot(30).drop(columns="y")}, "'y'"),
    ],
)
def test_an_unusable_pilot_is_refused(targets, message):
    with pytest.raises(InputError, match=message):
        quietly(trial(1, sites=3, size=40), targets=targets)


def test_a_pilot_arrives_as_a_summary_or_as_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TARGET.to_csv("target.csv", index=False)
    pilot(200).to_csv("pilot.csv", index=False)
    report = {"detailed_hypotheses": 0}
    keys = KEYS | {"site_covariates": [], "report": report, "targets": {"path": "target.csv"}}
    study = write_study(tmp_path, trial(1, sites=5), **keys)
    invoke("grid", study)
    invoke("site", "protocol.json", "data.csv", "--each", "--out", "sent")
    invoke("site", "protocol.json", "pilot.csv")
    shell(
        METAHUNT, "predict", "protocol.json", "sent", "--pilot", "new.summary.json", "--out", "out"
    )
    found = [read_output(tmp_path / "out" / "pilot_updates.csv")]
    found.append(with_pilot(trial(1, sites=5), "pilot.csv", alpha=0.2).pilot_updates)
    found.append(with_pilot(trial(1, sites=5), "new.summary.json", alpha=0.2).pilot_updates)
    for table in found:
        assert table["estimate"].item() > table["before_estimate"].item() + 0.2
        np.testing.assert_allclose(table[ANSWER], found[0][ANSWER], atol=0.05)


def test_a_published_study_takes_a_table_as_its_pilot():
    rng = np.random.default_rng(6)
    table = pd.DataFrame({"site": range(12), "y": rng.normal(0, 0.5, 12), "se": 0.1})
    own = pd.DataFrame({"site": ["new"], "y": [0.8], "se": [0.01]})
    row = quietly(
        table,
        covariates=[],
        hypotheses={"h": {"estimate": "y", "se": "se"}},
        targets={"described": {"new": {}}, "pilot": own},
    ).pilot_updates.iloc[0]
    np.testing.assert_allclose(row[ANSWER].astype(float), [0.8, 0.7804, 0.8196], atol=0.002)


def test_a_large_pilot_prevails_over_sources_that_agree():
    rows = trial(7, sites=30, size=400, tau=0)
    row = with_pilot(rows, pilot(1000, level=2), covariates=[]).pilot_updates.iloc[0]
    assert row["estimate"] == pytest.approx(row["pilot_estimate"], abs=0.02)
