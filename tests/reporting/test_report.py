"""The report says what the tables hold, in the study's own words, and no more than is known."""

import copy
import re

import numpy as np
import pandas as pd
import pytest

from metahunt import analyse
from metahunt.core.errors import InputError, MetaHuntWarning
from metahunt.reporting.study.contents import Contents
from metahunt.reporting.study.forest import subgroups_plot
from metahunt.reporting.study.held_out import HeldOut
from metahunt.reporting.study.methods_text import methods_text
from metahunt.reporting.study.report import study_report
from metahunt.reporting.study.wording import Wording, chance

ARMS = {"treatment": "arm", "treated": "tPA", "control": "SK"}
KEYS = {
    "site": "site",
    "covariates": ["ward", "smoker"],
    "site_covariates": ["latitude"],
    "randomised": True,
    "tasks": ["causal"],
    "methods": [],
    "learners": {"causal": "linear"},
}


def trial(sites=8, size=500):
    """tPA cuts deaths from 40% to 20%, and saves more in the north and in the ICU."""
    rng, count = np.random.default_rng(3), sites * size
    site, treated = np.arange(count) // size, rng.random(count) < 0.5
    ward = rng.choice(["ICU", "General"], count)
    return pd.DataFrame(
        {
            "site": np.where(site == 3, "Oslo", np.char.add("H", site.astype(str))),
            "latitude": 30 + 4 * site,
            "ward": ward,
            "smoker": rng.integers(2, size=count),
            "arm": np.where(treated, "tPA", "SK"),
            "died": (rng.random(count) < 0.4 - 0.2 * treated).astype(int),
            "cost": rng.normal(900, 50, count) - treated * (20 * site + 60 * (ward == "ICU")),
        }
    )


def run(hypotheses, **more):
    return analyse(trial(), **KEYS | {"hypotheses": hypotheses} | more)


def summary(results):
    return " ".join(repr(results).split())


def texts(figure):
    return [text.get_text().strip() for text in figure.texts]


@pytest.fixture(scope="module")
def results():
    hypotheses = {"death": ARMS | {"outcome": "died"}, "cost": ARMS | {"outcome": "cost"}}
    return run(hypotheses, targets={"sites": ["Oslo"]}, report={"units": {"cost": "euros"}})


@pytest.fixture(scope="module")
def ratio():
    return run({"death": ARMS | {"outcome": "died", "scale": "ratio"}})


def test_it_leads_with_the_prediction_in_the_studys_words(results):
    found = re.match(
        r"study At 'Oslo', the rate of 'died' is predicted to be (\S+) percentage points lower "
        r"with tPA than with SK \(95% interval: (\S+) lower to (\S+) lower\)\. The chance that it "
        r"is higher \(a positive effect\) is under 1%",
        summary(results),
    )
    own = results.predictions.query("method == 'metahunt' and hypothesis == 'death'").iloc[0]
    expected = -100 * own[["estimate", "lower", "upper"]].to_numpy(float)
    assert list(map(float, found.groups())) == pytest.approx(expected, abs=0.51)
    assert re.search(r"'cost' is predicted to be [\d.]+ euros lower with tPA", summary(results))
    assert "Std. MSE" not in summary(results) and len(repr(results).splitlines()) < 50


def test_it_names_what_was_planted_and_nothing_else(results):
    text = summary(results)
    assert "'latitude' helps to explain why sites differ in 'cost' (" in text
    assert "varies between people by more than noise, with 'ward'." in text
    assert "For 'death', there is no clear sign" in text


def test_without_a_target_it_leads_with_a_new_site(ratio):
    found = re.match(
        r"study At a new site like these, the risk of 'died' is predicted to be (\S+)% lower with "
        r"tPA than with SK: a risk ratio of (\S+) ",
        summary(ratio),
    )
    expected = ratio.typical["estimate"].item()
    assert [1 - float(found[1]) / 100, float(found[2])] == pytest.approx([expected] * 2, abs=0.006)


