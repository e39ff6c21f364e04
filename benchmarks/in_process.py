"""The rows of speed.py that are timed within one process, after its imports."""

import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from studies import Shape
from threadpoolctl import threadpool_limits

from metahunt import analyse
from metahunt.analysis.cases import Cases
from metahunt.analysis.evidence import gather
from metahunt.analysis.preparation import prepare, site_results
from metahunt.methods.metahunt import forecasts
from metahunt.study.settings import Study


def analysis() -> str:
    shape = Shape()
    frame, settings = shape.frame(), shape.settings()
    small = Shape(sites=4, rows=200)
    analyse(small.frame(), **small.settings(), methods=[])  # some imports wait for the first call
    seconds = _cpu_seconds(lambda: analyse(frame, **settings, methods=[]).overall, 3)
    return f"{seconds:.2f} CPU s"


def against_lme4(folder: Path) -> str:
    """One new site's effect and both its intervals, from 30 sites' summaries. Nothing is reused."""
    shape, trees = Shape(sites=31, rows=6200), {"causal": 8}
    frame, settings = shape.frame(), shape.settings()
    settings |= {"targets": {"sites": ["31"]}, "tasks": ["causal"], "validation_sites": 3}
    study = Study.checked({"name": "study", "trees": trees} | settings, Path(), "the benchmark")
    rows, layout = prepare(frame, study)
    results = list(site_results(rows, layout, study))

    def default() -> object:
        case = Cases(study, gather(layout, results)).case("causal", "h1", "31")
        return forecasts([case])[0].prediction(study.alpha)

    with threadpool_limits(1):
        ours = _cpu_seconds(default, 7)
    if not shutil.which("Rscript"):
        return f"{1000 * ours:.0f} CPU ms; Rscript is not on the path"
    frame[frame["site"] != 31].to_csv(path := folder / "lme4.csv", index=False)
    command = ["Rscript", str(Path(__file__).with_name("lme4.R")), str(path)]
    theirs = float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return f"{1000 * ours:.0f} CPU ms; lme4 {1000 * theirs:.0f}: {theirs / ours:.1f} times as fast"


def _cpu_seconds(work: Callable[[], object], times: int) -> float:
    seconds = []
    for _ in range(times):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return median(seconds)
