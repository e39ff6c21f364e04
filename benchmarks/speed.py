"""The speed table of docs/performance.md, on two cores, as ratios to an older checkout.

python benchmarks/speed.py [ROW ...] [--older CHECKOUT] [--manylabs FILE] [--small STUDY]

Without rows, it runs all but the limits. The two largest runs are never repeated by the older code.
"""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import yaml
from measuring import Cost, cost_of, metahunt
from studies import Shape

MEMORY_CAP = 4000  # megabytes, for this checkout's runs
MILLION = Shape(sites=100, rows=1_000_000, covariates=30)
GROWN = {
    "sites": Shape(sites=300, rows=60_000),
    "rows": Shape(rows=60_000),
    "covariates": Shape(covariates=50),
    "hypotheses": Shape(hypotheses=10),
}
# Each is at a stated limit, and small in every other direction.
LIMITS = {
    "rows": Shape(sites=10, rows=10_000_000, covariates=2),
    "sites": Shape(sites=5000, rows=150_000, covariates=2),
    "hypotheses": Shape(sites=4, rows=200, covariates=2, hypotheses=1000),
    "covariates": Shape(sites=10, rows=10_000, covariates=500),
    "site-covariates": Shape(covariates=200, site_covariates=200),
    "levels": Shape(levels=100),
}
QUICK = {"methods": [], "trees": {"causal": 4, "prediction": 4}}


@dataclass(frozen=True)
class Bench:
    folder: Path
    older: Path | None
    settings: str  # of the simulated studies, as YAML

    def cost(self, arguments: list[object], older: Path | None = None) -> Cost:
        cap = float("inf") if older else MEMORY_CAP
        with tempfile.TemporaryDirectory(dir=self.folder) as fresh:
            return cost_of(metahunt(*arguments, older=older), fresh, cap)

    def compared(self, arguments: list[object]) -> str:
        ours = self.cost(arguments)
        if self.older is None:
            return str(ours)
        older = self.cost(arguments, self.older)
        ratios = f"{older.wall / ours.wall:.1f} times as fast, {older.cpu / ours.cpu:.1f} by CPU"
        return f"{ours}\n{'  older':<24}{older}" + (
            "" if ours.failure or older.failure else f"  {ratios}"
        )

    def study(self, shape: Shape, **settings: Any) -> Path:
        return shape.write(self.folder / "data", **settings | yaml.safe_load(self.settings))

    def on_a_million(self, command: str, *options: str) -> str:
        study = self.study(MILLION)
        megabytes = study.with_name("rows.csv").stat().st_size / 1e6
        return f"{self.compared([command, study, *options])}  (data: {megabytes:.0f} MB)"

    def run(self, shape: Shape, **settings: Any) -> Cost:
        return self.cost(["run", self.study(shape, **settings), "--cores", 2])

    def grown(self, shape: Shape) -> str:
        before, after = _ungrown(self), self.run(shape)
        ratios = (
            f"{after.wall / before.wall:.1f} times the time, {after.cpu / before.cpu:.1f} by CPU"
        )
        return f"{after}  {ratios}"


@cache
def _ungrown(bench: Bench) -> Cost:
    return bench.run(Shape())


def _in_process(name: str, *arguments: object) -> str:
    import in_process

    return str(getattr(in_process, name)(*arguments))


def rows(bench: Bench, given: argparse.Namespace) -> dict[str, Callable[[], object]]:
    def run(file: Path | None, option: str, *before: str) -> str:
        if file is None:
            return f"needs {option}"
        return bench.compared(["run", *before, file.resolve(), "--cores", 2])

    prepare = ["--cores", "2", "--until", "prepare_data"]
    return {
        "manylabs": partial(run, given.manylabs, "--manylabs", "manylabs1", "--data"),
        "small": partial(run, given.small, "--small"),
        "analyse": partial(_in_process, "analysis"),
        "lme4": partial(_in_process, "against_lme4", bench.folder),
        "check": partial(bench.on_a_million, "check"),
        "prepare": partial(bench.on_a_million, "run", *prepare),
        "million": partial(bench.run, MILLION),
        "large-site": partial(bench.run, replace(MILLION, largest_site=596_000)),
        "ungrown": partial(_ungrown, bench),
        **{f"more-{name}": partial(bench.grown, shape) for name, shape in GROWN.items()},
        **{f"limit-{name}": partial(bench.run, shape, **QUICK) for name, shape in LIMITS.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="names or their beginnings, as more or limit")
    parser.add_argument("--older", type=Path, help="a checkout to compare with, after make install")
    parser.add_argument("--manylabs", type=Path, help="Many Labs 1's data file")
    parser.add_argument("--small", type=Path, help="a small study's file")
    parser.add_argument("--settings", default="{}", help="keys for the simulated studies, as YAML")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        older = given.older and given.older.resolve()
        known = rows(Bench(Path(folder), older, given.settings), given)
        wanted = given.rows or [name for name in known if not name.startswith("limit")]
        if unknown := [start for start in wanted if not any(n.startswith(start) for n in known)]:
            parser.error(f"there is no row {unknown[0]}; choose from {', '.join(known)}")
        for name, measure in known.items():
            if name.startswith(tuple(wanted)):
                print(f"{name:<24}{measure()}", flush=True)


if __name__ == "__main__":
    main()
