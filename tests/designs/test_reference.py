"""A site's own estimate agrees with R's survey, estimatr, survival and metafor."""

import json

import pandas as pd
import pytest
from helpers import ROOT
from trials import own_results

FOLDER = ROOT / "tests" / "reference" / "designs"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
SAME_FORMULA = {
    "clusters",
    "clusters_with_both_arms",
    "blocks",
    "blocked_clusters",
    "pairs",
    "weights",
    "weighted_blocks",
    "stratified_mean",
    "clustered_survival",
}
SAME_FREEDOM = {"clusters", "clusters_with_both_arms", "pairs", "clustered_survival"}


@pytest.mark.parametrize("name", ANSWERS)
def test_a_site_agrees_with_r(name):
    answer, rows = ANSWERS[name], pd.read_csv(FOLDER / "rows.csv")
    rows = rows[rows["first"] == 1] if name == "pairs" else rows
    rows = pd.concat([rows.assign(site=site) for site in "abc"])
    result = own_results(rows, answer["keys"])[0]
    assert result.estimate == pytest.approx(answer["estimate"], rel=1e-7)
    if "se" in answer:
        assert result.se == pytest.approx(answer["se"], rel=1e-9 if name in SAME_FORMULA else 0.03)
    if name in SAME_FREEDOM:
        assert result.freedom == pytest.approx(answer["df"])