def test_the_forest_plot_shows_the_tables(results, ratio):
    figure = results.forest_plot()
    (axes,) = figure.axes
    pooled = 100 * results.overall.iloc[0][["lower", "upper"]].to_numpy(float)
    (diamond,) = axes.patches
    assert np.sort(diamond.get_xy()[:, 0])[[0, -1]] == pytest.approx(pooled)
    starts = sorted(segment[0, 0] for segment in axes.collections[0].get_segments())
    own = results.site_effects.query("hypothesis == 'death'")["own_lower"]
    new = results.predictions.query("method == 'metahunt' and hypothesis == 'death'")["lower"]
    assert starts == pytest.approx(sorted(100 * pd.concat([own, new])))
    assert {"H0", "H7", "Pooled, 7 sites", "Predicted: Oslo"} <= set(texts(figure))
    assert (axes.get_xscale(), axes.lines[0].get_xdata()[0]) == ("linear", 0)
    (axes,) = ratio.forest_plot().axes
    assert (axes.get_xscale(), axes.lines[0].get_xdata()[0]) == ("log", 1)


def test_unknown_names_are_refused(results):
    with pytest.raises(InputError, match="Did you mean 'death'"):
        results.forest_plot("deaths")
    with pytest.raises(InputError, match="no task 'prediction'"):
        results.forest_plot("death", "prediction")
    with pytest.raises(InputError, match=r"report\.units: 'costs' is no hypothesis"):
        run({"cost": ARMS | {"outcome": "cost"}}, report={"units": {"costs": "euros"}})


def test_groups_keep_their_labels(results):
    figure = subgroups_plot(Contents(results), results.subgroups.query("hypothesis == 'cost'"))
    assert {"ward", "ICU", "General", "smoker", "0", "1"} <= set(texts(figure))


def test_an_infinite_interval_is_not_counted(results):
    check = HeldOut(Contents(results), "causal")
    rows = check.estimates
    check.estimates = rows.assign(upper=rows["upper"].where(rows["site"] == "H0", np.inf))
    assert " of 2 cases" in check.summary()


def test_intervals_that_miss_are_called_too_short(results):
    check = HeldOut(Contents(results), "causal")
    check.estimates = check.estimates.assign(lower=lambda rows: rows["upper"])
    assert "in 0 of 14 cases (0%). That is too few" in check.summary()
    assert "too few" not in summary(results)


def test_only_a_replication_leads_with_the_contest(results):
    def contest(findings):
        report = study_report(findings, [])
        return next((n, s.folded) for n, s in enumerate(report.sections) if "best" in s.title)

    replication = copy.copy(results)
    report = results.study.report.changed(published={"causal": {"site_mean": (1, 0.95, 1)}})
    replication.study = results.study.changed(report=report)
    assert contest(replication) == (0, False) and "Std. MSE" in summary(replication)
    assert contest(results)[0] > 3 and contest(results)[1]


def test_the_methods_paragraph_follows_the_settings(results, ratio):
    paragraph, *references = methods_text(Contents(results))
    for part in ("from 7 sites (3,500 participants)", "a linear model", "(latitude)", "95%"):
        assert part in paragraph
    assert "log scale" not in paragraph and "log scale" in methods_text(Contents(ratio))[0]
    cited = re.findall(r"(\w+)(?: et al\.| and \w+)?, \d{4}", paragraph)
    assert sorted(cited) == [entry.split(",")[0] for entry in references]


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ((1234.56, 401.2, 2067.9), "1,235 (401 to 2,068)"),
        ((0.012345, -0.00004, 0.0247), "0.012 (0.000 to 0.025)"),
        ((-2.5e-11, -4e-11, -1e-11), "−2.5e−11 (−4e−11 to −1e−11)"),
        ((3.0, -np.inf, np.inf), "3.00 (−∞ to ∞)"),
        ((0.0, 0.0, 0.0), "0.00 (0.00 to 0.00)"),
    ],
)
def test_rounding_follows_the_interval(results, numbers, expected):
    assert Wording(results.study, "causal", "cost", False).span(*numbers) == expected


