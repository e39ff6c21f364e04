"""What a run used and how long it took."""

import json
import platform
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from metahunt.core.errors import MetaHuntError
from metahunt.core.files import file_hash
from metahunt.core.installation import library_versions, source_hash
from metahunt.pipeline.jobs import TIMING_SUFFIX
from metahunt.pipeline.publishing import files_under, publish
from metahunt.pipeline.request import Request
from metahunt.study.loading import AnyStudy


def provenance(study: AnyStudy, input_hashes: dict[str, str]) -> dict[str, Any]:
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "simulated": study.is_simulated,
        "inputs": {path: {"sha256": content} for path, content in input_hashes.items()},
        "seed": getattr(study, "seed", None),
        "seeds": "Each random step's seed is a hash of `seed` and the step's name.",
        "study": study.as_json(),
        "versions": {"python": platform.python_version(), "source": source_hash()}
        | library_versions(),
        "platform": platform.platform(),
    }


def finish_run(request: Request, folders: Iterable[Path], obtained: Iterable[Path]) -> None:
    """Publish the files in `folders`, with the logs and the record. `obtained` are downloads."""
    files = files_under(folders)
    for stage in request.stages:
        logs = (log for log in stage.glob("*.log") if _rule(stage) != "record_provenance")
        files |= {f"logs/{_rule(stage)}/{log.name}": log for log in logs if log.stat().st_size}
    hashes = request.input_hashes | {path.name: file_hash(path) for path in obtained}
    record = provenance(request.study, hashes)
    record |= {"run_times": _run_times(request.stages), "fingerprint": request.fingerprint}
    publish(files, request.out, record)
    request.remove_outdated_work()


def require_unchanged(input_hashes: dict[str, str]) -> None:
    """Work files are named after the inputs as they were when the run began."""
    for path, content in input_hashes.items():
        if file_hash(path) != content:
            raise MetaHuntError(f"{path} changed during the run. Run again.")


def _rule(stage: Path) -> str:
    return stage.name.partition(".")[0]


def _run_times(stages: Iterable[Path]) -> dict[str, dict[str, float]]:
    """The latest run of each finished job, summed by rule."""
    rules: dict[str, dict[str, float]] = {}
    for stage in stages:
        for path in stage.glob(f"*{TIMING_SUFFIX}"):
            timing = json.loads(path.read_bytes())
            total = rules.setdefault(_rule(stage), {"jobs": 0, "seconds": 0, "peak_mb": 0})
            total["jobs"] += 1
            total["seconds"] = round(total["seconds"] + timing["seconds"], 2)
            total["peak_mb"] = max(total["peak_mb"], timing["peak_mb"])
    return rules
