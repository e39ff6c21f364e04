"""Which settings each stage reads, so that a change reruns no more than it affects."""

import math
from collections.abc import Iterable
from typing import Any

from metahunt.study.loading import Study, input_files

_NOT_FOR_SITES = {"alpha", "batches", "covariate_shift", "maximin", "methods", "n_bases", "report"}
_NOT_FOR_SITES |= {"name", "title"}


def site_settings(study: Study, hypothesis: str) -> Study:
    """All that one hypothesis's site models depend on."""
    own = study["hypotheses"][hypothesis]
    used = [study["site"], *study["covariates"], *own.values()]
    settings = without(study, *_NOT_FOR_SITES, "site_covariates")
    settings["columns"] = {name: rule for name, rule in study["columns"].items() if name in used}
    return settings | {"hypotheses": {hypothesis: own}}


def without(study: Study, *keys: str) -> Study:
    return {key: value for key, value in study.items() if key not in keys}


def batch_counts(study: Study) -> dict[str, int]:
    """How many jobs share the sites, the targets and the hypotheses. Larger studies get more."""
    size = 1 + sum(path.stat().st_size for path in input_files(study)) // 20_000_000
    count, batches = len(study["hypotheses"]), study["batches"]
    return {
        "sites": batches.get("sites", size),
        "targets": batches.get("targets", 2 * size * math.ceil(count / 16)),
        "hypotheses": math.ceil(count / batches["hypotheses_per_job"]),
    }


def batch_of(items: Iterable[Any], batch: str) -> list[Any]:
    """The items of a batch with a name such as 2of4."""
    number, count = map(int, batch.split("of"))
    return list(items)[number - 1 :: count]


def batch_names(count: int) -> list[str]:
    return [f"{number}of{count}" for number in range(1, count + 1)]
