"""One call from the watcher: an object to handle or to finalize, or a run of a schedule."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from .. import spans
from ..durations import millis
from ..handlers.event import Event, Run
from ..handlers.scope import Scope, Status
from ..objects.decoding import decode
from ..objects.fit import Misfit
from ..objects.json import at, parse
from ..objects.official import parse_time
from ..operators.writes import Writes
from ..v1 import evaluator_pb2 as pb
from ..v1.description_pb2 import Operation
from .call import PlainCall
from .failures import Failed
from .runtime import Bound, Runtime

Delivery = pb.HandleRequest | pb.FinalizeRequest | pb.RunRequest
Response = pb.HandleResponse | pb.FinalizeResponse | pb.RunResponse


async def deliver(
    runtime: Runtime, request: Delivery, deadline: float, trace: Mapping[str, str]
) -> Response:
    response: Response
    if isinstance(request, pb.RunRequest):
        id, actions, response = request.schedule, ["schedule"], pb.RunResponse()
    elif isinstance(request, pb.FinalizeRequest):
        id, actions, response = request.binding.id, ["finalize"], pb.FinalizeResponse()
    else:
        id, actions, response = request.binding.id, ["watch", "reconcile"], pb.HandleResponse()
    action = next((it for it in actions if (it, id) in runtime.bound), None)
    if action is None:
        what = "schedule" if isinstance(request, pb.RunRequest) else "binding"
        response.handled.failure.cause = f"there is no such {what}"
        return response
    bound, (variables, span) = runtime.bound[action, id], spans.Parent(trace).start(action, id)
    scope = Scope(bound.surroundings, variables, deadline, Status())
    try:
        await _Delivering(runtime, bound, scope, request).fill(response)
    except Failed as failure:
        response.handled.failure.cause = str(failure)
        response.handled.failure.permanent = failure.is_permanent
    except asyncio.CancelledError:
        scope.status.is_cancelled = True
        raise
    finally:
        if span is not None:
            spans.end(span, "done" if response.handled.HasField("done") else "failed")
    return response


class _Delivering:
    def __init__(self, runtime: Runtime, bound: Bound, scope: Scope, request: Any) -> None:
        self._link, self._bound, self._scope, self._request = runtime.link, bound, scope, request
        self._old: bytes = getattr(request, "old_object", b"")

    async def fill(self, response: Any) -> None:
        request, action = self._request, self._bound.declared.action
        again = 0
        if action == "schedule":
            await self._call(lambda: Run(self._scope, parse_time(request.due), request.number))
        elif self._bound.wakes:
            # What the object pointed at before the change is concerned too.
            found = await self._mapped(request.object)
            if self._old != b"" and await asyncio.to_thread(self._old_fits):
                found += await self._mapped(self._old)
            for namespace, name in dict.fromkeys(found):
                response.enqueue.add(binding=self._bound.wakes[0], namespace=namespace, name=name)
        elif action == "watch":
            await self._call(partial(self._event, request.object))
        else:
            again = await self._call(partial(self._event, request.object), _again)
        response.handled.done.CopyFrom(pb.Done(again_after_millis=again))

    async def _call(
        self, argument: Callable[[], object], finish: Callable[[Any], Any] = lambda _: None
    ) -> Any:
        scope = self._scope
        call = PlainCall(scope.variables, scope.deadline, lambda: (argument(),), finish)
        if isinstance(answer := await self._bound.callback.call(call), Failed):
            raise answer
        return answer

    def _event(self, text: bytes) -> Event[Any]:
        bound, request, raw = self._bound, self._request, parse(text)
        operation = "DELETE"
        if isinstance(request, pb.HandleRequest):
            operation = Operation.Name(request.operation).removeprefix("OPERATION_")
        writes = Writes(self._link, self._scope.trace, bound.id, bound.writes, raw)
        typed = decode(bound.model, raw)
        return Event(self._scope, writes, typed, self._read_old, operation, request.failures)

    def _read_old(self) -> Any:
        return decode(self._bound.model, parse(self._old)) if self._old else None

    def _old_fits(self) -> bool:
        try:
            self._read_old()
        except Misfit:
            return False
        return True

    async def _mapped(self, text: bytes) -> list[tuple[str, str]]:
        def names(result: Any) -> list[tuple[str, str]]:
            is_namespaced = self._bound.wakes is not None and self._bound.wakes[1]
            home = at(parse(text), "metadata", "namespace") if is_namespaced else ""
            if isinstance(result, tuple):
                raise Failed("it returned a tuple; return a list, as in [(namespace, name)]")
            return [_named(it, home) for it in ([result] if type(result) is str else result or [])]

        return list(await self._call(partial(self._event, text), names))


def _named(item: object, home: str | None) -> tuple[str, str]:
    match item:
        case str() if home is not None:
            return home, item
        case (str() | None as namespace, str(name)):
            return namespace or "", name
    advice = "a name in the object's namespace, or (namespace, name)"
    raise Failed(f"it gave a {type(item).__name__} that names no object; give {advice}")


def _again(result: Any) -> int:
    try:
        return millis(result)
    except TypeError:
        advice = "return None, or the time after which to run again"
        raise Failed(f"it returned {type(result).__name__}; {advice}") from None
