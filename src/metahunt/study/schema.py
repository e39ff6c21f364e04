"""Check settings against a schema of workflow/schemas, and fill in its defaults."""

import copy
import json
import re
from contextlib import suppress
from functools import cache, reduce
from operator import getitem
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match

from metahunt.core.errors import InputError, suggestion
from metahunt.core.installation import BUNDLE

SCHEMAS = BUNDLE / "workflow" / "schemas"


@cache
def load_schema(name: str) -> dict[str, Any]:
    return yaml.safe_load((SCHEMAS / f"{name}.schema.yaml").read_text(encoding="utf-8"))


def validated(settings: Any, schema_name: str, source: str) -> dict[str, Any]:
    """Return a copy of `settings` with defaults, or raise an error that names the key."""
    schema = load_schema(schema_name)
    validator, settings = Draft202012Validator(schema), copy.deepcopy(settings)
    errors = list(validator.iter_errors(settings))
    for error in errors:
        # Snakemake's --config hands over nested numbers and booleans as text.
        if error.validator == "type" and isinstance(error.instance, str) and error.path:
            *parents, key = error.path
            with suppress(ValueError):
                reduce(getitem, parents, settings)[key] = json.loads(error.instance.lower())
    if errors and (errors := list(validator.iter_errors(settings))):
        # A mistyped key also shows as a missing one; the typo is the more useful message.
        typos = [error for error in errors if error.validator == "additionalProperties"]
        raise InputError(f"{source}: {_explain(best_match(typos or errors))}")
    _fill_defaults(settings, schema)
    return settings


def _fill_defaults(settings: Any, schema: Any) -> None:
    if not (isinstance(settings, dict) and isinstance(schema, dict)):
        return
    known = schema.get("properties", {})
    for key, part in known.items():
        if isinstance(part, dict) and "default" in part:
            settings.setdefault(key, copy.deepcopy(part["default"]))
    for key, value in settings.items():
        _fill_defaults(value, known.get(key, schema.get("additionalProperties")))


def _explain(error: ValidationError) -> str:
    place = ".".join(map(str, error.absolute_path))
    schema = error.schema if isinstance(error.schema, dict) else {}
    if error.validator == "additionalProperties" and isinstance(error.instance, dict):
        known = schema["properties"]
        key = next(str(key) for key in error.instance if key not in known)
        return f"unknown key '{place + '.' if place else ''}{key}'. {suggestion(key, known)}"
    problem = error.message if len(error.message) < 200 else "…" + error.message[-120:]
    meaning = re.sub(r"\s+", " ", schema.get("description", "")).strip()
    return f"{place + ': ' if place else ''}{problem}. {meaning}".strip()
