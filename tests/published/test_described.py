"""Means and shares stand in for a target's rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from metahunt import analyse
from metahunt.core.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::metahunt.core.errors.MetaHuntWarning")
STUDY = {
    "site": "site",
    "covariates": ["age", "sex", "smoker"],
    "site_covariates": ["urban"],
    "hypotheses": {"h": {"treatment": "arm", "outcome": "y"}},
    "randomised": True,
    "tasks": ["causal"],
    "methods": [],
    "trees": {"causal": 8},
    "validation_sites": 3,
    "grid": {"max_points": 150},
}
OSLO = {"age": 58, "sex": {"F": 0.7, "M": 0.3}, "smoker": 0.2, "urban": 1}


def people(rng, site, size, age, female, urban):
    ages = rng.normal(age, 10, size)
    sex = np.where(rng.random(size) < female, "F", "M")
    smoker = (rng.random(size) < expit((45 - ages) / 15)).astype(int)
    return pd.DataFrame({"site": site, "age": ages, "sex": sex, "smoker": smoker, "urban": urban})


def trial(seed=0, sites=8, size=150):
    rng = np.random.default_rng(seed)
    rows = pd.concat(
        [people(rng, f"s{n}", size, rng.normal(50, 3), 0.5, n % 2) for n in range(sites)],
        ignore_index=True,
    )
    z = (rows["age"] - 50) / 10
    effect = 0.6 * z + 0.1 * z**2 + 0.5 * (rows["sex"] == "F") + 0.3 * rows["urban"]
    effect += np.repeat(rng.normal(0, 0.2, sites), size)
    arm = rng.integers(0, 2, len(rows))
    return rows.assign(arm=arm, y=arm * effect + z / 2 + rng.normal(size=len(rows)))


ROWS = trial()


def described(description=OSLO, rows=ROWS, **changes):
    return analyse(rows, **STUDY | {"targets": {"described": {"Oslo": description}}} | changes)


def default(results):
    return results.predictions.set_index("method").loc["metahunt"]


def gap_in_standard_errors(seed):
    rows, target = trial(seed), people(np.random.default_rng([seed, 1]), "Oslo", 400, 57, 0.7, 1)
    description = target[["age", "smoker", "urban"]].mean().to_dict()
    description["sex"] = target["sex"].value_counts(normalize=True).to_dict()
    own = default(analyse(rows, **STUDY | {"targets": target, "grid": {}}))
    found = default(described(description, rows, grid={}))
    return (found["estimate"] - own["estimate"]) / ((own["upper"] - own["lower"]) / 3.92)


@pytest.mark.parametrize("seed", range(3))
def test_a_description_predicts_as_the_targets_rows_do(seed):
    assert abs(gap_in_standard_errors(seed)) < 0.2


def test_the_listed_points_have_the_means_and_are_nobodys_row():
    results = described(limits={"min_cell_size": 1}, grid={})
    points = results.predicted_functions
    found = points["weight"] @ points.assign(sex=points["sex"] == "f")[["age", "sex", "smoker"]]
    assert found.tolist() == pytest.approx([58, 0.7, 0.2], abs=0.005)
    assert np.abs(points["age"].to_numpy()[:, None] - ROWS["age"].to_numpy()).min() > 1e-9
    table = results.matching
    assert table["matched"].tolist() == pytest.approx([58, 0.7, 0.3, 0.2], abs=0.005)
    # Shifting a normal by d standard deviations leaves exp(−d²) of its effective size.
    shift = (58 - ROWS["age"].mean()) / ROWS["age"].std()
    share = table["effective_size"][0] / len(ROWS)
    assert share == pytest.approx(np.exp(-(shift**2)) / 1.16, abs=0.08)
    assert not any("Oslo" in note for note in results.notes)


def test_a_thin_or_poor_match_is_noted():
    notes = " ".join(described({"age": ROWS["age"].max() - 0.5, "urban": 0}).notes)
    assert "poorly matched in 'age'" in notes
    assert "rests on few reference participants" in notes
    assert "not described in 'sex', 'smoker'" in notes


def test_a_named_method_that_needs_the_targets_rows_is_noted():
    def noted(results):
        return [note.split(",")[0] for note in results.notes if "gives no prediction" in note]

    assert noted(described(methods=["ebal", "diff_means"])) == [
        "ebal gives no prediction for 'Oslo'"
    ]
    assert not noted(described(methods=["ebal"], targets={"sites": ["s0"]}))


def test_values_may_be_typed_in_any_usual_way():
    typed = {"age": "58.0", "sex": {"f": "0.70", "m": 0.3}, "urban": True}
    typed["smoker"] = {"yes": 0.2, "no": 0.8}
    assert default(described(typed))["estimate"] == pytest.approx(default(described())["estimate"])


def test_site_covariates_alone_describe_a_target():
    targets = {"described": {"town": {"urban": 1}, "farm": {"urban": "no"}}}
    rows = ROWS.assign(y=ROWS["y"] + 2 * ROWS["arm"] * ROWS["urban"])
    for covariates in ([], ["age"]):
        found = described(rows=rows, targets=targets, covariates=covariates).predictions
        found = found[found["method"] == "metahunt"].set_index("site")["estimate"]
        assert found["town"] - found["farm"] == pytest.approx(2.3, abs=0.7)


def test_a_described_source_gives_up_its_outcomes():
    rows = ROWS.assign(site=ROWS["site"].replace("s0", "Oslo"))
    without = described(rows=rows[rows["site"] != "Oslo"])
    assert default(described(rows=rows))["estimate"] == default(without)["estimate"]


def test_other_reference_rows_may_be_given(tmp_path):
    survey = people(np.random.default_rng(1), "", 300, 58, 0.7, 1).drop(columns=["site", "urban"])
    survey.to_csv(tmp_path / "survey.csv", index=False)
    targets = {"described": {"Oslo": OSLO}, "reference": tmp_path / "survey.csv"}
    assert 250 < described(targets=targets).matching["effective_size"][0] <= 300


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"age": 580}, r"Oslo\.age: .* mean of 580"),
        ({"smoker": 20}, r"Oslo\.smoker: .*share lies between 0 and 1"),
        ({"urban": 2}, r"Oslo\.urban: .*share lies between 0 and 1"),
        ({"age": "old"}, r"Oslo\.age: .*give a mean"),
        ({"age": [50, 60]}, r"Oslo\.age needs a mean"),
        ({"age": float("nan")}, r"Oslo\.age: .*give a mean"),
        ({"sex": {"F": 0.5, "M": 0.4}}, r"Oslo\.sex: the shares sum to 0.9"),
        ({"sex": {"F": 46, "M": 54}}, r"Oslo\.sex: the share of 'F' is 46"),
        ({"sex": {"F": 0.5, "X": 0.5}}, r"Oslo\.sex: the data have no level 'X'"),
        ({"sex": 0.46}, r"Oslo\.sex: this is a category"),
        ({"agee": 50}, "'agee' is no covariate. Did you mean 'age'"),
        ({"urban": None}, "lacks the site covariate 'urban'"),
        ({"sex": "M", "smoker": 0.5}, "values of 'sex', 'smoker' cannot hold together"),
    ],
)
def test_an_impossible_description_is_refused_by_name(change, message):
    rows = ROWS.assign(smoker=ROWS["smoker"] * (ROWS["sex"] == "F"))
    with pytest.raises(InputError, match=message):
        described({name: own for name, own in (OSLO | change).items() if own is not None}, rows)
