"""The replications that need no data, as workflows."""

import pandas as pd
import pytest
from helpers import METAHUNT, shell


def test_the_quick_maximin_configuration(tmp_path):
    pytest.importorskip("sksurv")
    shell(METAHUNT, "run", "maximin-quick", "--out", tmp_path)
    table = pd.read_csv(tmp_path / "tables" / "intervals.csv")
    lengths = table.pivot(index="Setting", columns="Source", values="Length")
    assert lengths.index.tolist() == ["I-1", "I-10", "I-7"]
    assert (lengths["ours"] / lengths["talk"]).between(0.7, 1.3).all()
    drawn = {path.stem for path in tmp_path.glob("figures/*.pdf")}
    assert drawn == {"estimates", "intervals", "resampling", "survival"}


def test_one_command_plans_both_talks(tmp_path):
    plan = shell(METAHUNT, "reproduce", "--out", tmp_path, "--dry-run")
    for rule in ("write_report", "simulation_report", "maximin_report", "yeast_report"):
        assert f"rule {rule}:" in plan
