"""Writes a partial object over a whole one, as the `merge` of Postern's own rules does.

A shape says which lists merge. It has `fields` and `others` for an object, `keys` and `item` for a
keyed list, or `set`. A string names a built-in shape, and None has no list that merges.
"""

import json
from typing import Any

from .json import Json, at
from .table import builtin

Shape = Json | str | None

ANY_OBJECT: Json = {"fields": {"metadata": "meta.v1.ObjectMeta"}}


def merge(target: Any, patch: Any, shape: Shape, path: str = "") -> Any:
    """The result, which leaves `target` as it is. None removes a field."""
    rules: Json = builtin()["shapes"][shape] if isinstance(shape, str) else shape or {}
    if isinstance(patch, dict):
        return _fields(target, patch, rules, path)
    if not isinstance(patch, list):
        return patch
    items = list(target) if isinstance(target, list) else []
    if "keys" in rules:
        return _keyed(items, patch, rules, path)
    if "set" in rules:
        present = set(map(_text, items))
        return items + list({_text(it): it for it in patch if _text(it) not in present}.values())
    return patch


def _fields(target: Any, patch: Json, rules: Json, path: str) -> Any:
    result = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        shape = at(rules, "fields", name) or rules.get("others")
        merged = merge(result.get(name), value, shape, f"{path}.{name}")
        if value is None:
            result.pop(name, None)
        elif merged is not None:
            result[name] = merged
    # A patch that only removes fields makes no empty parents for them.
    return result if result or not patch else {} if isinstance(target, dict) else target


def _keyed(items: list[Any], patch: list[Any], rules: Json, path: str) -> list[Any]:
    keys = rules["keys"]

    def identity(item: Any) -> str:
        given = [(at(item, key["name"]), key["default"]) for key in keys]
        return _text([default if value is None else value for value, default in given])

    # Some lists may repeat a key, as `env` does. Every repeat is merged.
    places: dict[str, list[int]] = {}
    for place, item in enumerate(items):
        places.setdefault(identity(item), []).append(place)
    for index, item in enumerate(patch):
        absent = [key for key in keys if at(item, key["name"]) is None]
        if missing := absent if absent == keys else [key for key in absent if key["required"]]:
            raise ValueError(f"{path}[{index}] needs its merge key, {missing[0]['name']!r}")
        if identity(item) not in places:
            places[identity(item)] = [len(items)]
            items.append({})
        for place in places[identity(item)]:
            items[place] = merge(items[place], item, rules["item"], f"{path}[{index}]")
    return items


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def shape_of_schema(schema: Any, is_resource: bool = False) -> Shape:
    """The shape that a CustomResourceDefinition's OpenAPI schema describes."""
    if not isinstance(schema, dict):
        return ANY_OBJECT if is_resource else None
    names, items = schema.get("x-kubernetes-list-map-keys"), schema.get("items")
    if schema.get("x-kubernetes-list-type") == "set":
        return {"set": True}
    if schema.get("x-kubernetes-list-type") == "map" and names:
        defaults = {name: at(items, "properties", name, "default") for name in names}
        keys = [{"name": n, "default": it, "required": it is None} for n, it in defaults.items()]
        return {"keys": keys, "item": shape_of_schema(items)}
    fields = {name: shape_of_schema(it) for name, it in (schema.get("properties") or {}).items()}
    if is_resource or schema.get("x-kubernetes-embedded-resource"):
        fields |= ANY_OBJECT["fields"]
    return {"fields": fields, "others": shape_of_schema(schema.get("additionalProperties"))}
