"""Obtain and read the cross, and thin its markers."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from metahunt.core.arrays import Array
from metahunt.core.download import download, matches
from metahunt.core.errors import InputError, suggestion
from metahunt.core.files import PathLike, atomic_path
from metahunt.study.replications import Download, Yeast, YeastFiles


def file_name(source: Download) -> str:
    return source.url.rpartition("/")[2]


def download_files(sources: YeastFiles, folder: PathLike) -> None:
    for _, source in sources:
        with atomic_path(Path(folder, file_name(source))) as scratch:
            shutil.copyfile(download(source.url, source.checksum), scratch)


def read_cross(folder: PathLike, study: Yeast) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Standardised markers and growth, with the same segregant in each row of both."""
    paths = {role: _verified(folder, source) for role, source in study.files}
    genotypes = pd.read_csv(paths["genotypes"], sep="\t", index_col=0)
    candidates = np.loadtxt(paths["candidates"], dtype=int) - 1
    markers = _standardised(genotypes.iloc[candidates].eq("R").T.astype(float))
    thinning = study.thinning
    first = [position - 1 for position in thinning.keep]
    if max(first, default=0) >= len(candidates):
        raise InputError(f"thinning.keep goes beyond the {len(candidates)} candidate markers.")
    markers = markers.iloc[:, thin(markers.to_numpy(), first, thinning.correlation)]
    if max(study.plotted) > markers.shape[1]:
        raise InputError(f"plotted goes beyond the {markers.shape[1]} markers that are kept.")
    growth = pd.read_csv(paths["phenotypes"], sep="\t", index_col=0).reindex(markers.index)
    media = study.training + study.test
    for medium in media:
        if medium not in growth:
            raise InputError(f"There is no medium {medium!r}. {suggestion(medium, growth.columns)}")
        if media.count(medium) > 1:
            raise InputError(f"{medium!r} cannot be both a training and a test medium.")
    return markers, _standardised(growth[media])


def thin(markers: Array, first: list[int], limit: float) -> list[int]:
    """Keep `first`, then each column whose correlation with all those kept is below `limit`."""
    unit = np.ascontiguousarray((markers / np.linalg.norm(markers, axis=0)).T)
    kept, near = [], np.zeros(len(unit), bool)
    for step, column in enumerate([*first, *range(len(unit))]):
        if step < len(first) or not near[column]:
            kept.append(column)
            near |= np.abs(unit @ unit[column]) >= limit
    return sorted(kept)


def _verified(folder: PathLike, source: Download) -> Path:
    path = Path(folder, file_name(source))
    if not path.is_file():
        raise InputError(f"{folder} must be a folder that holds {path.name}, from {source.url}")
    if not matches(path, source.checksum):
        raise InputError(f"{path} does not match its checksum. Get it again from {source.url}")
    return path


def _standardised(table: pd.DataFrame) -> pd.DataFrame:
    return (table - table.mean()) / table.std()
