"""Turns a backend into a description and the callbacks behind it.

It refuses only what the protocol cannot carry. The caller checks the rest.
"""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, get_args

from ..durations import whole_seconds
from ..errors import InvalidBackend
from ..objects.encoding import encode
from ..objects.json import dump
from ..objects.kinds import Kinds, Resource, label_of, model_of
from ..operators.writes import Declarations
from ..state.reads import cluster_kind
from ..v1 import description_pb2 as pb
from ..v1.evaluator_pb2 import DescribeResponse
from ..values import choice, several
from .backend import Backend
from .capability import Capability
from .filters import build_filter
from .schedules import build_schedule
from .when import OPTIONS, Declared, Mode, OnError, Queue, Severity, Updates

DEFINITION = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}


@dataclass(frozen=True)
class Registered:
    capability: str
    declared: Declared
    writes: Declarations
    wakes: tuple[str, bool] | None = None
    """For a mapper of `watches`: its reconciling binding, and whether that kind is namespaced."""


class Compiled:
    """`salt` stands for the backend's code, in the revision."""

    def __init__(self, backend: Backend, salt: str = "") -> None:
        self.backend = backend
        self.description = DescribeResponse(strict=True)
        self.kinds = Kinds()
        self.reads: list[Resource] = []
        self.registered: dict[tuple[str, str], Registered] = {}
        """By action and id."""
        self._faults: list[str] = []
        with self._checking("the backend"):
            self._settings()
        for capability in backend.capabilities:
            self._definitions(capability)
        for capability in backend.capabilities:
            with self._checking(f"capability {capability.name!r}"):
                self._capability(capability)
        if self._faults:
            raise InvalidBackend("\n".join(self._faults))
        content = self.description.SerializeToString(deterministic=True) + ascii(salt).encode()
        self.description.revision = hashlib.sha256(content).hexdigest()

    @contextmanager
    def _checking(self, place: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError) as error:
            self._faults += [f"{place}: {line}" for line in str(error).splitlines()]

    def _settings(self) -> None:
        backend, ignored = self.backend, self.backend.ignored_namespaces
        settings = pb.Settings(
            module=backend.name,
            on_error=_enum("on_error", backend.on_error, OnError),
            timeout_seconds=whole_seconds("timeout", backend.timeout),
            ignored_namespaces=ignored,
            watch_ignored_namespaces=ignored,
            judge_kube_system=backend.judge_kube_system,
        )
        self.description.settings.CopyFrom(settings)
        self.description.field_manager = backend.name

    def _definitions(self, capability: Capability) -> None:
        for definition in [*capability._crds, *capability._definitions]:
            with self._checking("a CustomResourceDefinition"):
                self.kinds.add(written := encode(definition))
                text = dump(DEFINITION | written)
                is_brought = any(definition is it for it in capability._definitions)
                if is_brought and text not in self.description.definitions:
                    self.description.definitions.append(text)

    def _capability(self, capability: Capability) -> None:
        head = self.description.capabilities.add(
            name=capability.name,
            description=capability.description,
            namespaces=capability.namespaces,
            uses_store=capability.uses_store,
        )
        for declared in [*capability._bindings, *capability._schedules]:
            name = declared.options.get("name") or self._default_name(head.name, declared)
            what = "schedule" if declared.action == "schedule" else "binding"
            with self._checking(f"{what} '{head.name}/{name}'"):
                self._register(head, name, declared)
        self._needs(capability)

    def _register(self, head: pb.Capability, name: str, declared: Declared) -> None:
        id, options = f"{head.name}/{name}", declared.options
        owns = [(model_of(it), self.kinds.one(it)) for it in several(options.get("owns"))]
        writes = Declarations(owns, options.get("writes_status", False))
        self.registered[declared.action, id] = Registered(head.name, declared, writes)
        if declared.action == "schedule":
            return head.schedules.append(build_schedule(name, options))
        head.bindings.append(self._binding(name, declared, writes))
        is_namespaced = any(it.namespaced is not False for it in self.kinds.resolve(declared.kind))
        for kind, mapper in dict(options.get("watches", {})).items():
            if not callable(mapper):
                raise TypeError("`watches` takes a dict, with a function for each kind")
            own = self._free_name(head.name, "watch", f"{name}-watches-{_word(kind)}")
            self._register(head, own, Declared("watch", mapper, {}, kind))
            key = "watch", f"{head.name}/{own}"
            self.registered[key] = replace(self.registered[key], wakes=(id, is_namespaced))

    def _is_taken(self, action: str, id: str) -> bool:
        """A mutation may share its name with another binding, and so may a schedule."""
        others = ("validate", "watch", "reconcile", "finalize")
        return any((it, id) in self.registered for it in (others if action in others else [action]))

    def _default_name(self, capability: str, declared: Declared) -> str:
        """The function's or, where that will not do, `ACTION-KIND` and a number from the second."""
        own = getattr(declared.code, "__name__", "").strip("_").replace("_", "-").lower()
        if re.fullmatch("[a-z0-9-]{1,253}", own):
            return own
        stem = f"{declared.action}-{_word(declared.kind)}".rstrip("-")
        return self._free_name(capability, declared.action, stem)

    def _free_name(self, capability: str, action: str, stem: str) -> str:
        name, number = stem, 1
        while self._is_taken(action, f"{capability}/{name}"):
            number += 1
            name = f"{stem}-{number}"
        return name

    def _binding(self, name: str, declared: Declared, writes: Declarations) -> pb.Binding:
        action, options = declared.action, declared.options
        for key in options:
            choice("option", key, OPTIONS[action])
        if options.get("finalizer") == "":
            raise ValueError("`finalizer` is empty; leave it out for the module's own")
        admits = action in ("mutate", "validate")
        wanted = build_filter(action, self.kinds.resolve(declared.kind), declared.terms)
        return pb.Binding(
            name=name,
            phase=f"PHASE_{action.upper()}",
            filter=wanted,
            mode=_enum("mode", options.get("mode"), Mode),
            on_error=_enum("on_error", options.get("on_error"), OnError),
            skip_finalizer_removal=admits and not wanted.HasField("deleting"),
            reinvoke=options.get("reinvoke", False),
            strict=options.get("strict", False),
            queue=_enum("queue", options.get("queue"), Queue),
            finalizer=options.get("finalizer"),
            owns=[cluster_kind(it) for _, it in writes.owns],
            writes_status=writes.writes_status,
            updates=_enum("updates", options.get("updates"), Updates),
            severity=_enum("severity", options.get("severity"), Severity),
            category=options.get("category"),
        )

    def _needs(self, capability: Capability) -> None:
        for resource in map(self.kinds.one, capability._reads):
            if resource not in self.reads:
                self.reads.append(resource)
                self.description.reads.append(cluster_kind(resource))
        rules = list(capability._rules)
        for kind, subresource, verbs in capability._needs:
            for it in self.kinds.resolve(kind):
                path = f"{it.plural}/{subresource}".rstrip("/")
                rules.append(pb.AccessRule(api_groups=[it.group], resources=[path], verbs=verbs))
        for rule in rules:
            if rule not in self.description.access:
                self.description.access.append(rule)


def _word(kind: Any) -> str:
    return label_of(kind).rpartition("/")[2].replace("*", "any").lower()


def _enum(option: str, value: object, literal: Any) -> str | None:
    return None if value is None else f"{option}_{choice(option, value, get_args(literal))}".upper()
