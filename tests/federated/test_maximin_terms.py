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