def test_no_chance_is_certain():
    assert [chance(p) for p in (0, 0.004, 0.5, 0.996)] == ["under 1%"] * 2 + ["50%", "over 99%"]


@pytest.mark.parametrize(
    ("values", "named", "expected"),
    [
        ((1, 0), {}, "lower with the treatment ('arm') than without it"),
        ((1, 0), {"treated": 0}, "higher with arm = 0 than with arm = 1"),
        (("tPA", "SK"), {"treated": "TPA"}, "lower with tPA than with SK"),
    ],
)
def test_arms_are_named_as_the_data_have_them(values, named, expected):
    rows = trial(sites=4, size=200)
    rows["arm"] = np.where(rows["arm"] == "tPA", *values)
    hypotheses = {"death": {"treatment": "arm", "outcome": "died"} | named}
    assert expected in summary(analyse(rows, **KEYS, hypotheses=hypotheses))


def test_a_pilot_and_the_next_steps_are_told():
    rows = trial(size=200)
    oslo, others = rows[rows["site"] == "Oslo"], rows[rows["site"] != "Oslo"]
    found = analyse(
        others,
        **KEYS,
        hypotheses={"cost": ARMS | {"outcome": "cost"}},
        targets={"path": oslo[["site", "latitude", "ward", "smoker"]], "pilot": oslo[:40]},
        decisions={
            "thresholds": {"cost": -90},
            "candidates": {"described": {"Near": {"latitude": 42}, "Far": {"latitude": 80}}},
        },
    )
    before = re.search(r"pilot of 40 people; without that, .* was −([\d.]+) \(", summary(found))
    assert -float(before[1]) == pytest.approx(found.pilot_updates["before_estimate"][0], abs=0.5)
    above = found.predictions["chance_above_threshold"][0]
    assert f"is above −90 is {chance(above)}" in summary(found)
    best = found.next_sites.query("rank == 1")["candidate"].item()
    assert f"a study at {best!r}" in summary(found)
    assert {"Oslo, before pilot", "Oslo, after pilot"} <= set(texts(found.forest_plot()))


def test_many_targets_get_a_table_and_crowd_out_no_note():
    rows = trial(sites=5, size=200)
    rows.loc[0, "cost"] = 999_999
    described = {f"T{number}": {"latitude": 31 + number / 2} for number in range(30)}
    hypotheses = {"cost": ARMS | {"outcome": "cost"}}
    with pytest.warns(MetaHuntWarning):
        found = analyse(rows, **KEYS, hypotheses=hypotheses, targets={"described": described})
    assert "the first 16 of 30 rows" in summary(found) and "999999" in summary(found)
    assert summary(found).count("is not described") == 3
    assert len(repr(found).splitlines()) < 60


def test_a_forest_of_many_sites_stays_small():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"site": range(400), "y": rng.normal(size=400), "se": 0.5})
    hypotheses = {"first": {"estimate": "y", "se": "se"}}
    found = analyse(table, site="site", hypotheses=hypotheses, methods=[], validation_sites=3)
    figure = found.forest_plot()
    assert figure.get_figheight() < 9 and len(figure.texts) < 30
    assert {str(table["y"].idxmax()), "Pooled, 400 sites"} <= set(texts(figure))


def test_a_site_without_events_in_an_arm_is_listed_and_no_weights_are_claimed():
    rows = trial(sites=5, size=200)
    rows.loc[(rows["site"] == "H0") & (rows["arm"] == "tPA"), "died"] = 0
    hypotheses = {"death": ARMS | {"outcome": "died", "scale": "ratio"}}
    shown = texts(analyse(rows, **KEYS, hypotheses=hypotheses).forest_plot())
    assert shown[shown.index("H0") + 1] == "no estimate" and "Weight" not in shown
