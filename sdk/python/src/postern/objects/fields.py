"""The link between a model's fields and the JSON that it was read from."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel

from .json import Json

# In an instance's __dict__, which copies carry along, and which pydantic neither compares nor dumps.
ORIGIN = "_postern_origin"


@dataclass(frozen=True, eq=False, slots=True)
class Origin:
    """What an instance was read from. It goes wherever the instance is moved or copied."""

    raw: Json
    values: dict[str, Any]
    """The fields' values as they were read."""
    filled: Json
    """In JSON, the defaults that the model gave to fields that `raw` lacks."""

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
    fields = model.model_fields.items()
    return {name: field.serialization_alias or field.alias or name for name, field in fields}
