"""One site spelled two ways must never count as two: a target would then predict itself."""

import unicodedata

import pytest
from helpers import invoke, small_data, write_study

from metahunt.analysis.preparation import prepare
from metahunt.core.errors import InputError
from metahunt.study.loading import load_study

COMPOSED = "Zürich"
DECOMPOSED = unicodedata.normalize("NFD", COMPOSED)


@pytest.fixture
def rows():
    return small_data(sites=5).replace({"simulated_05": COMPOSED})


def layout_of(folder, rows, **settings):
    return prepare(folder / "data.csv", load_study(write_study(folder, rows, **settings)))[1]


def write_target(folder, rows, name):
    rows[rows["site"] == COMPOSED].drop(columns="site").to_csv(folder / f"{name}.csv", index=False)
    return folder / f"{name}.csv"


def test_either_form_of_an_accent_names_the_site_in_a_study_file(tmp_path, rows):
    learners = {DECOMPOSED: {"prediction": "sklearn.linear_model.Ridge"}}
    layout = layout_of(tmp_path, rows, targets={"sites": [DECOMPOSED]}, site_learners=learners)
    assert layout.new == [COMPOSED] and COMPOSED not in layout.sources
    assert list(load_study(tmp_path / "study.yaml").site_learners) == [COMPOSED]


@pytest.mark.parametrize("name", ["zürich", "ZÜRICH"])
def test_a_target_in_another_case_is_refused_in_a_pooled_study(tmp_path, rows, name):
    targets = {"path": write_target(tmp_path, rows, name).name}
    with pytest.raises(InputError, match="differ only in letter case"):
        layout_of(tmp_path, rows, targets=targets)
    assert "differ only" in invoke(
        "maximin", tmp_path / "study.yaml", "--out", tmp_path / "out", fails=True
    )
    apart = {"path": "data.csv", "case_sensitive_sites": True}
    assert COMPOSED in layout_of(tmp_path, rows, targets=targets, data=apart).sources


@pytest.mark.parametrize("options", [[], ["--maximin"]])
def test_the_coordinator_knows_a_site_however_it_is_spelled(tmp_path, rows, options):
    study, protocol = write_study(tmp_path, rows), tmp_path / "protocol.json"
    own = write_target(tmp_path, rows, COMPOSED)
    invoke("grid", study, "--target", DECOMPOSED, "--out", protocol, *options)
    invoke("site", protocol, tmp_path / "data.csv", "--each", "--out", tmp_path / "in")
    predict = ["predict", protocol, tmp_path / "in", "--out", tmp_path / "out"]
    for name, message in [(DECOMPOSED, "is a duplicate"), ("zürich", "differ only")]:
        invoke("site", protocol, own, "--name", name, "--out", tmp_path / "again.json")
        assert message in invoke(*predict, tmp_path / "again.json", fails=True)

    sources = sorted((tmp_path / "in").glob("simulated*"))
    target = ["--target-data", own] if options else []
    predict = ["predict", protocol, *sources, tmp_path / "again.json", *target]
    assert "differ only" in invoke(*predict, "--out", tmp_path / "out", fails=True)


def test_sites_that_differ_only_in_case_can_be_federated_when_declared(tmp_path, rows):
    rows = rows.replace({"simulated_01": "a", "simulated_02": "A"})
    study = write_study(tmp_path, rows, data={"path": "data.csv", "case_sensitive_sites": True})
    protocol = tmp_path / "protocol.json"
    invoke("grid", study, "--target", COMPOSED, "--out", protocol)
    invoke("site", protocol, tmp_path / "data.csv", "--each", "--out", tmp_path / "in")
    invoke("predict", protocol, tmp_path / "in", "--out", tmp_path / "out")
    estimates = (tmp_path / "out" / "estimates.csv").read_text()
    assert ",a," in estimates and ",A," in estimates
