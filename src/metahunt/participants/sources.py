"""The data files of a study, for commands that run outside the workflow."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from metahunt.core.download import download
from metahunt.core.errors import InputError
from metahunt.participants.simulated import simulate_study
from metahunt.study.loading import NO_DATA
from metahunt.study.sections import Data
from metahunt.study.settings import DataSettings


def named_files(data: Data) -> list[Path]:
    """The files that a `data` section names, downloaded if need be."""
    if not data.path and data.url and data.checksum:
        return [download(data.url, data.checksum)]
    return data.files()


@contextmanager
def data_file(study: DataSettings) -> Iterator[Path | list[Path]]:
    """The study's file, or its list of files. That is empty if every hypothesis has its own."""
    if study.data.is_simulated and study.data.simulate:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "simulated.csv")
            simulate_study(study.seed, **study.data.simulate.as_json())[0].to_csv(path, index=False)
            yield path
        return
    files = named_files(study.data)
    if not files and not all(hypothesis.data for hypothesis in study.hypotheses.values()):
        raise InputError(NO_DATA)
    yield files[0] if len(files) == 1 else files
