"""Reads JSON into typed objects that remember where they came from."""

import copy
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any, TypeVar, cast, get_args, get_origin

from pydantic import BaseModel, RootModel, TypeAdapter, ValidationError

from .encoding import encode_field
from .fields import ORIGIN, Origin, is_official, json_names
from .json import Json, clone

K = TypeVar("K")
Reader = Callable[[Any, str], Any]

parse_time = TypeAdapter(datetime).validate_python


class Misfit(ValueError):
    """Names the field, and never quotes its value, which may be a Secret's."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"the object does not fit its type at {path or '.'}: {problem}")


def decode(model: type[K], raw: Any) -> K:
    """`raw` as a `model`. The result shares nothing that can change with `raw`."""
    if not issubclass(model, BaseModel):
        return cast(K, clone(raw))
    if is_official(model):
        return cast(K, _construct(model, raw, ""))
    try:
        extra = model.model_config.get("extra")
        typed = model.model_validate(clone(raw), extra="allow" if extra == "allow" else "ignore")
    except ValidationError as error:
        first = error.errors()[0]
        raise Misfit("".join(f".{part}" for part in first["loc"]), first["msg"]) from None
    _remember(typed, raw)
    return cast(K, typed)


def _construct(model: type[BaseModel], raw: Any, path: str) -> BaseModel:
    """Skips validation: the API server sends null for some fields that these models require."""
    blank, readers = _plan(model)
    values = {}
    for key, value in _expect(dict, raw, path).items():
        if value is not None and key in readers:
            name, read = readers[key]
            values[name] = read(value, f"{path}.{key}") if read else clone(value)
    typed = copy.copy(blank)
    typed.__dict__.update(values)
    typed.model_fields_set.update(values)
    typed.__dict__[ORIGIN] = Origin(raw, clone(values))
    return typed


@cache
def _plan(model: type[BaseModel]) -> tuple[BaseModel, dict[str, tuple[str, Reader | None]]]:
    names, fields = json_names(model), model.model_fields
    blank = model.model_construct()
    blank.__dict__.update(dict.fromkeys(names))
    return blank, {key: (name, _reader(fields[name].annotation)) for name, key in names.items()}


def _reader(annotation: Any) -> Reader | None:
    """None for a type that JSON has already."""
    container, arguments = get_origin(annotation), get_args(annotation)
    if annotation is datetime:
        return _time
    if container is None:
        is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
        return (lambda raw, path: _construct(annotation, raw, path)) if is_model else None
    inner = next(filter(None, map(_reader, arguments)), None)
    if inner and container is list:
        return lambda raw, path: [
            None if item is None else inner(item, f"{path}[{index}]")
            for index, item in enumerate(_expect(list, raw, path))
        ]
    if inner and container is dict:
        return lambda raw, path: {
            key: None if item is None else inner(item, f"{path}.{key}")
            for key, item in _expect(dict, raw, path).items()
        }
    return inner


def _expect(container: type, raw: Any, path: str) -> Any:
    if not isinstance(raw, container):
        raise Misfit(path, f"expected a {container.__name__}, not {type(raw).__name__}")
    return raw


def _time(raw: Any, path: str) -> datetime:
    try:
        return parse_time(raw)
    except ValidationError:
        raise Misfit(path, "expected a time in RFC 3339") from None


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
