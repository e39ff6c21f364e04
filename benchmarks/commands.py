"""The time and memory of each command on the bundled study, of a large fit, or of any command.

python benchmarks/commands.py bundled|library
python benchmarks/commands.py time -- metahunt run manylabs1 --data FILE
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measuring import cost_of

METAHUNT = str(Path(sys.executable).with_name("metahunt"))
LIBRARY = """
import numpy as np
from metahunt import MetaHunt
rng = np.random.default_rng(0)
W = rng.normal(size=(2000, 6))
weights = np.exp(W[:, :2] @ rng.normal(size=(2, 4)) + rng.normal(size=(2000, 4)) / 2)
F = weights / weights.sum(axis=1, keepdims=True) @ rng.normal(size=(4, 10_000))
F += rng.normal(size=F.shape) / 4
model = MetaHunt({settings}).fit(W, F, sample_sizes=rng.integers(50, 500, 2000))
model.predict(W[:10]), model.predict_interval(W[:10])
"""


def measure(label: str, *command: object, folder: str | None = None) -> None:
    print(f"{label:<44}{cost_of(command, folder)}", flush=True)


def bundled(folder: str) -> None:
    data = "results/simulated/data/simulated.csv"
    measure("metahunt --help", METAHUNT, "--help")
    measure("bundled study", METAHUNT, "run", folder=folder)
    measure("rerun with nothing to do", METAHUNT, "run", folder=folder)
    measure("the report alone", METAHUNT, "run", "--forcerun", "write_report", folder=folder)
    measure("check", METAHUNT, "check", "simulated", folder=folder)
    measure("maximin", METAHUNT, "maximin", "simulated", folder=folder)
    measure("grid", METAHUNT, "grid", "simulated", "--target", "simulated_36", folder=folder)
    site = [METAHUNT, "site", "protocol.json", data]
    measure("site, 3 hypotheses", *site, "--name", "simulated_01", folder=folder)
    measure("site --each, 36 sites", *site, "--each", "--out", "in", folder=folder)
    measure("predict, 35 sites", METAHUNT, "predict", "protocol.json", "in", folder=folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["bundled", "library", "time"])
    parser.add_argument("command", nargs="*")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "bundled":
            bundled(folder)
        elif arguments.what == "time":
            measure("command", *arguments.command)
        else:
            for label, settings in (("default", ""), ("published", "None, True, 'dirichlet'")):
                script = LIBRARY.format(settings=settings)
                measure(
                    f"2,000 sites by 10,000 points, {label}",
                    sys.executable,
                    "-W",
                    "ignore",
                    "-c",
                    script,
                )


if __name__ == "__main__":
    main()
