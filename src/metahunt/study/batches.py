"""How a study's sites, targets and hypotheses are dealt out to jobs."""

import math
from collections.abc import Iterable
from typing import Any

from metahunt.study.settings import Study

WHOLE = "1of1"
_MEGABYTES_PER_JOB = 20
_MOST_TARGET_JOBS = 50  # each reads every site's results, and 100 sites are held out at most


def batch_counts(study: Study, megabytes: float) -> dict[str, int]:
    """How many jobs share the sites, the targets and the hypotheses. Larger studies get more."""
    size = 1 + int(megabytes // _MEGABYTES_PER_JOB)
    count, batches = len(study.hypotheses), study.batches
    return {
        "sites": batches.sites or size,
        "targets": batches.targets or min(2 * size * math.ceil(count / 16), _MOST_TARGET_JOBS),
        "hypotheses": max(math.ceil(count / batches.hypotheses_per_job), min(count, 2)),
    }


def batch_of(items: Iterable[Any], batch: str) -> list[Any]:
    """The items of a batch with a name such as 2of4."""
    number, count = map(int, batch.split("of"))
    return list(items)[number - 1 :: count]


def batch_names(count: int) -> list[str]:
    return [f"{number}of{count}" for number in range(1, count + 1)]
