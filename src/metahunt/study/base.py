"""What all settings share: they are frozen, know their keys, and explain their mistakes."""

from pathlib import Path
from typing import Annotated, Any, Self, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from metahunt.core.errors import InputError, listing, suggestion


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,  # YAML reads a column called 2020 as a number
        allow_inf_nan=False,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        defer_build=True,  # most commands need few of these classes
    )

    @classmethod
    def checked(cls, given: Any, folder: Path, source: str) -> Self:
        """Paths start from `folder`. `source` says where the settings came from, in errors."""
        try:
            return cls.model_validate(given, context={"folder": folder})
        except ValidationError as error:
            raise InputError(f"{source}: {_explained(error.errors()[0])}") from None

    def part[Part: Settings](self, kind: type[Part]) -> Part:
        """Only the settings of `kind`. A stage that is given them can depend on no others."""
        own = {name: getattr(self, name) for name in kind.model_fields}
        return cast(Part, kind.model_construct(**own))

    def changed(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                raise _UnknownKeyError(str(key), suggestion(str(key), known))
        return given


class _UnknownKeyError(ValueError):
    pass


def _explained(error: Any) -> str:
    # Brackets and the like mark the members of a union, which mean nothing in a study file.
    steps = [str(step) for step in error["loc"] if not _is_type_name(str(step))]
    cause, place = error.get("ctx", {}).get("error"), ".".join(steps)
    if isinstance(cause, _UnknownKeyError):
        key, hint = cause.args
        return f"unknown key {'.'.join([*steps, key])!r}. {hint}"
    if error["type"] == "missing":
        return f"the key {place!r} is required."
    if cause is not None:
        problem = str(cause)
    elif error["type"] == "too_long":
        problem = f"there are {len(error['input']):,}; the limit is {error['ctx']['max_length']:,}."
    elif error["type"] in ("model_type", "dict_type"):
        problem = f"this needs keys and values, as in {{key: value}}, not {error['input']!r:.80}."
    else:
        problem = f"{error['msg'].replace('Input', 'this')}, but is {error['input']!r:.80}."
    return f"{place}: {problem}" if place else problem


def _is_type_name(step: str) -> bool:
    return step in ("str", "int", "float", "bool") or step.startswith(
        ("constrained-", "literal[", "function-", "list[", "dict[")
    )


def _as_list(given: Any) -> Any:
    return list(given) if isinstance(given, list | tuple) else [given]


def _distinct(items: list[Any]) -> list[Any]:
    if twice := {item for item in items if items.count(item) > 1}:
        raise ValueError(f"{listing(sorted(twice))} appears twice.")
    return items


def _from_folder(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or {}).get("folder", Path()) / path.expanduser()).resolve()


def one_or_more(item: Any) -> BeforeValidator:
    """A single value stands for a list of one."""
    return BeforeValidator(_as_list, json_schema_input_type=item | list[item])


DISTINCT = AfterValidator(_distinct)
Name = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Name], Field(max_length=500), DISTINCT]
Code = bool | int | float | str
Codes = Annotated[list[Code], one_or_more(Code)]
Location = Annotated[Path, AfterValidator(_from_folder)]
Probability = Annotated[float, Field(gt=0, lt=1)]
