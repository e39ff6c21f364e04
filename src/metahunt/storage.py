"""Save and load fitted models, without pickle.

A file is a NumPy archive: a JSON `header`, and the arrays that it refers to. A MetaHunt is stored
as its settings and the sites' aggregates, and is refitted on loading, which is deterministic.
"""

import json
import warnings
import zipfile
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from metahunt.core.errors import InputError, MetaHuntWarning
from metahunt.core.files import PathLike, write_arrays
from metahunt.estimators.hunt.model import MetaHunt

FORMAT, VERSION = "metahunt model", 1
_TRUSTED = ("metahunt.estimators.", "sklearn.")


def save_model(model: Any, path: PathLike) -> None:
    """Save a fitted MetaHunt, Maximin or SurvMaximin."""
    check_is_fitted(model)
    if not (isinstance(model, MetaHunt) or ".estimators.maximin." in type(model).__module__):
        raise InputError(
            f"Only MetaHunt, Maximin and SurvMaximin can be saved, not {type(model).__name__}."
        )
    state = model.fitted_state() if isinstance(model, MetaHunt) else vars(model)
    arrays: dict[str, Any] = {}
    header = {
        "format": FORMAT,
        "version": VERSION,
        "model": _encode(model, arrays),
        "state": _encode(state, arrays),
    }
    write_arrays(path, {"header": json.dumps(header), **arrays})


def load_model(path: PathLike) -> Any:
    try:
        with Path(path).open("rb") as stream, np.load(stream) as archive:
            arrays = dict(archive)
        header = json.loads(str(arrays["header"]))
        known = header["format"] == FORMAT and header["version"]
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged, or is not a saved metahunt model.") from error
    if known != VERSION:
        raise InputError(
            f"{path} has format version {known}, and this release reads {VERSION}. Upgrade "
            "metahunt."
        )
    model, state = _decode(header["model"], arrays), _decode(header["state"], arrays)
    if not isinstance(model, MetaHunt):
        vars(model).update(state)
    elif not np.allclose(
        model.restore(state).fitted_state()["check"], state["check"], rtol=1e-6, atol=0
    ):
        warnings.warn(
            f"This release fits the sites in {path} differently from the one that saved it.",
            MetaHuntWarning,
            stacklevel=2,
        )
    return model


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and value.dtype != object:
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}
    if isinstance(value, pd.DataFrame):
        columns = {str(name): column.tolist() for name, column in value.items()}
        return {"frame": _encode(columns, arrays), "index": [str(label) for label in value.index]}
    if isinstance(value, dict):
        return {"dict": [[_encode(part, arrays) for part in item] for item in value.items()]}
    if isinstance(value, list | tuple | range | np.ndarray):
        return {
            "tuple" if isinstance(value, tuple) else "list": [
                _encode(item, arrays) for item in value
            ]
        }
    kind = type(value)
    if not kind.__module__.startswith(_TRUSTED) or not (
        is_dataclass(value) or isinstance(value, BaseEstimator)
    ):
        raise InputError(
            f"A {kind.__name__} cannot be saved without pickle. Use a named weight model or one "
            "of scikit-learn's."
        )
    params = (
        {f.name: getattr(value, f.name) for f in fields(value)}
        if is_dataclass(value)
        else value.get_params(deep=False)
    )
    return {"class": [kind.__module__, kind.__name__], "params": _encode(params, arrays)}


def _decode(value: Any, arrays: dict[str, Any]) -> Any:
    match value:
        case {"array": name}:
            return arrays[name]
        case {"frame": columns, "index": index}:
            return pd.DataFrame(_decode(columns, arrays), index)
        case {"dict": items}:
            return {_decode(key, arrays): _decode(item, arrays) for key, item in items}
        case {"list": items}:
            return [_decode(item, arrays) for item in items]
        case {"tuple": items}:
            return tuple(_decode(item, arrays) for item in items)
        case {"class": [module, name], "params": params}:
            kind = (
                getattr(import_module(module), name, None) if module.startswith(_TRUSTED) else None
            )
            if not (
                isinstance(kind, type) and (is_dataclass(kind) or issubclass(kind, BaseEstimator))
            ):
                raise InputError(f"The file asks for {module}.{name}, which is not a model class.")
            return kind(**_decode(params, arrays))
    return value
