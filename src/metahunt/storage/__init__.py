"""Save and load fitted models, without pickle.

A file is a NumPy archive. Its `header` is JSON with the format's name and version. In version 2,
`model` is JSON too, and describes the whole fit; `encoding` says how, and how to extend it.
"""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from metahunt.core.errors import InputError
from metahunt.core.files import PathLike, atomic_path
from metahunt.storage import version1
from metahunt.storage.encoding import MODELS, Decoder, Encoder

FORMAT, VERSION = "metahunt model", 2


def save_model(model: Any, path: PathLike) -> None:
    """Save a fitted MetaHunt, Maximin or SurvMaximin."""
    if type(model) not in MODELS.values():
        raise InputError(
            f"Only MetaHunt, Maximin and SurvMaximin can be saved, not {type(model).__name__}."
        )
    check_is_fitted(model)
    encoder = Encoder()
    content = json.dumps(encoder.encode(model)).encode()
    header = json.dumps({"format": FORMAT, "version": VERSION})
    with atomic_path(path) as scratch, scratch.open("wb") as stream:
        np.savez_compressed(stream, header=header, model=content, **encoder.pools())


def load_model(path: PathLike) -> Any:
    try:
        with Path(path).open("rb") as stream, np.load(stream) as archive:
            arrays = dict(archive)
        header = json.loads(str(arrays["header"]))
        if header["format"] != FORMAT:
            raise ValueError(header["format"])
        if header["version"] == 1:
            return version1.load(header, arrays, path)
        if header["version"] == VERSION:
            return Decoder(arrays).decode(json.loads(arrays["model"].item()))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is not a saved metahunt model.") from error
    raise InputError(
        f"{path} has format version {header['version']}, and this release reads up to {VERSION}. "
        "Upgrade metahunt."
    )
