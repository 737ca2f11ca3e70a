"""Plain JSON values, and the patch between two of them."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

Json = dict[str, Any]
"""An object as a plain dict, with Kubernetes' own field names."""


clone = msgspec.to_builtins
"""A copy of plain JSON."""

_decode, _encode = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode
# For what callbacks have made. msgspec would write NaN as null.
_strict = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


def parse(text: Any) -> Any:
    try:
        return _decode(text)
    except msgspec.DecodeError:
        return _decode(mended(text))


def mended(text: Any) -> bytes:
    """With U+FFFD for each half of a surrogate pair, as Go reads it. msgspec refuses those."""
    written = json.dumps(json.loads(bytes(text)), ensure_ascii=False)
    return written.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def dump(value: Any) -> bytes:
    return _strict(value).encode()


def is_copy(value: Any, raw: Any) -> bool:
    """A quick test that `value` is written as `raw` is. It may say no where `same` says yes."""
    try:
        return bool(value == raw) and _encode(value) == _encode(raw)
    except (TypeError, ValueError):
        return False


def at(value: Any, *path: str) -> Any:
    """The value at the end of `path`, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def overlay(target: object, patch: Json) -> Json:
    """A JSON merge patch: None removes a field, and a list replaces one."""
    result = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        result[name] = overlay(result.get(name), value) if isinstance(value, dict) else value
        if value is None:
            del result[name]
    return result


def same(a: Any, b: Any) -> bool:
    """Like `==`, for which True and 1 would be equal."""
    if a is b:
        return True
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(item, b[key]) for key, item in a.items())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)


def diff(old: Any, new: Any, path: str = "") -> Iterator[Json]:
    """The operations of a JSON Patch from `old` to `new`."""
    if old is new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        yield from ({"op": "remove", "path": _join(path, key)} for key in old if key not in new)
        for key, value in new.items():
            if key not in old:
                yield {"op": "add", "path": _join(path, key), "value": value}
            elif old[key] is not value:
                yield from diff(old[key], value, _join(path, key))
    elif isinstance(old, list) and isinstance(new, list):
        yield from _diff_items(old, new, path)
    elif not same(old, new):
        yield {"op": "replace", "path": path, "value": new}


def _diff_items(old: list[Any], new: list[Any], path: str) -> Iterator[Json]:
    old_end, new_end = len(old), len(new)
    # Leaving the common tail alone makes an insertion one operation.
    while old_end != new_end and min(old_end, new_end) and same(old[old_end - 1], new[new_end - 1]):
        old_end, new_end = old_end - 1, new_end - 1
    for index in range(min(old_end, new_end)):
        yield from diff(old[index], new[index], f"{path}/{index}")
    for index in reversed(range(new_end, old_end)):
        yield {"op": "remove", "path": f"{path}/{index}"}
    for index in range(old_end, new_end):
        yield {"op": "add", "path": f"{path}/{index}", "value": new[index]}


def _join(path: str, key: str) -> str:
    return f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
