import pytest
from helpers import ROOT, SMALL, invoke, write_study

from metahunt import InputError
from metahunt.study.loading import ANALYSES, load_study, resolve_study
from metahunt.study.schema import SCHEMAS, schema_text
from metahunt.study.settings import Study


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.yaml")), ids=lambda p: p.name)
def test_bundled_studies_are_valid_and_resolve_once(path):
    study = load_study(path)
    assert resolve_study(study.as_json(), ROOT, "again") == study


@pytest.mark.parametrize(
    "change, message",
    [
        ({"covariats": []}, "unknown key 'covariats'. Did you mean 'covariates'"),
        ({"hypotheses": {"h": {"outcom": "y"}}}, "unknown key 'hypotheses.h.outcom'"),
        ({"alpha": 5}, "alpha: this should be less than 1, but is 5"),
        ({"covariates": ["outcome1"]}, "'outcome1' is the site or an outcome"),
        ({"columns": {"age": {"from": "Outcome1"}}}, "'age' is the site or an outcome, or is made"),
        ({"columns": {"age": {"add": 1, "where": {"outcome1": 0}}}}, "'age' is the site or"),
        ({"columns": {"outcome1": {"from": "age", "add": 1}}}, "'age' is the site or"),
        ({"covariates": ["treated1"]}, "both the treatment of first and a covariate"),
        ({"learners": {"causal": "os.system"}}, "unknown learner"),
        (
            {
                "learners": {
                    "causal": {"name": "econml.grf.CausalForest", "params": {"n_estimators": 50}}
                }
            },
            "multiple of 4",
        ),
    ],
)
def test_mistakes_are_named_before_anything_runs(change, message, tmp_path):
    with pytest.raises(InputError, match=message):
        resolve_study(SMALL | change, tmp_path, "study.yaml")


def test_a_site_covariate_may_be_made_from_the_sites_name(tmp_path):
    columns = {"setting": {"from": "site", "groups": {"lab": ["a"]}, "otherwise": "online"}}
    study = resolve_study(SMALL | {"columns": columns}, tmp_path, "study.yaml")
    assert "setting" in study.site_covariates


def test_yaml_keeps_names_as_typed(tmp_path):
    path = tmp_path / "study.yaml"
    path.write_text(
        "name: x\nsite: s\nhypotheses: {no: {outcome: 2020}}\n"
        "targets: {sites: [007, NO, 2.10, 2.1]}\n"
    )
    study = load_study(path)
    assert study.hypotheses["no"].outcome == "2020"
    assert study.targets.sites == ["007", "NO", "2.10", "2.1"]
    path.write_text(path.read_text() + "name: y\n")
    with pytest.raises(InputError, match="'name' appears twice, on line 5"):
        load_study(path)


def test_init_drafts_a_study_that_check_accepts(tmp_path):
    write_study(tmp_path)
    invoke("init", tmp_path / "data.csv", "--out", tmp_path / "draft.yaml")
    study = load_study(tmp_path / "draft.yaml")
    assert study.covariates == ["age", "gender", "politics"]
    assert study.site_covariates == ["setting", "abroad"]
    assert study.hypotheses["outcome1"].treatment == "treated1"
    assert "9 source sites" in invoke("check", tmp_path / "draft.yaml")
    assert "exists" in invoke(
        "init", tmp_path / "data.csv", "--out", tmp_path / "data.csv", fails=True
    )


def test_every_key_is_documented():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    schema = Study.model_json_schema()
    for section in [schema, *schema["$defs"].values()]:
        assert [key for key in section["properties"] if key not in manual] == []


@pytest.mark.parametrize("analysis", ANALYSES)
def test_the_schemas_are_current(analysis):
    assert (SCHEMAS / f"{analysis}.schema.yaml").read_text() == schema_text(analysis)
