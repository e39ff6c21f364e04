"""Whole runs through Snakemake. They share one finished run, so they stay on one worker."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
import yaml
from helpers import METAHUNT, ROOT, SMALL, invoke, shell, small_data, write_study

from metahunt.core.locking import lock_folder

pytestmark = pytest.mark.xdist_group("runs")
TWO = SMALL["hypotheses"] | {"second": {"treatment": "treated2", "outcome": "outcome2"}}
SETTINGS = {"hypotheses": TWO, "tasks": ["causal"], "report": {"detailed_hypotheses": 0}}
SNAKEMAKE = [sys.executable, "-m", "snakemake"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("run") / "my {study}", **SETTINGS)
    out = study.parent / "out"
    assert "predicts best" in shell(METAHUNT, "run", study, "--out", out, "--cores", 1)
    return study, out


@pytest.fixture
def copy(finished, tmp_path):
    shutil.copytree(finished[1], tmp_path / "out")
    return finished[0], tmp_path / "out"


def tables(out):
    return [(out / name).read_text() for name in ("estimates.csv", "tables/causal.csv")]


def planned(study, out, **options):
    return shell(METAHUNT, "run", study, "--out", out, "--dry-run", **options)


def test_outputs_and_provenance(finished):
    estimates, table = tables(finished[1])
    assert estimates.startswith(
        "task,hypothesis,site,method,estimate,lower,upper,benchmark,benchmark_se\n"
    )
    assert len(estimates.splitlines()) == 1 + 2 * 9 * 7
    assert table.startswith("method,std_mse,coverage,relative_length,length_sd\n")
    record = json.loads((finished[1] / "provenance.json").read_text())
    assert list(record["inputs"]) == [str(finished[0].with_name("data.csv"))]
    assert record["run_times"]["fit_site_models"]["jobs"] == 2
    assert record["seed"] == 1 and "econml" in record["versions"]


def test_plain_snakemake_shares_the_record_and_makes_its_own_report(copy):
    study, out = copy
    plain = [*SNAKEMAKE, "--cores", 1, "--configfile", study, "--config", f"out={out}"]
    assert "Nothing to be done" in shell(*plain, cwd=ROOT)
    shell(METAHUNT, "run", study, "--out", out, "--report", out.parent / "snakemake.html")
    assert "predicted_vs_benchmark" in (out.parent / "snakemake.html").read_text()


def test_a_change_reruns_only_what_it_affects(copy, tmp_path):
    study, out = copy
    settings = yaml.safe_load(study.read_text())
    settings["data"]["path"] = str(study.with_name("data.csv"))
    settings["hypotheses"]["second"] |= {"treated": 0}
    (tmp_path / "changed.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    plan = planned(tmp_path / "changed.yaml", out)
    assert "hypothesis=second" in plan and "hypothesis=first" not in plan

    small_data(size=70).to_csv(tmp_path / "more.csv", index=False)
    plan = shell(METAHUNT, "run", study, "--out", out, "--data", tmp_path / "more.csv", "-n")
    assert plan.count("rule fit_site_models") == 2

    for part in ("src", "workflow", "scripts", "config"):
        shutil.copytree(ROOT / part, tmp_path / "code" / part)
    with (tmp_path / "code/src/metahunt/estimators/conformal.py").open("a") as source:
        source.write("# edited\n")
    plan = planned(study, out, env=os.environ | {"PYTHONPATH": str(tmp_path / "code/src")})
    assert "rule leave_one_site_out" in plan and "rule fit_site_models" not in plan


def test_a_run_killed_in_every_stage_resumes_to_the_same_tables(finished, tmp_path):
    """It also has other batches and cores than the run that it must match."""
    out = tmp_path / "out"
    command = [METAHUNT, "run", finished[0], "--out", out, "--cores", "2"]
    command += ["--config", "batches={sites: 2, targets: 2, hypotheses_per_job: 1}"]
    stages = ["prepare_data", "fit_site_models", "evaluate_on_grid", "select_k"]
    for stage in [*stages, "leave_one_site_out", "figures", "write_report"]:
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True) as run:
            while not any(out.glob(f"logs/{stage}/*.log")):
                assert run.poll() is None
                time.sleep(0.01)
            os.killpg(run.pid, signal.SIGKILL)
    shell(*command)
    assert tables(out) == tables(finished[1])


def test_truncated_files_and_a_full_disk_never_give_a_wrong_table(copy, finished):
    study, out = copy
    command = [METAHUNT, "run", study, "--out", out, "--cores", 2]
    timings = out / "benchmarks" / "fit_site_models"
    shutil.copy(next(timings.iterdir()), timings / "earlier_settings.tsv")
    damaged = out / "work/estimates/baselines.1of1.parquet"
    damaged.write_bytes(damaged.read_bytes()[:1000])
    assert "baselines.1of1.parquet was damaged" in shell(*command, fails=True)
    # A limit on file size fails writes as a full disk does. Figures are the large files.
    assert "File too large" in shell(
        "bash", "-c", 'ulimit -f 45; exec "$@"', "-", *command, fails=True
    )
    for path in out.glob("tables/*"):
        assert path.read_text() == (finished[1] / "tables" / path.name).read_text()
    shell(*command)
    assert tables(out) == tables(finished[1])
    run_times = json.loads((out / "provenance.json").read_text())["run_times"]
    assert run_times["fit_site_models"]["jobs"] == 2


def test_two_runs_cannot_share_a_folder(copy):
    lock = lock_folder(copy[1])
    assert "Another run is writing" in shell(METAHUNT, "run", copy[0], "--out", copy[1], fails=True)
    lock.release()


def test_other_peoples_files_are_left_alone(finished, tmp_path):
    (tmp_path / "figures").mkdir()
    assert "figures exists" in invoke("run", finished[0], "--out", tmp_path, fails=True)


def test_an_error_inside_a_rule_reaches_the_terminal(tmp_path):
    study = write_study(tmp_path, small_data().rename(columns={"age": "agee"}))
    message = shell(METAHUNT, "run", study, "--out", tmp_path / "out", fails=True)
    assert "no column 'age'. Did you mean 'agee'?" in message
    assert len(message.splitlines()) <= 3


def test_another_workflow_imports_ours_as_a_module(finished, tmp_path):
    study = yaml.safe_load(finished[0].read_text())
    study["data"]["path"] = str(finished[0].with_name("data.csv"))
    (tmp_path / "Snakefile").write_text(
        "from metahunt.core.installation import BUNDLE\n"
        "module metahunt:\n"
        '    snakefile: str(BUNDLE / "workflow" / "Snakefile")\n'
        f"    config: {study!r}\n"
        "use rule * from metahunt as hunt_*\n"
    )
    shell(*SNAKEMAKE, "--cores", 2, "results/small/estimates.csv", cwd=tmp_path)
    assert tables(tmp_path / "results" / "small") == tables(finished[1])
