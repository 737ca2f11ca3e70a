"""A backend under test."""

import threading
import weakref
from collections import Counter
from datetime import datetime, timedelta, timezone
from typing import Any

from typing_extensions import Self

from ..authoring.backend import Backend
from ..authoring.capability import Capability
from ..authoring.compile import Compiled
from ..engine.delivery import Delivery, deliver
from ..engine.runtime import Runtime
from ..engine.threads import Lane
from ..objects.encoding import encode
from ..objects.json import Json, at, dump, overlay
from ..objects.review import Subject
from ..state.home import Home
from ..state.store import Store
from ..v1 import description_pb2 as phases
from ..v1 import evaluator_pb2 as pb
from ..values import choice, several
from .cluster import Cluster, Handled, key_of
from .gateway import admit, deadline
from .matching import select
from .memory import Memory
from .review import Admitted, Review, as_json

# Enough that no test waits for a place.
CONCURRENCY = 1024


class Harness:
    """Starts a backend or a capability, and runs its `on_ready` hooks.

    `client` is what `Context.client()` is to give, such as a mock. The methods block, whether the
    callbacks are sync or async, and every call has the time of the backend's `timeout`.
    """

    def __init__(self, backend: Backend | Capability, *, client: object = None) -> None:
        compiled = Compiled(backend if isinstance(backend, Backend) else Backend("test", backend))

        self._cluster, self._turn = Cluster(compiled.description), threading.Lock()
        declared = [it.declared for it in compiled.registered.values()]
        self._kinds = [k for it in declared for k in [it.kind, *several(it.options.get("owns"))]]

        def given_client() -> Any:
            if client is None:
                raise RuntimeError("a unit test has no cluster; pass `client=` to the Harness")
            return client

        async def start() -> Runtime:
            runtime = Runtime(compiled, Memory(self._cluster), given_client, CONCURRENCY)
            for keys in runtime.stores.values():
                keys.copy.synced.set()
            for copy in runtime.reads.copies.values():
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
        choice("capability", capability, filter(None, self._runtime.surroundings))
        return Store(self._runtime.lasting_scope(capability).store)

    def insert(self, *objects: object) -> None:
        """Puts objects in the cluster, where `read` and `apply_children` find them."""
        for written in map(self._as_json, objects):
            self._cluster.objects[key := key_of(written)] = written
            for resource, copy in self._runtime.reads.copies.items():
                if (resource.group, resource.kind) == key[:2]:
                    copy.objects.setdefault(key[2], {})[key[3]] = dump(written)

    def create(self, object: object) -> Admitted:
        """Mutates, then validates, the creation of an object."""
        return self.admit(Review.create(self._as_json(object)))

    def admit(self, review: Review) -> Admitted:
        """Mutates, then validates, and waits for the hooks after admission."""
        return self._wait(admit(self._runtime, review.request))

    def deliver(self, operation: str, object: object, old: object = None) -> dict[str, Handled]:
        """Gives an object to the watching and reconciling bindings that match, by their ids."""
        operation = choice("operation", operation.upper(), ["CREATE", "UPDATE", "DELETE"])
        before = None if old is None else dump(self._as_json(old))
        request = pb.HandleRequest(operation=f"OPERATION_{operation}", old_object=before)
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
        return self._handle(pb.RunRequest(schedule=id, due=due, number=self._runs[id]), {})

    def _hand_over(
        self,
        operation: str,
        object: object,
        request: pb.HandleRequest | pb.FinalizeRequest,
        *wanted: phases.Phase,
    ) -> dict[str, Handled]:
        written = self._as_json(object)
        if not at(written, "metadata", "uid"):
            # Children know their owner by it.
            written = overlay(written, {"metadata": {"uid": "/".join(key_of(written))}})
        subject = Subject.of({**Review.create(written).request, "operation": operation})
        request.object = dump(written)
        results = {}
        for id, _ in select(self._runtime.compiled.description, subject, *wanted):
            request.binding.id = id
            results[id] = self._handle(request, written)
        return results

    def _handle(self, request: Delivery, subject: Json) -> Handled:
        with self._turn:
            result = self._cluster.begin(subject)
            response = self._wait(deliver(self._runtime, request, deadline(self._runtime), {}))
        done, failure = response.handled.done, response.handled.failure
        result.again_after = timedelta(milliseconds=done.again_after_millis) or None
        result.failure, result.permanent = failure.cause or None, failure.permanent
        result.enqueued = [(it.namespace, it.name) for it in getattr(response, "enqueue", [])]
        return result

    def _as_json(self, object: object) -> Json:
        return as_json(object, self._kinds)


def _raise(capability: str, cause: str) -> None:
    raise RuntimeError(f"an on_ready hook of {capability!r} failed: {cause}")


def _stop(lane: Lane, runtime: Runtime) -> None:
    lane.loop.call_soon_threadsafe(runtime.close)
    lane.stop()
