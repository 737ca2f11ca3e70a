"""A reconciler's writes, which the watcher makes. They are encoded on the callback's thread."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from ..errors import StoreError, WriteError
from ..objects.decoding import decode
from ..objects.encoding import encode
from ..objects.fields import is_official, origin_of
from ..objects.json import Json, at, dump, overlay, parse
from ..objects.kinds import Resource
from ..state.link import NO_WATCHER, Link
from ..v1 import operator_pb2 as pb

ConditionStatus = bool | Literal["True", "False", "Unknown"] | None


@dataclass(frozen=True)
class Declarations:
    """What a binding has said that it writes."""

    owns: list[tuple[type[Any], Resource]]
    writes_status: bool


class Writes:
    def __init__(
        self,
        link: Link | None,
        trace: Mapping[str, str],
        binding: str,
        declared: Declarations,
        raw: Json,
    ) -> None:
        self._link, self._trace, self._declared = link, trace, declared
        facts = {it: at(raw, "metadata", it) for it in ("namespace", "name", "uid", "generation")}
        self._subject = pb.Subject(
            binding=binding, api_version=raw.get("apiVersion"), kind=raw.get("kind"), **facts
        )

    async def send(self, request: Any) -> Any:
        """Runs on the home loop. Each of these calls is safe to repeat on another replica."""
        if self._link is None:
            raise WriteError(f"the watcher makes this write; {NO_WATCHER}")
        method = type(request).__name__.removesuffix("Request")
        try:
            return await self._link.call(f"Operator/{method}", request, self._trace, False)
        except StoreError as error:
            is_old = error.code == "UNIMPLEMENTED"
            advice = "POSTERN_WATCHER names no watcher that makes these writes; upgrade Postern"
            raise WriteError(advice if is_old else str(error), error.code) from None

    def children(self, children: list[Any]) -> pb.ApplyChildrenRequest:
        if not self._declared.owns:
            raise _undeclared("has no children", "`owns=KIND` to its `reconcile`")
        written = [dump(self._child(it)) for it in children]
        return pb.ApplyChildrenRequest(subject=self._subject, children=written)

    def status(self, status: object) -> pb.UpdateStatusRequest:
        if not isinstance(status, Mapping | BaseModel):
            raise TypeError(f"a status is a dict or a model, not {type(status).__name__}")
        return self._status_request(status=dump(_status_patch(status)))

    def condition(
        self, type: str, status: ConditionStatus, reason: str, message: str
    ) -> pb.UpdateStatusRequest:
        said = "Unknown" if status is None else str(status)
        condition = pb.Condition(type=type, status=said, reason=reason, message=message)
        return self._status_request(conditions=[condition])

    def event(self, reason: str, message: str, warning: bool) -> pb.RecordEventRequest:
        subject = self._subject
        return pb.RecordEventRequest(
            subject=subject, warning=warning, reason=reason, message=message
        )

    def _status_request(self, **fields: Any) -> pb.UpdateStatusRequest:
        if not self._declared.writes_status:
            advice = "`writes_status=True` to its `reconcile` or `finalize`"
            raise _undeclared("may not write the status", advice)
        return pb.UpdateStatusRequest(subject=self._subject, **fields)

    def _child(self, child: object) -> Json:
        if not isinstance(child, Mapping | BaseModel):
            raise TypeError(f"a child is a dict or a model, not {type(child).__name__}")
        written, owns = _whole(child), self._declared.owns
        if isinstance(child, BaseModel):
            found = next((it for model, it in owns if isinstance(child, model)), None)
            if found is None and not written.get("kind"):
                name = type(child).__name__
                raise _undeclared(f"does not own {name}", f"{name} to its `owns`")
            if found is not None:
                written = {"apiVersion": found.api_version, "kind": found.kind} | written
        version, kind = written.get("apiVersion"), written.get("kind")
        if not (isinstance(version, str) and kind):
            raise WriteError("a child needs an apiVersion and a kind", "INVALID_ARGUMENT")
        if (version.rpartition("/")[0], kind) not in [(it.group, it.kind) for _, it in owns]:
            raise _undeclared(f"does not own {kind}", f'"{version}/{kind}" to its `owns`')
        return written


def typed_like(given: Iterable[object], response: pb.ApplyChildrenResponse) -> list[Any]:
    models = (it.__class__ if isinstance(it, BaseModel) else dict for it in given)
    return [decode(model, parse(it)) for model, it in zip(models, response.children, strict=False)]


def _undeclared(fault: str, advice: str) -> WriteError:
    return WriteError(f"the binding {fault}; add {advice}", "PERMISSION_DENIED")


def _whole(value: object) -> Json:
    """Unlike a patch, what should exist includes the defaults of the user's own model."""
    written: Json = encode(value)
    if not isinstance(value, BaseModel) or is_official(type(value)):
        return written
    return overlay(value.model_dump(mode="json", by_alias=True, exclude_none=True), written)


def _status_patch(status: Mapping[str, Any] | BaseModel) -> Json:
    if not isinstance(status, BaseModel):
        return dict(encode(status))
    origin, written = origin_of(status), _whole(status)
    before = origin.raw if origin else status.model_dump(by_alias=True, exclude_unset=True)
    patch: Json = _with_removals(before, written)
    # Left as they were, or at their default, they would overwrite those that were set meanwhile.
    if encode(status).get("conditions") == (origin.raw.get("conditions") if origin else None):
        patch.pop("conditions", None)
    return patch


def _with_removals(before: Any, after: Any) -> Any:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return after
    return dict.fromkeys(before) | {k: _with_removals(before.get(k), it) for k, it in after.items()}
