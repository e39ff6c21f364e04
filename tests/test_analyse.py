"""`metahunt.analyse`, and what a study's results claim."""

import numpy as np
import pandas as pd
import pytest
from helpers import SMALL, read_output, small_data
from pandas.testing import assert_frame_equal

from metahunt import InputError, analyse

KEYS = {key: value for key, value in SMALL.items() if key != "data"} | {"tasks": ["causal"]}
ROWS = small_data()
IS_NEW = ROWS["site"] == "simulated_09"
NEW = ROWS.loc[IS_NEW, ["site", "age", "gender", "setting"]]


@pytest.fixture(scope="module")
def results():
    methods = ["metahunt_published", "diff_means"]
    return analyse(ROWS[~IS_NEW], **KEYS | {"targets": NEW, "alpha": 0.05, "methods": methods})


def test_saved_files_equal_the_tables_and_spare_the_users_own(results, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert results.save(tmp_path).stat().st_size > 50_000
    for name in ("predictions", "predicted_functions", "estimates"):
        table = getattr(results, name).replace("", np.nan).infer_objects()
        assert_frame_equal(read_output(tmp_path / f"{name}.csv"), table, check_dtype=False)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_results_print_their_answer(results):
    assert "simulated_09" in repr(results) and "simulated_09" in results._repr_html_()


def test_an_infinite_interval_is_no_coverage(results):
    published = results.estimates.query("method == 'metahunt_published'")
    assert np.isinf(published["upper"]).all()
    scores = results.scores("causal").set_index("method")
    assert np.isnan(scores.loc["metahunt_published", "coverage"])


def test_no_method_wins_by_noise():
    wins = 0
    for noise in np.random.default_rng(0).normal(size=(6, len(ROWS))):
        text = repr(analyse(ROWS.assign(outcome1=noise), **KEYS, methods=[]))
        wins += "predicts best" in " ".join(text.split())
    assert wins <= 1  # a lead of two standard errors does happen by chance


def test_other_hypotheses_rows_do_not_shrink_the_target():
    others = ROWS[~IS_NEW].assign(outcome1=np.nan, treated1=np.nan)
    plain, stacked = (
        analyse(rows, **KEYS, targets=NEW, methods=[]).predictions
        for rows in (ROWS[~IS_NEW], pd.concat([ROWS[~IS_NEW], others, others, others]))
    )
    lengths = [found["study_upper"] - found["study_lower"] for found in (plain, stacked)]
    assert lengths[1].tolist() == pytest.approx(lengths[0].tolist(), rel=0.05)


def test_a_wrong_key_is_named():
    with pytest.raises(InputError, match="unknown key 'covariats'. Did you mean 'covariates'"):
        analyse(ROWS, **KEYS, covariats=[])
