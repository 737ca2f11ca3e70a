"""Writes a partial object over a whole one, as the `merge` of Postern's own rules does.

A shape says which lists merge, in the words of the kinds table. None says nothing of any list.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from .json import Json, at
from .table import builtin
from .unkeyed import pair, text, whole

Shape = Json | None

ANY_OBJECT: Json = {"fields": {"metadata": {"ref": "meta.v1.ObjectMeta"}}}


@dataclass(frozen=True)
class _Place:
    rules: Json
    path: str = ""
    name: str = ""
    """Of the field that holds it or its list."""
    is_builtin: bool = False
    is_repeated: bool = False
    """Within an item that the patch names more than once."""

    def enter(self, shape: Shape, step: str, name: str) -> "_Place":
        reference = at(shape, "ref")
        rules = builtin()["shapes"][reference] if reference else shape or {}
        is_builtin = self.is_builtin or bool(reference)
        return _Place(rules, self.path + step, name, is_builtin, self.is_repeated)

    def field(self, name: str) -> "_Place":
        shape = at(self.rules, "fields", name) or self.rules.get("others")
        return self.enter(shape, f".{name}", name)

    def item(self, index: int) -> "_Place":
        return self.enter(self.rules.get("item"), f"[{index}]", self.name)


def merge(target: Any, patch: Any, shape: Shape) -> Any:
    """The result, which leaves `target` as it is. None removes a field."""
    return _merge(target, patch, _Place({}).enter(shape, "", ""))


def _merge(target: Any, patch: Any, place: _Place) -> Any:
    if isinstance(patch, dict):
        return _fields(target, patch, place)
    if not isinstance(patch, list):
        return patch
    items = list(target) if isinstance(target, list) else []
    if "keys" in place.rules:
        return _keyed(items, patch, place)
    if "set" in place.rules:
        present = set(map(text, items))
        return items + list({text(it): it for it in patch if text(it) not in present}.values())
    if items and place.name in builtin()["conventions"]["terms"]:
        return [it for term in items for it in _narrowed(term, patch, place)]
    has_objects = any(isinstance(it, dict) for it in items + patch)
    if place.name in builtin()["conventions"]["ordered"] and not has_objects:
        return patch
    return _unkeyed(items, patch, place)


def _fields(target: Any, patch: Json, place: _Place) -> Any:
    result = dict(target) if isinstance(target, dict) else {}
    groups = (
        it["fields"] for it in builtin()["conventions"]["alternatives"] if place.name in it["in"]
    )
    for group in [place.rules["exclusive"]] if "exclusive" in place.rules else groups:
        if any(patch.get(it) is not None for it in group):
            result = {k: it for k, it in result.items() if k in patch or k not in group}
    for name, value in patch.items():
        merged = _merge(result.get(name), value, place.field(name))
        if value is None:
            result.pop(name, None)
        elif merged is not None:
            result[name] = merged
    # A patch that only removes fields makes no empty parents for them.
    return result if result or not patch else {} if isinstance(target, dict) else target


def _unkeyed(items: list[Any], patch: list[Any], place: _Place) -> list[Any]:
    created = [_merge({}, item, place.item(index)) for index, item in enumerate(patch)]
    pairings = pair(items, created, place.name, place.is_builtin, place.is_repeated)
    for index, paired in enumerate(pairings):
        if paired is None:
            items.append(created[index])
        for position in paired or []:
            items[position] = _merge(items[position], patch[index], place.item(index))
    return items


def _narrowed(term: Any, required: list[Any], place: _Place) -> list[Any]:
    """The terms that select what both `term` and one of `required` do."""

    # An empty term selects nothing, and would select something if it gained a requirement.
    def selects(it: Any) -> bool:
        return isinstance(it, dict) and whole(it) != whole({})

    terms = [_merge(term, it, place.item(n)) for n, it in enumerate(required) if selects(it)]
    return terms if terms and selects(term) and whole(term) not in map(whole, terms) else [term]


def _keyed(items: list[Any], patch: list[Any], of_list: _Place) -> list[Any]:
    keys, path = of_list.rules["keys"], of_list.path

    def identity(item: Any) -> str:
        given = [(at(item, key["name"]), key.get("default")) for key in keys]
        return text([default if value is None else value for value, default in given])

    # Some lists may repeat a key, as `env` does. Every repeat is merged.
    places: dict[str, list[int]] = {}
    for place, item in enumerate(items):
        places.setdefault(identity(item), []).append(place)
    counts = Counter(map(identity, patch))
    for index, item in enumerate(patch):
        absent = [key for key in keys if at(item, key["name"]) is None]
        if missing := absent if absent == keys else [key for key in absent if key["required"]]:
            raise ValueError(f"{path}[{index}] needs its merge key, {missing[0]['name']!r}")
        if identity(item) not in places:
            places[identity(item)] = [len(items)]
            items.append({})
        is_repeated = of_list.is_repeated or counts[identity(item)] > 1
        within = replace(of_list.item(index), is_repeated=is_repeated)
        for place in places[identity(item)]:
            items[place] = _merge(items[place], item, within)
    return items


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
    if items:
        return {"item": shape_of_schema(items)}
    others = schema.get("additionalProperties")
    shape: Json = {"fields": fields, "others": shape_of_schema(others)}
    if not (others or schema.get("x-kubernetes-preserve-unknown-fields")):
        shape["exclusive"] = [
            name
            for union in builtin()["conventions"]["unions"]
            if fields.keys() >= set(union["declares"])
            for name in union.get("fields") or fields.keys() - union["except"]
        ]
    return shape
