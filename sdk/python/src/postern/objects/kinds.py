"""What a model or a name stands for in the Kubernetes API."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from .fields import is_official
from .json import Json, at
from .merge import ANY_OBJECT, Shape, shape_of_schema
from .table import builtin

K = TypeVar("K")

ANY = "*"
WORKLOADS = (
    *(f"*/{kind}" for kind in ("Pod", "PodTemplate", "ReplicationController")),
    *(f"apps/*/{kind}" for kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")),
    *(f"batch/*/{kind}" for kind in ("CronJob", "Job")),
)
_MODEL_NAME = re.compile(r"([A-Z][a-z]+)?(V\d+(?:(?:alpha|beta)\d+)?)(\w+)")
_KIND_NAME = re.compile(r"(?:(?:([^/\s]*)/)?(v\d[a-z0-9]*|\*)/)?([A-Za-z][\w-]*|\*)")


@dataclass(frozen=True)
class Kind(Generic[K]):
    """A kind by name, such as `example.com/v1/Widget`, whose objects arrive as `model`.

    `model` is a pydantic model, or `Json`. A custom kind needs `plural`, or a definition that a
    capability `defines` or has among its `crds`.
    """

    model: type[K]
    name: str
    plural: str | None = None


AnyKind = Kind[Any] | type[Any] | str


@dataclass(frozen=True)
class Resource:
    """A kind in one group. An empty version is any; None stands for what is not known."""

    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool | None = field(default=None, compare=False)
    subresources: dict[str, list[str]] | None = field(default=None, compare=False)
    shape: Shape = field(default=None, compare=False)

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}".lstrip("/")


def model_of(kind: AnyKind) -> type[Any]:
    model = kind.model if isinstance(kind, Kind) else kind
    return model if isinstance(model, type) and issubclass(model, BaseModel) else dict


def label_of(kind: AnyKind) -> str:
    """The kind as its author wrote it."""
    return kind.name if isinstance(kind, Kind) else str(getattr(kind, "__name__", kind))


class Kinds:
    """The built-in kinds, and those of the definitions that were added."""

    def __init__(self) -> None:
        self._custom: list[Resource] = []

    def add(self, definition: Json) -> None:
        paths = ["group"], ["names", "kind"], ["names", "plural"], ["scope"], ["versions"]
        group, kind, plural, scope, versions = (_required(definition, "spec", *it) for it in paths)
        for version in versions:
            subresources = {name: ["update"] for name in at(version, "subresources") or {}}
            shape = shape_of_schema(at(version, "schema", "openAPIV3Schema"), is_resource=True)
            name, namespaced = _required(version, "name"), scope == "Namespaced"
            self._custom.append(
                Resource(group, name, kind, plural, namespaced, subresources, shape)
            )

    def get(self, group: str, version: str, kind: str) -> Resource | None:
        found = (it for it in self._named(kind) if (it.group, it.version) == (group, version))
        return next(found, None)

    def shape(self, group: str, version: str, kind: str) -> Shape:
        known = self.get(group, version, kind)
        return (known and known.shape) or ANY_OBJECT

    def resolve(self, kind: AnyKind) -> list[Resource]:
        """Raises ValueError, with advice, for a kind that is not known."""
        if isinstance(kind, Kind):
            if model_of(kind) is dict and kind.model not in (dict, Json):
                raise ValueError(f"{kind.model!r} is not a pydantic model, nor `Json`")
            return self._by_name(kind.name, kind.plural)
        if isinstance(kind, str):
            names = WORKLOADS if kind == "workloads" else [kind]
            return [found for name in names for found in self._by_name(name, None)]
        parts = isinstance(kind, type) and is_official(kind) and _MODEL_NAME.match(kind.__name__)
        if parts:
            prefix, version = (parts[1] or "").lower(), parts[2].lower()
            for it in self._named(parts[3]):
                if it.version == version and (it.group or "core").startswith(prefix):
                    return [it]
        advice = f'Kind({label_of(kind)}, "GROUP/VERSION/KIND", plural="...")'
        raise ValueError(f"the kind of {label_of(kind)} is not known; write {advice}")

    def one(self, kind: AnyKind) -> Resource:
        first, *others = self.resolve(kind)
        if others or ANY in (first.group, first.kind):
            raise ValueError(f"{label_of(kind)!r} is not one kind; write GROUP/VERSION/KIND")
        return first

    def _named(self, kind: str) -> Iterable[Resource]:
        return [*_builtin(kind), *(it for it in self._custom if it.kind == kind)]

    def _by_name(self, name: str, plural: str | None) -> list[Resource]:
        if not (parts := _KIND_NAME.fullmatch(name)):
            raise ValueError(f"{name!r} is not a kind; write Pod, v1/Pod or GROUP/VERSION/KIND")
        group = (parts[1] or "") if parts[2] else ANY
        version, kind = (parts[2] or "").strip(ANY), parts[3]
        if kind == ANY:
            return [Resource(group, version, ANY, ANY)]
        found = [i for i in self._named(kind) if group in (ANY, i.group)]
        found = [it for it in found if version in ("", it.version)]
        # A custom kind that shares a built-in's name must give its group.
        found = [it for it in found if it in _builtin(kind)] or found
        if not found and plural:
            return [Resource(group, version, kind, plural)]
        if not found:
            near = difflib.get_close_matches(kind, builtin()["kinds"].keys() - {kind}, 1)
            hint = f"did you mean {near[0]!r}? Otherwise, " if near else ""
            advice = "a custom kind needs `Kind(..., plural=...)`, or its definition in `defines` or `crds`"
            raise ValueError(f"unknown kind {name!r}; {hint}{advice}")
        if plural not in (None, found[0].plural):
            raise ValueError(f"the plural of {kind} is {found[0].plural!r}, not {plural!r}")
        preferred = {it.group: it for it in reversed(found)}
        return [replace(it, version=version) for it in preferred.values()]


@cache
def _builtin(kind: str) -> list[Resource]:
    found = []
    for it in builtin()["kinds"].get(kind, []):
        events = {name: facts["events"] for name, facts in it["subresources"].items()}
        name = f"{it['group']}/{it['version']}/{kind}".lstrip("/")
        shape = {"ref": name} if name in builtin()["shapes"] else None
        found.append(Resource(**it | {"subresources": events, "shape": shape}))
    return found


def _required(value: Any, *path: str) -> Any:
    if not (found := at(value, *path)):
        raise ValueError(f"{'.'.join(path)} must be set")
    return found
