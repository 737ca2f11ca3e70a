"""Makes a CustomResourceDefinition from a pydantic model."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from ..objects.json import Json
from ..objects.kinds import ANY, Kind, Kinds
from ..values import several

ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}
# The keywords that JSON Schema and Kubernetes share.
KEPT = {
    *("type", "description", "format", "enum", "pattern", "required", "multipleOf"),
    *(f"{end}{it}" for end in ("min", "max") for it in ("imum", "Length", "Items", "Properties")),
}


def custom_resource_definition(
    kind: Kind[Any],
    *,
    namespaced: bool = True,
    short_names: str | Iterable[str] = (),
    printer_columns: Iterable[Mapping[str, Any]] = (),
) -> Json:
    """The definition of a kind with one version. A field `status` gives the status subresource."""
    it = Kinds().one(kind)
    if not (issubclass(kind.model, BaseModel) and it.version and it.group not in ("", ANY)):
        raise ValueError(f"to define {kind.name}, give it a pydantic model, a group and a version")
    whole = kind.model.model_json_schema()
    schema = _structural(whole, whole.get("$defs", {}), ())
    # The API server owns these, and refuses a schema that says more of them.
    own = {"apiVersion": "string", "kind": "string", "metadata": "object"}
    schema["properties"] = schema.get("properties", {}) | {k: {"type": t} for k, t in own.items()}
    schema["required"] = [name for name in schema.get("required", []) if name not in own]
    version = {"name": it.version, "served": True, "storage": True}
    if "status" in schema["properties"]:
        version["subresources"] = {"status": {}}
        # A new object's status is dropped, so it cannot be required.
        schema["required"] = [name for name in schema["required"] if name != "status"]
    version["schema"] = {"openAPIV3Schema": schema}
    names: Json = {"kind": it.kind, "plural": it.plural, "singular": it.kind.lower()}
    if columns := list(printer_columns):
        version["additionalPrinterColumns"] = columns
    if short := several(short_names):
        names["shortNames"] = short
    scope = "Namespaced" if namespaced else "Cluster"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{it.plural}.{it.group}"},
        "spec": {"group": it.group, "names": names, "scope": scope, "versions": [version]},
    }


def _structural(schema: Any, named: Json, within: tuple[str, ...]) -> Json:
    """Kubernetes takes no references, and wants one type for each value."""
    if not isinstance(schema, dict):
        return dict(ANYTHING)
    if reference := schema.get("$ref"):
        name, rest = reference.rpartition("/")[2], _without(schema, "$ref")
        target = {"type": "object"} if name in within else named[name]
        return _structural(target | rest, named, (*within, name))
    choices = schema.get("anyOf") or schema.get("oneOf")
    if choices:
        return _union(choices, _without(schema, "anyOf", "oneOf"), named, within)
    result = {k: it for k, it in schema.items() if k in KEPT or k.startswith("x-kubernetes-")}
    if "const" in schema:
        result["enum"] = [schema["const"]]
    if schema.get("default") is not None:
        result["default"] = _without_nulls(schema["default"])
    for bound in ("Minimum", "Maximum"):
        if f"exclusive{bound}" in schema:
            result |= {bound.lower(): schema[f"exclusive{bound}"], f"exclusive{bound}": True}
    if result.get("type") == "array":
        return _array(schema, _structural(schema.get("items"), named, within)) | result
    if result.get("type") == "object":
        return _object(schema, named, within) | result
    is_typed = "type" in result or "x-kubernetes-int-or-string" in result
    return result if is_typed else result | ANYTHING


def _union(choices: list[Json], rest: Json, named: Json, within: tuple[str, ...]) -> Json:
    choices = [it for it in choices if it.get("type") != "null"]
    if len(choices) == 1:
        return _structural(choices[0] | rest, named, within)
    types = {_structural(it, named, within).get("type") for it in choices}
    if types == {"integer", "string"}:
        rest = rest | {"x-kubernetes-int-or-string": True}
    elif types == {"integer", "number"}:
        rest = rest | {"type": "number"}
    elif len(types) == 1 and None not in types:
        rest = rest | {"type": types.pop()}
    return _structural(rest, named, within)


def _array(schema: Json, items: Json) -> Json:
    if schema.get("uniqueItems") and items.get("type") not in (None, "object", "array"):
        return {"items": items, "x-kubernetes-list-type": "set"}
    if {"type", "status", "lastTransitionTime"} <= set(items.get("required", [])):
        keys = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
        return {"items": items, **keys}
    return {"items": items}


def _object(schema: Json, named: Json, within: tuple[str, ...]) -> Json:
    others = schema.get("additionalProperties")
    if "properties" in schema:
        fields = {k: _structural(it, named, within) for k, it in schema["properties"].items()}
        return {"properties": fields} | (ANYTHING if others else {})
    if "patternProperties" in schema:
        others = next(iter(schema["patternProperties"].values()))
    if isinstance(others, dict):
        return {"additionalProperties": _structural(others, named, within)}
    return dict(ANYTHING)


def _without(schema: Json, *keys: str) -> Json:
    return {key: it for key, it in schema.items() if key not in keys}


def _without_nulls(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_nulls, value))
    if isinstance(value, dict):
        return {key: _without_nulls(it) for key, it in value.items() if it is not None}
    return value
