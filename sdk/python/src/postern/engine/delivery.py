"""One call from the watcher: an object to handle or to finalize, or a run of a schedule."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from ..authoring.when import Declared
from ..durations import millis
from ..handlers.context import Context, Scope
from ..handlers.event import Event, Run
from ..objects.decoding import decode, parse_time
from ..objects.kinds import model_of
from ..v1 import evaluator_pb2 as pb
from ..v1.description_pb2 import Operation
from .failures import Failed
from .runtime import Runtime, binding_span

Delivery = pb.HandleRequest | pb.FinalizeRequest | pb.RunRequest


async def deliver(
    runtime: Runtime, request: Delivery, deadline: float, trace: Mapping[str, str]
) -> pb.Handled:
    if isinstance(request, pb.RunRequest):
        id, actions = request.schedule, ["schedule"]
    else:
        finalizes = isinstance(request, pb.FinalizeRequest)
        id, actions = request.binding.id, ["finalize"] if finalizes else ["watch", "reconcile"]
    action = next((it for it in actions if (it, id) in runtime.callbacks), None)
    if action is None:
        what = "schedule" if isinstance(request, pb.RunRequest) else "binding"
        return pb.Handled(failure=pb.Failure(cause=f"there is no such {what}"))
    found = runtime.compiled.registered[action, id]
    with binding_span(action, id, trace) as record:
        scope = runtime.scope(found.capability, deadline)
        finish: Callable[[Any, Any], int] = (
            _again if action in ("reconcile", "finalize") else _never
        )
        try:
            again = await runtime.callbacks[action, id].call(
                deadline, lambda: (_argument(request, scope, found.declared),), finish
            )
        except Failed as failure:
            record("failed")
            return pb.Handled(failure=pb.Failure(cause=str(failure)))
        record("done")
        return pb.Handled(done=pb.Done(again_after_millis=again))


def _argument(request: Delivery, scope: Scope, declared: Declared) -> Context:
    if isinstance(request, pb.RunRequest):
        return Run(scope, parse_time(request.due), request.number)
    operation = "DELETE"
    if isinstance(request, pb.HandleRequest):
        operation = Operation.Name(request.operation).removeprefix("OPERATION_")
    typed = decode(model_of(declared.kind), json.loads(request.object))
    return Event(scope, typed, operation, request.failures)


def _again(_: object, result: Any) -> int:
    try:
        return millis(result)
    except TypeError:
        advice = "return None, or the time after which to run again"
        raise Failed(f"it returned {type(result).__name__}; {advice}") from None


def _never(_argument: object, _result: object) -> int:
    return 0
