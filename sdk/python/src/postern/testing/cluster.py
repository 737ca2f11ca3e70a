"""Makes a reconciler's writes in memory, by the watcher's rules."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from ..errors import StoreError
from ..objects.encoding import encode
from ..objects.json import Json, at, clone, dump, overlay, parse, same
from ..v1 import operator_pb2 as pb
from ..v1.evaluator_pb2 import DescribeResponse

Key = tuple[str, str, str, str]
"""Group, kind, namespace and name."""


class RecordedEvent(NamedTuple):
    """A Kubernetes Event."""

    reason: str
    message: str = ""
    warning: bool = False


@dataclass
class Handled:
    """What came of a delivery, and what it wrote. `Handled()` is success without a write."""

    again_after: timedelta | None = None
    failure: str | None = None
    permanent: bool = False
    applied: dict[str, Json] = field(default_factory=dict)
    """The children, by `KIND/NAMESPACE/NAME`."""
    deleted: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    """The children whose names are taken by objects that this one does not control."""
    status: Json | None = None
    """The whole status afterwards, if any was written."""
    events: list[RecordedEvent] = field(default_factory=list)
    enqueued: list[tuple[str, str]] = field(default_factory=list)
    """The namespaces and names that a mapper of `watches` gave."""

    def condition(self, type: str) -> Json | None:
        """One of the conditions in `status`."""
        return _find(at(self.status, "conditions") or [], type)


class Cluster:
    def __init__(self, description: DescribeResponse) -> None:
        self._owns = {
            f"{capability.name}/{it.name}": {(kind.group, kind.kind) for kind in it.owns}
            for capability in description.capabilities
            for it in capability.bindings
        }
        self.objects: dict[Key, Json] = {}
        self._appliers: dict[Key, str] = {}
        self.begin({})

    def begin(self, subject: Json) -> Handled:
        """The writes that follow are about `subject`, and are noted in the result."""
        self._subject, self._handled = subject, Handled()
        return self._handled

    def write(self, request: Any) -> Any:
        if isinstance(request, pb.ApplyChildrenRequest):
            return self._apply_children(request)
        if isinstance(request, pb.UpdateStatusRequest):
            return self._update_status(request)
        return self._handled.events.append(
            RecordedEvent(request.reason, request.message, request.warning)
        )

    def _apply_children(self, request: pb.ApplyChildrenRequest) -> pb.ApplyChildrenResponse:
        subject, handled, faults = request.subject, self._handled, []
        children = [_child(parse(it), subject) for it in request.children]
        wanted = {key_of(it): it for it in children}
        if len(wanted) < len(children):
            raise StoreError("two children have one kind and name", "INVALID_ARGUMENT")
        if at(self._subject, "metadata", "deletionTimestamp"):
            return pb.ApplyChildrenResponse(children=map(dump, children))
        for key, child in wanted.items():
            present = self.objects.get(key)
            if present is not None and _controller(present).get("uid") != subject.uid:
                owner = _controller(present)
                holder = f"the {owner['kind']} {owner['name']}" if owner else "no owner"
                handled.conflicts.append(_label(key))
                faults.append(f"the {key[1]} {key[3]} exists already, and belongs to {holder}")
                continue
            handled.applied[_label(key)], self._appliers[key] = clone(child), subject.binding
            kept = {"status": present["status"]} if present and "status" in present else {}
            self.objects[key] = child | kept
        for key, present in list(self.objects.items()):
            is_ours = self._appliers.get(key, subject.binding) == subject.binding
            is_child = key[:2] in self._owns[subject.binding] and is_ours
            if is_child and key not in wanted and _controller(present).get("uid") == subject.uid:
                del self.objects[key]
                handled.deleted.append(_label(key))
        if faults:
            raise StoreError("; ".join(faults), "FAILED_PRECONDITION")
        return pb.ApplyChildrenResponse(children=[dump(self.objects[key]) for key in wanted])

    def _update_status(self, request: pb.UpdateStatusRequest) -> None:
        written = self._handled.status
        current = (self._subject.get("status") or {}) if written is None else written
        status = overlay(clone(current), parse(request.status or b"{}"))
        for it in request.conditions:
            if not it.type or it.status not in ("True", "False", "Unknown"):
                fault = f"the condition {it.type!r} needs a type, and True, False or Unknown"
                raise StoreError(fault, "INVALID_ARGUMENT")
            conditions = status.setdefault("conditions", [])
            if (condition := _find(conditions, it.type)) is None:
                conditions.append(condition := {})
            since = condition.get("status") == it.status and condition.get("lastTransitionTime")
            now = encode(datetime.now(timezone.utc).replace(microsecond=0))
            condition.clear()
            condition.update(type=it.type, status=it.status, reason=it.reason, message=it.message)
            condition["lastTransitionTime"] = since or now
            if request.subject.generation:
                condition["observedGeneration"] = request.subject.generation
        if not same(status, current):
            self._handled.status = status


def key_of(it: Json) -> Key:
    namespace, name = (at(it, "metadata", field) or "" for field in ("namespace", "name"))
    return it["apiVersion"].rpartition("/")[0], it["kind"], namespace, name


def _child(given: Json, subject: pb.Subject) -> Json:
    child = overlay({}, given | {"status": None})
    _, kind, namespace, name = key_of(child)
    if not name:
        raise StoreError(f"a {kind} has no metadata.name", "INVALID_ARGUMENT")
    if subject.namespace and namespace not in ("", subject.namespace):
        fault = f"the {kind} {name} must be in its owner's namespace, {subject.namespace}"
        raise StoreError(fault, "INVALID_ARGUMENT")
    owner = {"apiVersion": subject.api_version, "kind": subject.kind, "name": subject.name}
    owners = [owner | {"uid": subject.uid, "controller": True, "blockOwnerDeletion": True}]
    home = namespace or subject.namespace or None
    return overlay(child, {"metadata": {"namespace": home, "ownerReferences": owners}})


def _controller(it: Json) -> Json:
    owners = at(it, "metadata", "ownerReferences") or []
    return next((owner for owner in owners if owner.get("controller")), {})


def _label(key: Key) -> str:
    return "/".join(key[1:])


def _find(conditions: list[Json], type: str) -> Json | None:
    return next((it for it in conditions if it.get("type") == type), None)
