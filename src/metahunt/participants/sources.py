"""The data file of a study, for commands that run outside the workflow."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from metahunt.core.download import download
from metahunt.core.errors import InputError
from metahunt.participants.simulated import simulate_study
from metahunt.study.loading import NO_DATA
from metahunt.study.settings import DataSettings


@contextmanager
def data_file(study: DataSettings) -> Iterator[Path]:
    data = study.data
    if data.path:
        yield data.path[0]
    elif data.url and data.checksum:
        yield download(data.url, data.checksum)
    elif data.simulate:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "simulated.csv")
            simulate_study(study.seed, **data.simulate.as_json())[0].to_csv(path, index=False)
            yield path
    else:
        raise InputError(NO_DATA)
