"""Plain JSON values, and the patch between two of them."""

from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
"""An object as a plain dict, with Kubernetes' own field names."""


def clone(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: clone(item) for key, item in value.items()}
    return [clone(item) for item in value] if isinstance(value, list) else value


def at(value: Any, *path: str) -> Any:
    """The value at the end of `path`, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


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
