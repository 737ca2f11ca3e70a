"""Reads JSON into typed objects that remember where they came from."""

import copy
from typing import Any, TypeVar, cast

from pydantic import BaseModel, RootModel, ValidationError

from .encoding import encode_field
from .fields import ORIGIN, Origin, is_official, json_names
from .fit import Misfit, require_fit
from .json import Json, clone
from .official import construct

K = TypeVar("K")


def decode(model: type[K], raw: Any, is_written_back: bool = True) -> K:
    """`raw` as a `model`. The result shares nothing that can change with `raw`."""
    if not issubclass(model, BaseModel):
        return cast(K, clone(raw))
    if is_official(model):
        require_fit(model, raw)
        return cast(K, construct(model, raw))
    try:
        extra = model.model_config.get("extra")
        typed = model.model_validate(clone(raw), extra="allow" if extra == "allow" else "ignore")
    except ValidationError as error:
        first = error.errors()[0]
        steps = (f"[{it}]" if isinstance(it, int) else f".{it}" for it in first["loc"])
        raise Misfit("".join(steps), first["msg"]) from None
    if is_written_back:
        _remember(typed, raw)
    return cast(K, typed)


def _remember(value: Any, raw: Any) -> None:
    """Gives each instance within a validated object its origin."""
    if isinstance(value, RootModel):
        _remember(value.root, raw)
    elif isinstance(value, BaseModel):
        fields: Json = raw if isinstance(raw, dict) else {}
        values, written = _snapshot(value.model_extra or {}), {}
        for name, key in json_names(type(value)).items():
            item = value.__dict__.get(name)
            _remember(item, fields.get(key))
            values[name] = _snapshot(item)
            written[name] = encode_field(value, name, key, values[name], fields.get(key))
        value.__dict__[ORIGIN] = Origin(fields, values, written, frozenset(value.model_fields_set))
    elif isinstance(value, list | tuple) and isinstance(raw, list) and len(value) == len(raw):
        for item, source in zip(value, raw, strict=True):
            _remember(item, source)
    elif isinstance(value, dict) and isinstance(raw, dict):
        for key, item in value.items():
            _remember(item, raw.get(key))


def _snapshot(value: Any) -> Any:
    """A copy, but of no instance: each has an origin of its own."""
    if isinstance(value, dict):
        return {key: _snapshot(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_snapshot(item) for item in value]
    return value if isinstance(value, BaseModel) else copy.deepcopy(value)
