"""The link between a model's fields and the JSON that it was read from."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from msgspec import Struct
from pydantic import AliasChoices, BaseModel
from pydantic.fields import FieldInfo

from .json import Json

# In an instance's __dict__, which copies carry along, and which pydantic neither compares nor dumps.
ORIGIN = "_postern_origin"


class Origin(Struct, eq=False):
    """What an instance was read from. It goes wherever the instance is moved or copied."""

    raw: Json
    values: dict[str, Any]
    """The fields' values as they were read."""
    written: Mapping[str, Any] | None = None
    """Those values in JSON, where a model's defaults and validators make them differ from `raw`."""
    given: frozenset[str] = frozenset()
    """The fields that the model counted as set."""

    def __deepcopy__(self, _: object) -> "Origin":
        return self


def origin_of(value: object) -> Origin | None:
    return value.__dict__.get(ORIGIN) if isinstance(value, BaseModel) else None


def is_official(model: type) -> bool:
    """Whether this is one of the `kubernetes` package's models."""
    return model.__module__.startswith("kubernetes.")


@cache
def json_names(model: type[BaseModel]) -> dict[str, str]:
    """Each field's name in JSON, by its name in Python."""
    return {name: _alias(info) or name for name, info in model.model_fields.items()}


def _alias(info: FieldInfo) -> str | None:
    read_as = info.validation_alias
    choices = read_as.choices if isinstance(read_as, AliasChoices) else [read_as]
    return next((it for it in [*choices, info.serialization_alias] if isinstance(it, str)), None)
