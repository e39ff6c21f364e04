"""Under default settings, no file that travels gives one person's value."""

import json

import numpy as np
import pandas as pd
import pytest
from disclosure.federation import SIZE, people, protocol, summary
from numpy.testing import assert_allclose

from metahunt.analysis.preparation import prepare, site_results
from metahunt.study.loading import load_analysis

BACKGROUNDS = {
    "usual": lambda values, rng: values,
    "zero": lambda values, rng: values * 0.0,
    "missing": lambda values, rng: values * np.nan,
    "yes or no": lambda values, rng: rng.integers(2, size=len(values)) * 1.0,
    "skewed": lambda values, rng: rng.exponential(size=len(values)).round(3),
}
PLACES = [
    (column, background)
    for column in ("y", "debt")
    for background in BACKGROUNDS
    if (column, background) != ("y", "missing")
]


def all_files(folder, rows):
    """Both kinds of protocol and of summary, without their checksums."""
    files = [protocol(folder, rows), summary(folder, rows), protocol(folder, rows, "--maximin")]
    if rows["y"].nunique() > 2 and rows["debt"].nunique() > 2:
        files.append(summary(folder, rows))
    return [{k: v for k, v in file.items() if k not in ("checksum", "protocol")} for file in files]


@pytest.mark.parametrize(("seed", "place"), list(enumerate(PLACES)), ids=str)
def test_the_files_are_the_same_whatever_an_unusual_persons_value(tmp_path, seed, place):
    """So no route, however clever, leads from them to the value."""
    (column, background), rng, rows = place, np.random.default_rng(seed), people(seed)
    rows[column] = BACKGROUNDS[background](rows[column], rng)
    person, sign, files = rng.integers(SIZE), rng.choice([-1, 1]), []
    for value, diagnosis in ((48213.7, "Huntington"), (rng.uniform(1e5, 1e7), "Kuru")):
        rows.loc[person, [column, "diagnosis"]] = sign * value, diagnosis
        files.append(all_files(tmp_path, rows))
    assert files[0] == files[1]


@pytest.mark.parametrize("options", [(), ("--maximin",)])
@pytest.mark.parametrize("events", [1, 4])
def test_few_events_are_counted_by_arm_and_tied_to_no_covariate(tmp_path, options, events):
    rows, answers = people(), []
    protocol(tmp_path, rows, *options)
    treated = rows.query("arm == 1")["id"]
    for chosen in (treated[:events], treated[-events:]):
        answers.append(summary(tmp_path, rows.assign(y=rows["id"].isin(chosen) * 1))["results"])
    numbers = [pd.json_normalize(answer).drop(columns="excluded") for answer in answers]
    pd.testing.assert_frame_equal(*numbers)
    first = answers[0][0]
    assert first["flat"]
    if options:
        assert_allclose(first["regression"]["coef"], [events / 60, 0, 0, 0, 0, 0])
    else:
        assert_allclose([first["estimate"], first["adjusted"], *first["values"]], events / 60)
        assert first["n_treated"] == 60


def test_a_lone_value_in_one_arm_is_hidden_though_the_other_arm_has_many(tmp_path):
    rows = people()
    protocol(tmp_path, rows)
    rows["y"] *= rows["arm"]
    rows.loc[rows["arm"].idxmin(), "y"] = 5.31
    causal, prediction = summary(tmp_path, rows)["results"]
    assert prediction["estimate"] - causal["estimate"] / 2 == pytest.approx(0, abs=1e-12)


def test_a_covariate_of_two_people_is_not_given_by_its_mean_and_variance(tmp_path):
    rows = people().assign(debt=0.0)
    rows.loc[:1, "debt"] = 700.5, 912.25
    target = protocol(tmp_path, rows)["targets"][0]
    for profile in (target, summary(tmp_path, rows)["profile"]):
        assert profile["means"]["debt"] == profile["variances"]["debt"] == 0


@pytest.mark.parametrize("seed", range(3))
def test_no_cell_of_the_grid_sums_to_one_persons_value(tmp_path, seed):
    rows = people(seed)
    rows.loc[rows["debt"].cumsum() > 6000, "debt"] = 0  # about eight debtors are left
    rows.loc[:20, "income"] = np.nan
    grid = protocol(tmp_path, rows)["grid"]
    weights = np.array(grid["weights"]["clinic"])
    debts = np.array(grid["points"]["debt"])[grid["indices"]["clinic"]]
    assert not np.isclose(
        (debts * weights * SIZE)[:, None], rows["debt"][rows["debt"] > 0].to_numpy()
    ).any()
    assert weights @ debts == pytest.approx(rows["debt"].mean())
    assert str(rows["income"].median()) not in json.dumps(grid)


def test_regressions_of_two_outcomes_do_not_differ_by_one_persons_covariates(tmp_path):
    rows = people().assign(z=people(1)["y"])
    rows.loc[17, "z"] = np.nan
    hypotheses = {name: {"treatment": "arm", "outcome": name} for name in "yz"}
    protocol(tmp_path, rows, "--maximin", hypotheses=hypotheses)
    first, second = (
        np.multiply(result["regression"]["covariate_means"], result["n"])
        for result in summary(tmp_path, rows)["results"]
    )
    assert not np.isclose(abs(first - second)[1], rows["age"]).any()


def test_a_pooled_run_has_the_same_gate_only_with_a_private_grid(tmp_path):
    wild = people(1).assign(site="wild")
    wild.loc[3, ["y", "income"]] = 900, 1e6
    others = [people(seed).assign(site=name) for seed, name in enumerate("ab", 2)]
    protocol(tmp_path, pd.concat([people(), wild, *others]))
    sent, study = summary(tmp_path, wild)["results"], load_analysis(str(tmp_path / "study.yaml"))

    def pooled(private):
        own = study.changed(grid=study.grid.changed(private=private))
        rows, layout = prepare(tmp_path / "data.csv", own)
        return list(site_results(rows.at(["wild"]), layout, own))

    for ours, theirs in zip(pooled(True), sent, strict=True):
        assert ours.top_coded and theirs["top_coded"]
        assert_allclose([ours.estimate, *ours.values], [theirs["estimate"], *theirs["values"]])
    assert pooled(False)[1].estimate == pytest.approx(wild["y"].mean())


def test_ordinary_data_pass_unchanged(tmp_path):
    rows = people()
    protocol(tmp_path, rows)
    answer = summary(tmp_path, rows)
    causal, prediction = answer["results"]
    assert prediction["estimate"] == pytest.approx(rows["y"].mean())
    assert causal["estimate"] == pytest.approx(np.diff(rows.groupby("arm")["y"].mean())[0])
    assert answer["profile"]["variances"]["debt"] == pytest.approx(rows["debt"].var(ddof=0))
    assert np.ptp(prediction["values"]) > 1
