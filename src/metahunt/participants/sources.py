"""The data file of a study, for commands that run outside the workflow."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from metahunt.core.download import download
from metahunt.core.errors import InputError
from metahunt.participants.simulated import simulate_study
from metahunt.study.loading import NO_DATA, Study


@contextmanager
def data_file(study: Study) -> Iterator[Path]:
    data = study["data"]
    if "path" in data:
        yield Path(data["path"])
    elif "url" in data:
        yield download(data["url"], data["checksum"])
    elif "simulate" in data:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "simulated.csv")
            simulate_study(study["seed"], **data["simulate"])[0].to_csv(path, index=False)
            yield path
    else:
        raise InputError(NO_DATA)
