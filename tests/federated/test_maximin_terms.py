import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, invoke, needs_shared, small_data, write_study

from metahunt.estimators.maximin.restriction import restricted
from metahunt.estimators.maximin.summaries import summarise_site


def test_a_restricted_summary_equals_the_fit_without_the_column():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, 3)) @ rng.normal(size=(3, 3)), columns=list("abc"))
    y = X @ [1, 2, 3] + rng.normal(size=60)
    direct = summarise_site(X[["a", "c"]], y)
    for method in ("ols", "lasso"):
        derived = restricted(summarise_site(X, y, method), ["a", "c"])
        assert derived.coef == pytest.approx(direct.coef)
        assert derived.noise_variance == pytest.approx(direct.noise_variance)


def test_a_term_gives_way_before_most_of_the_sites(tmp_path):
    rows = small_data()
    rows.loc[rows["site"] > "simulated_03", "gender"] = "female"
    printed = invoke("maximin", write_study(tmp_path, rows), "--out", tmp_path / "out")
    assert "'gender=male' (6 of 9 sites)" in " ".join(printed.split())
    assert pd.read_csv(tmp_path / "out/tables/maximin.csv")["term"].tolist() == ["treated1", "age"]
    assert len(pd.read_csv(tmp_path / "out/tables/maximin_weights.csv")) == 9


@needs_shared
def test_star_keeps_its_schools(tmp_path):
    study = write_study(
        tmp_path,
        pd.read_csv(SHARED / "star" / "star.csv"),
        site="schoolidk",
        covariates=["gender", "ethnicity", "birth", "lunchk"],
        site_covariates=[],
        hypotheses={
            "reading": {
                "treatment": "stark",
                "treated": "small",
                "control": "regular",
                "outcome": "readk",
            }
        },
    )
    invoke("maximin", study, "--out", tmp_path / "out")
    assert len(pd.read_csv(tmp_path / "out/tables/maximin_weights.csv")) >= 70


def test_a_survival_outcome_reaches_survmaximin_pooled_and_federated(tmp_path):
    pytest.importorskip("sksurv")
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1600, 2)), columns=["shared", "fickle"])
    rows["site"] = np.repeat(list("abcd"), 400)
    risk = 0.7 * rows["shared"] + 0.7 * rows["fickle"] * np.repeat([1, -1, 1, -1], 400)
    death = rng.exponential(np.exp(-risk))
    rows = rows.assign(days=np.minimum(death, 2), died=1 * (death < 2))
    hypotheses = {"death": {"outcome": "days", "event": "died"}}
    study = write_study(
        tmp_path, rows, covariates=["shared", "fickle"], site_covariates=[], hypotheses=hypotheses
    )
    assert "log hazard ratios" in invoke("maximin", study, "--out", tmp_path / "pooled").lower()
    invoke("grid", study, "--maximin", "--out", protocol := tmp_path / "protocol.json")
    invoke("site", protocol, tmp_path / "data.csv", "--each", "--out", tmp_path / "in")
    invoke("predict", protocol, tmp_path / "in", "--out", tmp_path / "federated")
    pooled, federated = (
        pd.read_csv(tmp_path / name / "tables/maximin.csv")["estimate"].tolist()
        for name in ("pooled", "federated")
    )
    assert pooled == pytest.approx([0.7, 0], abs=0.15)
    assert federated == pytest.approx(pooled)
