"""Whole runs through Snakemake. They share one finished run, so they stay on one worker."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest
import yaml
from helpers import (
    METAHUNT,
    ROOT,
    SMALL,
    analysed,
    invoke,
    read_output,
    shell,
    small_data,
    write_study,
)
from pandas.testing import assert_frame_equal

from metahunt.pipeline.folders import lock_folder
from metahunt.pipeline.request import Request

pytestmark = pytest.mark.xdist_group("runs")
TWO = SMALL["hypotheses"] | {"second": {"treatment": "treated2", "outcome": "outcome2"}}
SETTINGS = {"hypotheses": TWO, "tasks": ["causal"], "report": {"detailed_hypotheses": 0}}
SNAKEMAKE = [sys.executable, "-m", "snakemake"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("run") / "my study", **SETTINGS)
    out = study.parent / "out"
    assert "done: fit site models (2 jobs)" in shell(METAHUNT, "run", study, "--out", out, "-c", 1)
    return study, out


@pytest.fixture
def copy(finished, tmp_path):
    """The study, its data, its results and its work, somewhere else."""
    shutil.copytree(finished[0].parent, tmp_path / "copy")
    return tmp_path / "copy" / "study.yaml", tmp_path / "copy" / "out"


def tables(out):
    return [(out / name).read_text() for name in ("estimates.csv", "tables/causal.csv")]


def planned(study, out, *options, **keys):
    return shell(METAHUNT, "run", study, "--out", out, "--dry-run", *options, **keys)


def test_outputs_and_provenance(finished):
    estimates, table = tables(finished[1])
    assert estimates.startswith(
        "task,hypothesis,site,method,estimate,lower,upper,benchmark,benchmark_se\n"
    )
    assert len(estimates.splitlines()) == 1 + 2 * 9 * 7
    assert table.startswith("method,std_mse,coverage,relative_length,length_sd")
    record = json.loads((finished[1] / "provenance.json").read_text())
    assert list(record["inputs"]) == [str(finished[0].with_name("data.csv"))]
    assert record["run_times"]["fit_site_models"]["jobs"] == 2
    assert record["seed"] == 1 and "econml" in record["versions"]


def test_analyse_gives_the_files_numbers(finished):
    from_file = read_output(finished[1] / "estimates.csv")
    assert_frame_equal(analysed(finished[0]).estimates, from_file, check_dtype=False)


def test_the_results_hold_no_rows(finished):
    outcomes = small_data()["outcome1"].dropna()
    telling = [f"{value:.3f},".encode() for value in outcomes if round(value, 2) != value][:200]
    for path in filter(os.path.isfile, finished[1].rglob("*")):
        assert path.suffix in (
            ".csv",
            ".md",
            ".tex",
            ".png",
            ".pdf",
            ".html",
            ".txt",
            ".json",
            ".log",
        )
        assert sum(value in path.read_bytes() for value in telling) < 20, path


def test_plain_snakemake_shares_the_work_and_makes_its_own_report(copy):
    study, out = copy
    plain = [*SNAKEMAKE, "-s", ROOT / "Snakefile", "-c", 1, "--configfile", study]
    assert "Nothing to be done" in shell(*plain, "--config", f"out={out}", cwd=out.parent)
    shell(METAHUNT, "run", study, "--out", out, "--report", out.parent / "snakemake.html")
    assert "predicted_vs_benchmark" in (out.parent / "snakemake.html").read_text()


def test_a_change_reruns_only_what_it_affects(copy, tmp_path):
    study, out = copy
    plan = planned(study, out, "--config", "hypotheses={second: {treated: 0}}")
    assert "hypothesis=second" in plan and "hypothesis=first" not in plan
    plan = planned(study, out, "--config", "alpha=0.3")
    assert "rule baselines" in plan and "rule prepare_data" not in plan

    for part in ("src", "workflow", "scripts", "config"):
        shutil.copytree(ROOT / part, tmp_path / "code" / part)
    with (tmp_path / "code/src/metahunt/estimators/conformal.py").open("a") as source:
        source.write("# edited\n")
    plan = planned(study, out, env=os.environ | {"PYTHONPATH": str(tmp_path / "code/src")})
    assert "rule leave_one_site_out" in plan and "rule fit_site_models" not in plan


def test_a_copied_folder_is_current_only_while_the_datas_content_is(copy, finished):
    study, out = copy
    shutil.rmtree(out.with_name("out.work"))
    assert "Everything is up to date" in shell(METAHUNT, "run", study, "--out", out)
    data, rows = study.with_name("data.csv"), small_data()
    age = data.stat()
    rows.assign(outcome1=rows["outcome1"] + 100 * rows["treated1"]).to_csv(data, index=False)
    os.utime(data, (age.st_atime, age.st_mtime - 1000))
    shell(METAHUNT, "run", study, "--out", out)
    before, after = (
        pd.read_csv(folder / "estimates.csv").query("hypothesis == 'first'")["benchmark"]
        for folder in (finished[1], out)
    )
    assert (after - before).tolist() == pytest.approx([100] * len(before))


def test_renaming_a_sites_folder_outdates_the_results(tmp_path):
    for site in ("bergen", "oslo"):
        write_study(tmp_path / site)
    settings = SMALL | {"data": {"path": str(tmp_path / "*" / "data.csv")}}
    before = Request.of(settings, "study").fingerprint
    (tmp_path / "bergen").rename(tmp_path / "bodo")
    assert Request.of(settings, "study").fingerprint != before


def test_a_rerun_removes_all_that_is_outdated_and_nothing_else(copy):
    study, out = copy
    mine = ["tables/causal_my_notes.md", "figures/causal/mine.png", "work/study.json"]
    for name in [*mine, "report.html"]:
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_text("mine")
    shell(METAHUNT, "maximin", study, "--out", out)
    left = {p.relative_to(out).as_posix() for p in out.rglob("*") if p.is_file()}
    written = json.loads((out / "provenance.json").read_text())["outputs"]
    assert left == {*written, *mine, "report.edited.html", "provenance.json"}
    assert "tables/maximin.csv" in written and "estimates.csv" not in written
    assert {(out / name).read_text() for name in [*mine, "report.edited.html"]} == {"mine"}
    assert not list(out.with_name("out.work").glob("files/prepare_data*"))


def test_a_file_in_the_way_is_never_replaced(finished, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "estimates.csv").write_text("mine")
    assert "estimates.csv exists" in shell(METAHUNT, "run", finished[0], "--out", out, fails=True)
    assert [path.read_text() for path in out.iterdir()] == ["mine"]
    (out / "estimates.csv").rename(out / "provenance.json")
    assert "does not list a run's outputs" in invoke("run", finished[0], "--out", out, fails=True)
    assert "no run wrote" in invoke(
        "run", finished[0], "--out", tmp_path / "o", "--work", out, fails=True
    )


def test_a_run_killed_in_every_stage_leaves_no_job_and_resumes(finished, tmp_path):
    """It also has other batches and cores than the run that it must match."""
    out = tmp_path / "out"
    command = [METAHUNT, "run", finished[0], "--out", out, "--cores", "2"]
    command += ["--config", "batches={sites: 2, targets: 2, hypotheses_per_job: 1}"]
    for stage in ["fit_site_models", "leave_one_site_out", "figures"]:
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
            while not any(tmp_path.glob(f"out.work/files/{stage}.*/*.log")):
                assert run.poll() is None
                time.sleep(0.01)
            jobs = psutil.Process(run.pid).children(recursive=True)
            run.send_signal(signal.SIGKILL)
        for _ in range(300):
            if not (jobs := [job for job in jobs if is_working(job)]):
                break
            time.sleep(0.1)
        assert jobs == []
    shell(*command)
    assert tables(out) == tables(finished[1])


def is_working(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_truncated_files_and_a_full_disk_never_give_a_wrong_table(copy, finished):
    study, out = copy
    command = [METAHUNT, "run", study, "--out", out, "--cores", 2, "--config", "title=Again"]
    (damaged,) = out.parent.glob("out.work/files/baselines.*/1of1.pickle")
    damaged.write_bytes(damaged.read_bytes()[:1000])
    assert "1of1.pickle was damaged" in shell(*command, fails=True)
    # A limit on file size fails writes as a full disk does. Figures are the large files.
    full = ["bash", "-c", 'ulimit -f 45; exec "$@"', "-"]
    assert "File too large" in shell(*full, *command, fails=True)
    assert tables(out) == tables(finished[1])
    assert "Again" in shell(*command)
    assert tables(out) == tables(finished[1])
    run_times = json.loads((out / "provenance.json").read_text())["run_times"]
    assert run_times["fit_site_models"]["jobs"] == 2


def test_two_runs_cannot_share_a_folder(copy):
    study, out = copy
    with lock_folder(out.with_name("out.work"), out):
        assert "Another run is writing" in shell(METAHUNT, "run", study, "--out", out, fails=True)


def test_an_error_inside_a_rule_reaches_the_terminal(tmp_path):
    study = write_study(tmp_path / "my {study}", small_data().rename(columns={"age": "agee"}))
    message = shell(METAHUNT, "run", study, "--out", study.parent / "out", fails=True)
    assert "no column 'age'. Did you mean 'agee'?" in message
    assert len(message.splitlines()) <= 3


@pytest.mark.parametrize(
    "start", [[METAHUNT, "run"], [*SNAKEMAKE, "-s", ROOT / "Snakefile", "--configfile"]]
)
def test_the_study_is_read_one_way_however_the_run_starts(tmp_path, start):
    rows = small_data().replace({"simulated_01": "010"})
    study = write_study(tmp_path / "study", rows, **SETTINGS, methods=[])
    study.write_text(study.read_text() + "targets: {sites: [010]}\n")
    rows[rows["site"] == "010"].to_csv(tmp_path / "new.csv", index=False)
    changes = ["--config", "targets={path: new.csv}", "alpha=1e-1"]
    shell(*start, study, "--cores", 2, *changes, cwd=tmp_path)
    assert set(read_output(tmp_path / "results/small/predictions.csv")["site"]) == {"010"}
    assert not list((tmp_path / "results").rglob("*.pickle"))


def test_another_workflow_imports_ours_as_a_module(copy, finished):
    study, out = copy
    shutil.rmtree(out)
    settings = yaml.safe_load(study.read_text()) | {"out": "out"}
    (out.parent / "Snakefile").write_text(
        "from metahunt.core.installation import BUNDLE\n"
        "module metahunt:\n"
        '    snakefile: str(BUNDLE / "workflow" / "Snakefile")\n'
        f"    config: {settings!r}\n"
        "use rule * from metahunt as hunt_*\n"
    )
    shutil.rmtree(next(out.parent.glob("out.work/files/tables.*")))
    printed = shell(*SNAKEMAKE, "--cores", 2, "out/estimates.csv", cwd=out.parent)
    assert "localrule hunt_record_provenance" in printed
    assert tables(out) == tables(finished[1])
