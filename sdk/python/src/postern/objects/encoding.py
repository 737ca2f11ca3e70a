"""Writes a typed object as JSON, in which whatever was not changed is as it was read."""

import base64
from collections import defaultdict, deque
from collections.abc import Hashable, Mapping, Sequence
from datetime import datetime, timezone
from typing import Any

from pydantic import BaseModel, RootModel
from pydantic_core import to_jsonable_python

from .fields import Origin, is_official, json_names, origin_of
from .json import Json, at, is_copy, same
from .official import SHELLS, json_of_shell

# Kubernetes' MicroTime takes exactly six decimals.
_MICRO_TIMES = {"acquireTime", "eventTime", "lastObservedTime", "pingTime", "renewTime"}
_CONTAINERS = (BaseModel, Mapping, list, tuple)
_SCALARS = {str, int, bool, float, type(None)}


def encode(value: Any, before: Any = None, raw: Any = None, key: str = "") -> Any:
    """`before` is what stood in this place when the object was read, and `raw` is its JSON."""
    if (sort := type(value)) in _SCALARS:
        return value
    # A copy of a shell has its type, but fields in place of JSON.
    if sort in SHELLS and (unread := json_of_shell(value)) is not None:
        return unread
    # Comparing a model would build all of it, so only what was read as plain JSON is compared.
    if sort in (dict, list) and (before is None or before is raw) and is_copy(value, raw):
        return raw
    if sort is dict and before is None and type(raw) is dict:
        return {_key(name): encode(item, None, raw.get(name)) for name, item in value.items()}
    if isinstance(value, RootModel):
        return encode(value.root, None, raw)
    if isinstance(value, BaseModel):
        return _model(value, before)
    if isinstance(value, Mapping):
        return {
            _key(name): encode(item, at(before, name), at(raw, name))
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return _items(value, before, raw)
    return (
        raw
        if raw is not None and before is not None and same(value, before)
        else _scalar(value, key)
    )


def _key(name: Any) -> str:
    return name if type(name) is str else str(_scalar(name))


def _undeleted(model: BaseModel, origin: Origin) -> Json:
    """A copy of what was read, without the fields that `del` has removed."""
    result, names, state = dict(origin.raw), json_names(type(model)), model.__dict__
    for name in origin.values:
        if name not in state and name in names:
            result.pop(names[name], None)
    return result


def _official(model: BaseModel, origin: Origin) -> Json:
    """The short way, for a model that has no defaults, validators or extra fields."""
    result, names, values = _undeleted(model, origin), json_names(type(model)), origin.values
    for name, value in model.__dict__.items():
        before = values.get(name)
        if value is before and type(value) in _SCALARS or (key := names.get(name)) is None:
            continue
        if value is None:
            del result[key]
        else:
            result[key] = encode(value, before, result.get(key), key)
    return result


def _model(model: BaseModel, replaced: Any) -> Json:
    own = origin_of(model)
    if own is not None and own.written is None:
        return _official(model, own)
    origin = own or origin_of(replaced) or Origin({}, {})
    as_read = origin.written or {}
    result = _undeleted(model, origin)
    names, extra = json_names(type(model)), model.model_extra or {}
    for name in origin.values.keys() - names.keys() - extra.keys():
        result.pop(name, None)
    for name, value in {**model.__dict__, **extra}.items():
        if (key := name if name in extra else names.get(name)) is None:
            continue
        before = origin.values.get(name)
        if value is None or not (own or _is_given(model, name)):
            if before is not None:
                result.pop(key, None)
            continue
        written = encode_field(model, name, key, before, origin.raw.get(key))
        is_assigned = name in model.model_fields_set and name not in origin.given
        if is_assigned or name not in as_read or not same(written, as_read[name]):
            result[key] = written
    return result


def encode_field(model: BaseModel, name: str, key: str, before: Any, raw: Any) -> Any:
    value = model.__dict__[name] if name in model.__dict__ else (model.model_extra or {}).get(name)
    if value is None or isinstance(value, (*_CONTAINERS, datetime)) or is_official(type(model)):
        return encode(value, before, raw, key)
    if same(value, before) and raw is not None:
        return raw
    # The model may have a serializer of its own for this field.
    dumped = model.model_dump(mode="json", include={name}, warnings=False)
    return next(iter(dumped.values())) if dumped else _scalar(value)


def _is_given(model: BaseModel, name: str) -> bool:
    """Whether a field of a new instance was set, or its default was changed in place."""
    field = type(model).model_fields.get(name)
    if name in model.model_fields_set or field is None or field.is_required():
        return True
    default = field.get_default(call_default_factory=True, validated_data=model.__dict__)
    return not same(encode(model.__dict__[name]), encode(default))


def _items(items: Sequence[Any], before: Any, raw: Any) -> list[Any]:
    """An instance knows its origin. Any other item takes that of one that left and is like it."""
    if not isinstance(raw, list) or all(type(item) in SHELLS for item in items):
        return [encode(item) for item in items]
    if before is None and len(items) == len(raw):
        return [encode(item, None, source) for item, source in zip(items, raw, strict=True)]
    if not isinstance(before, list | tuple) or len(before) != len(raw):
        return [encode(item) for item in items]
    stayed = {origin_of(item) for item in items} - {None}
    sources: dict[Hashable, deque[tuple[Any, Any]]] = defaultdict(deque)
    if any(origin_of(item) is None for item in items):
        for old, old_raw in zip(before, raw, strict=True):
            if origin_of(old) not in stayed:
                sources[_identity(old)].append((old, old_raw))
    result = []
    for item in items:
        alike = sources.get(_identity(item)) if sources and origin_of(item) is None else None
        result.append(encode(item, *(alike.popleft() if alike else ())))
    return result


def _identity(item: Any) -> Hashable:
    if isinstance(item, BaseModel):
        name = getattr(item, "name", None)
        return name if isinstance(name, str) else item.model_dump_json(warnings=False)
    if isinstance(item, _CONTAINERS) or not isinstance(item, Hashable):
        return repr(item)
    return isinstance(item, bool), item


def _scalar(value: Any, key: str = "") -> Any:
    if isinstance(value, datetime):
        utc = value.astimezone(timezone.utc).replace(tzinfo=None) if value.tzinfo else value
        return utc.isoformat(timespec="microseconds" if key in _MICRO_TIMES else "auto") + "Z"
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value if type(value) in (str, int, bool, float) else to_jsonable_python(value)
