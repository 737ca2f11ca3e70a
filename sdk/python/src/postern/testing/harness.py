"""A backend under test."""

import json
import time
import weakref
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any

from typing_extensions import Self

from ..authoring.backend import Backend
from ..authoring.capability import Capability
from ..authoring.compile import Compiled
from ..authoring.filters import choice
from ..engine.delivery import Delivery, deliver
from ..engine.runtime import Runtime
from ..engine.threads import Lane
from ..objects.encoding import encode
from ..objects.json import at
from ..objects.kinds import Kind
from ..objects.review import Subject
from ..state.home import Home
from ..state.store import Store
from ..v1 import description_pb2 as phases
from ..v1 import evaluator_pb2 as pb
from .gateway import admit, deadline
from .matching import select
from .memory import Memory
from .review import Admitted, Review, as_json

# Enough that no test waits for a place.
CONCURRENCY = 1024


@dataclass(frozen=True)
class Handled:
    """What came of a delivery. `Handled()` is plain success."""

    again_after: timedelta | None = None
    failure: str | None = None


class Harness:
    """Checks a backend or a capability as a real start would, and runs its `on_ready` hooks.

    `client` is what `Context.client()` is to give, such as a mock. The methods block, whether the
    callbacks are sync or async, and every call has the time of the backend's `timeout`.
    """

    def __init__(self, backend: Backend | Capability, *, client: object = None) -> None:
        compiled = Compiled(backend if isinstance(backend, Backend) else Backend("test", backend))

        def given_client() -> Any:
            if client is None:
                raise RuntimeError("a unit test has no cluster; pass `client=` to the Harness")
            return client

        async def start() -> Runtime:
            runtime = Runtime(compiled, Memory(), given_client, CONCURRENCY)
            for keys in runtime.stores.values():
                keys.copy.synced.set()
            for copy in runtime.surroundings.reads.copies.values():
                copy.synced.set()
            return runtime

        lane = Lane()
        self._wait = Home(lane.loop).wait
        self._runtime = self._wait(start())
        self._runs: Counter[str] = Counter()
        self._close = weakref.finalize(self, _stop, lane, self._runtime)
        self._wait(self._runtime.announce_ready(_raise))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends its threads, as dropping it does."""
        self._close()

    def store(self, capability: str) -> Store:
        """A capability's store, to prepare or to inspect."""
        return Store(self._runtime.scope(capability, time.monotonic()).store)

    def insert(self, object: object) -> None:
        """Puts an object where `Context.read` finds it."""
        written, reads = as_json(object), self._runtime.surroundings.reads
        name = f"{written['apiVersion']}/{written['kind']}"
        plurals = (it.plural for it in reads.copies if it.kind == written["kind"])
        objects = reads.copy_of(Kind(dict, name, next(plurals, None))).objects
        named = objects.setdefault(at(written, "metadata", "namespace") or "", {})
        named[at(written, "metadata", "name") or ""] = json.dumps(written).encode()

    def create(self, object: object) -> Admitted:
        """Mutates, then validates, the creation of an object."""
        return self.admit(Review.create(object))

    def admit(self, review: Review) -> Admitted:
        """Mutates, then validates, and waits for the hooks after admission."""
        return self._wait(admit(self._runtime, review.request))

    def deliver(self, operation: str, object: object) -> dict[str, Handled]:
        """Gives an object to the watching and reconciling bindings that match, by their ids."""
        operation = choice("operation", operation.upper(), ["CREATE", "UPDATE", "DELETE"])
        request = pb.HandleRequest(operation=f"OPERATION_{operation}")
        return self._hand_over(
            operation, object, request, phases.PHASE_WATCH, phases.PHASE_RECONCILE
        )

    def finalize(self, object: object) -> dict[str, Handled]:
        """The same for the finalizing bindings."""
        return self._hand_over("UPDATE", object, pb.FinalizeRequest(), phases.PHASE_FINALIZE)

    def run_schedule(self, id: str) -> Handled:
        """Runs the schedule `CAPABILITY/NAME` once, now."""
        self._runs[id] += 1
        due = encode(datetime.now(timezone.utc))
        return self._handle(pb.RunRequest(schedule=id, due=due, number=self._runs[id]))

    def _hand_over(
        self,
        operation: str,
        object: object,
        request: pb.HandleRequest | pb.FinalizeRequest,
        *wanted: phases.Phase,
    ) -> dict[str, Handled]:
        subject = Subject({**Review.create(object).request, "operation": operation})
        request.object = json.dumps(subject.object).encode()
        results = {}
        for id, _ in select(self._runtime.compiled.description, subject, *wanted):
            request.binding.id = id
            results[id] = self._handle(request)
        return results

    def _handle(self, request: Delivery) -> Handled:
        handled = self._wait(deliver(self._runtime, request, deadline(self._runtime), {}))
        again_after = timedelta(milliseconds=handled.done.again_after_millis)
        return Handled(again_after or None, handled.failure.cause or None)


def _raise(capability: str, cause: str) -> None:
    raise RuntimeError(f"an on_ready hook of {capability!r} failed: {cause}")


def _stop(lane: Lane, runtime: Runtime) -> None:
    lane.loop.call_soon_threadsafe(runtime.close)
    lane.stop()
