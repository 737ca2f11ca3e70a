"""The service `postern.v1.Evaluator`."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from grpc import StatusCode

from ..engine.admission import Admission
from ..engine.delivery import deliver
from ..engine.runtime import Runtime
from ..objects.document import Document
from ..objects.review import Subject
from ..v1 import evaluator_pb2 as pb
from .connection import Handler
from .listener import Listener
from .methods import message_types
from .options import Address, Options
from .rpc import Refused, Rpc
from .standard import Standard
from .stream import Stream
from .tls import Identity, require_plain_allowed

EVALUATOR = "postern.v1.Evaluator"
# The time kept for sending what is known when the deadline comes.
ANSWER_MARGIN_SECONDS = 0.4
LONGEST_ADMISSION_SECONDS = 30
LONGEST_DELIVERY_SECONDS = 24 * 60 * 60
# For callers to read the last answers and hang up.
LEAVING_SECONDS = 1

Method = Callable[[Any, Rpc], Awaitable[Any]]


class Server:
    def __init__(self, runtime: Runtime, options: Options, identity: Identity | None) -> None:
        self._runtime, self._options = runtime, options
        self._description = runtime.compiled.description
        self._revision = self._description.revision
        self._standard = Standard(EVALUATOR)
        self._calls: set[Any] = set()
        self._streams: set[Stream] = set()
        self._is_draining = False
        if identity is None:
            require_plain_allowed(options.listen, options)
        handlers, limit = self._handlers(), min(2 * options.max_review_size + 2**20, 2**31 - 1)
        self._listener = Listener(options.listen, identity, handlers, limit)
        self.address: Address = self._listener.address

    def report_stopping(self) -> None:
        self._standard.stopping.set()

    async def drain(self) -> None:
        """Takes no new calls, and waits for those under way, but not for a watch of health."""
        self._is_draining = True
        for stream in self._streams:
            stream.give_notice()
        await self._listener.stop()
        await self._calls_ended()
        self._standard.stopped.set()
        await self._listener.wait_until_left(LEAVING_SECONDS)
        # Some may have crossed the request to leave.
        if self._calls:
            await self._calls_ended()
            await self._listener.wait_until_left(LEAVING_SECONDS)
        await self._runtime.settled()

    async def _calls_ended(self) -> None:
        while self._calls:
            await asyncio.wait(self._calls)

    def _handlers(self) -> dict[str, Handler]:
        methods: dict[str, Method] = {
            "Describe": self._describe,
            "Mutate": partial(self._admit_alone, pb.MutateResponse),
            "Validate": partial(self._admit_alone, pb.ValidateResponse),
            **dict.fromkeys(("Handle", "Finalize", "Run"), self._deliver),
        }
        own: dict[str, Handler] = {name: partial(_unary, name, it) for name, it in methods.items()}
        own["Admit"] = self._stream
        counted = {f"/{EVALUATOR}/{name}": partial(self._counted, it) for name, it in own.items()}
        return {**self._standard.handlers(), **counted}

    async def _counted(self, handler: Handler, rpc: Rpc) -> None:
        self._calls.add(task := asyncio.current_task())
        try:
            await handler(rpc)
        finally:
            self._calls.discard(task)

    async def _describe(self, request: pb.DescribeRequest, _: Rpc) -> pb.DescribeResponse:
        answer = pb.DescribeResponse(
            revision=self._revision, admits_on_stream=True, cancels_on_stream=True
        )
        if request.known_revision != self._revision:
            answer.MergeFrom(self._description)
        return answer

    async def _stream(self, rpc: Rpc) -> None:
        self._streams.add(stream := Stream(rpc, self._admit_on_stream))
        try:
            if self._is_draining:
                stream.give_notice()
            await stream.serve()
        finally:
            self._streams.discard(stream)

    async def _admit_alone(self, response: Any, request: Any, rpc: Rpc) -> Any:
        return response(outcomes=await self._admit(request, rpc.timeout, _trace(rpc)))

    def _admit_on_stream(self, request: pb.AdmitRequest) -> Awaitable[list[pb.Outcome]]:
        if (phase := request.WhichOneof("call")) is None:
            raise Refused(StatusCode.INVALID_ARGUMENT, "it holds neither `mutate` nor `validate`")
        parent = request.traceparent
        trace = {"traceparent": parent, "tracestate": request.tracestate} if parent else {}
        return self._admit(getattr(request, phase), request.timeout_millis / 1000 or None, trace)

    def _admit(
        self, request: Any, seconds: float | None, trace: Mapping[str, str]
    ) -> Awaitable[list[pb.Outcome]]:
        self._require_revision(request)
        deadline = _deadline(seconds, LONGEST_ADMISSION_SECONDS)
        limit, mutates = self._options.max_review_size, type(request) is pb.MutateRequest
        try:
            if len(review := request.review) > limit:
                raise ValueError(f"it is over {limit} bytes (POSTERN_MAX_REVIEW_SIZE)")
            subject = Subject(review)
        except (ValueError, RecursionError) as error:
            fault = f"the review is unreadable: {error}"
            raise Refused(StatusCode.INVALID_ARGUMENT, fault) from None
        mutated = Document(text) if mutates and (text := request.object) else None
        phase = "mutate" if mutates else "validate"
        admission = Admission(self._runtime, phase, subject, deadline, trace, mutated)
        return admission.run([it.id for it in request.bindings])

    async def _deliver(self, request: Any, rpc: Rpc) -> Any:
        self._require_revision(request)
        deadline = _deadline(rpc.timeout, LONGEST_DELIVERY_SECONDS)
        return await deliver(self._runtime, request, deadline, _trace(rpc))

    def _require_revision(self, request: Any) -> None:
        if request.revision != self._revision:
            raise Refused(StatusCode.FAILED_PRECONDITION, "another revision; describe again")


async def _unary(name: str, method: Method, rpc: Rpc) -> None:
    request = message_types(f"Evaluator/{name}")[0].FromString(await rpc.read_one())
    rpc.write((await method(request, rpc)).SerializeToString())


def _deadline(given: float | None, longest: float) -> float:
    left = longest if given is None else min(given, longest)
    return time.monotonic() + left - min(ANSWER_MARGIN_SECONDS, left / 4)


def _trace(rpc: Rpc) -> dict[str, str]:
    return {key: rpc.headers[key] for key in ("traceparent", "tracestate") if key in rpc.headers}
