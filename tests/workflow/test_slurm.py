import tempfile
from pathlib import Path

import pytest
from helpers import METAHUNT, shell, write_study


@pytest.mark.slurm
def test_a_slurm_run_gives_the_local_tables(tmp_path):
    study = write_study(tmp_path, tasks=["causal"], report={"detailed_hypotheses": 0})
    shell(METAHUNT, "run", study, "--out", tmp_path / "local")
    # The shipped profile, on a cluster that has no accounting and answers at once.
    options = ["--profile", "slurm", "--slurm-status-command", "squeue"]
    options += [
        "--slurm-init-seconds-before-status-checks",
        2,
        "--seconds-between-status-checks",
        2,
    ]
    with tempfile.TemporaryDirectory() as scratch:  # a socket's path must be short
        cluster = [
            "unshare",
            "-n",
            "-m",
            "bash",
            Path(__file__).with_name("single_node_slurm.sh"),
            scratch,
        ]
        printed = shell(
            *cluster, METAHUNT, "run", study, "--out", tmp_path / "slurm", *options, timeout=600
        )
    assert printed.count("slurm job: COMPLETED 1") == 10
    for name in ("estimates.csv", "tables/causal.csv"):
        assert (tmp_path / "slurm" / name).read_text() == (tmp_path / "local" / name).read_text()
