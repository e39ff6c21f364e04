import json
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from metahunt import InputError, MetaHuntError, SurvMaximin
from metahunt.estimators.maximin.survival import concordance, cox_coefficients

pytest.importorskip("sksurv")
NAMES = ["shared", "flips", "proxy", "noise"]


def centre(seed, flip, rows=600):
    generator = np.random.default_rng(seed)
    X = pd.DataFrame(generator.standard_normal((rows, 4)), columns=NAMES)
    X["proxy"] = 0.8 * X.shared + 0.6 * X.proxy
    death = generator.exponential(np.exp(-X.shared - flip * X.flips))
    censoring = generator.exponential(3, rows)
    return X, (np.minimum(death, censoring), death <= censoring)


@pytest.fixture(scope="module")
def sources():
    return tuple(zip(centre(0, 1.0), centre(1, 1.2), centre(2, -0.6), strict=True))


def test_the_score_keeps_what_is_shared_and_beats_the_average_at_a_contrary_target(sources):
    X, y = centre(3, -0.8)
    fit = SurvMaximin().fit(*sources, X)
    assert_allclose(fit.site_coef_[:, 1], [1.0, 1.2, -0.6], atol=0.2)
    assert_allclose(fit.coef_, [1, 0, 0, 0], atol=0.2)
    assert fit.score(X, y) > concordance(X @ fit.site_coef_.mean(axis=0), y) + 0.05
    assert_allclose(clone(fit).set_params(delta=1e6).fit(*sources, X).weights_, 1 / 3, atol=1e-4)


def test_shared_coefficients_give_the_result_from_rows_in_any_units(sources):
    X, _ = centre(3, 0)
    units = np.array([1e3, 1, 1e-3, 5])
    sent = [json.dumps(cox_coefficients(Z * units + 9, y)) for Z, y in zip(*sources, strict=True)]
    moved = (X * units + 9)[NAMES[::-1]]
    federated = SurvMaximin().fit_coefficients([json.loads(text) for text in sent], moved)
    assert_allclose(federated.predict(moved), SurvMaximin().fit(*sources, X).predict(X), atol=1e-5)


def test_a_covariate_that_the_target_lacks_passes_to_its_proxy(sources):
    fit = SurvMaximin().fit(*sources, centre(3, 0)[0].drop(columns="shared"))
    assert_allclose(fit.site_coef_[:, 1], 0.8, atol=0.2)


def test_concordance_accepts_each_form_of_outcome():
    from sksurv.util import Surv

    times, events = np.arange(1.0, 21), np.arange(20) % 4 != 3
    table = pd.DataFrame({"event": events.astype(int), "time": times})
    for y in ((times, events), table, Surv.from_arrays(events, times, "dead", "days")):
        assert concordance(-times, y) == 1
        assert concordance(times, y) == 0


def test_more_covariates_than_events_still_fit():
    X, y = centre(0, 0, rows=40)
    wide = np.column_stack([X.shared, np.random.default_rng(5).standard_normal((40, 60))])
    coef = cox_coefficients(wide, y)
    assert np.count_nonzero(coef) < 15
    assert coef.argmax() == 0


def test_bad_outcomes_are_named():
    X, (times, events) = centre(0, 0)
    for y, message in [
        (times, "pair"),
        ((events, times), "events must be 1"),
        ((times, 0 * events), "10 events"),
        ((times[:5], events[:5]), "600 rows"),
    ]:
        with pytest.raises(InputError, match=message):
            SurvMaximin().fit([X], [y], X)


def test_a_missing_extra_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "sksurv.linear_model", None)
    with pytest.raises(MetaHuntError, match="`survival` extra"):
        cox_coefficients(*centre(0, 0))
