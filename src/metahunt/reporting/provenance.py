"""What a run used and how long it took."""

import csv
import platform
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from metahunt.core.files import PathLike, file_hash
from metahunt.core.installation import source_hash
from metahunt.study.loading import AnyStudy


def provenance(
    study: AnyStudy, inputs: Iterable[PathLike], timings: Iterable[PathLike] = ()
) -> dict[str, Any]:
    """`timings` are Snakemake's benchmark files, each in a folder named after its rule."""
    required = [
        re.split(r"[\[=]", requirement)[0]
        for requirement in metadata.requires("metahunt") or []
        if "extra ==" not in requirement
    ]
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "simulated": study.is_simulated,
        "inputs": {str(path): {"sha256": file_hash(path)} for path in inputs},
        "seed": getattr(study, "seed", None),
        "seeds": "Each random step's seed is a hash of `seed` and the step's name.",
        "study": study.as_json(),
        "versions": {"python": platform.python_version(), "source": source_hash(".")}
        | {name: metadata.version(name) for name in ["metahunt", *required]},
        "platform": platform.platform(),
        "run_times": _run_times(timings),
    }


def _run_times(timings: Iterable[PathLike]) -> dict[str, dict[str, float]]:
    """The latest run of each finished job, summed by rule."""
    rules: dict[str, dict[str, float]] = {}
    for path in filter(Path.is_file, map(Path, timings)):
        for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t"):
            total = rules.setdefault(path.parent.name, {"jobs": 0, "seconds": 0, "peak_mb": 0})
            total["jobs"] += 1
            total["seconds"] = round(total["seconds"] + float(row["s"]), 2)
            if row["max_rss"] not in ("NA", "-"):
                total["peak_mb"] = max(total["peak_mb"], float(row["max_rss"]))
    return rules
