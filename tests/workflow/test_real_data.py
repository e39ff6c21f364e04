"""A part of each real study, where its data are at hand."""

import pytest
import yaml
from helpers import ROOT, SHARED, analysed, invoke, needs_shared


@needs_shared
def test_one_many_labs_hypothesis(tmp_path):
    study = yaml.safe_load((ROOT / "config" / "manylabs1.yaml").read_text())
    study["data"]["path"] = str(SHARED / "manylabs1" / "manylabs1.csv")
    study |= {"hypotheses": {"anchoring3": study["hypotheses"]["anchoring3"]}, "tasks": ["causal"]}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    findings = analysed(tmp_path / "study.yaml")
    assert len(findings.estimates) == 36 * 7
    scores = findings.scores("causal").set_index("method")
    # The anchors are in feet, so the effect depends on the country.
    assert scores.loc["metahunt", "std_mse"] < 0.7
    assert scores.loc["site_mean", "std_mse"] == pytest.approx(1, abs=0.1)
    assert scores.loc["metahunt", "coverage"] >= 0.94


@needs_shared
def test_star_from_its_columns(tmp_path):
    study = tmp_path / "star.yaml"
    invoke("init", SHARED / "star" / "star.csv", "--treatment", "stark", "--out", study)
    assert "'regular', 'regular+aide', 'small'" in invoke("check", study, fails=True)
    edited = study.read_text().replace("# treated: ARM", "treated: small")
    study.write_text(edited.replace("# control: ARM", "control: regular"))
    printed = invoke("check", study)
    assert "79 source sites" in printed
    assert "site '14' from readk (causal)" in printed
