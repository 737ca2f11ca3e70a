"""The gRPC server: `postern.v1.Evaluator`, health and reflection."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from ..engine.admission import Admission
from ..engine.delivery import deliver
from ..engine.runtime import Runtime
from ..errors import InvalidBackend
from ..objects.review import Subject
from ..v1 import evaluator_pb2 as pb
from .methods import message_types
from .options import Address, Options
from .tls import Identity, require_plain_allowed

EVALUATOR = "postern.v1.Evaluator"
# The time kept for sending what is known when the deadline comes.
ANSWER_MARGIN_SECONDS = 0.4
LONGEST_ADMISSION_SECONDS = 30
LONGEST_DELIVERY_SECONDS = 24 * 60 * 60

Rpc = Any
Method = Callable[[Any, Rpc], Awaitable[Any]]


class Server:
    def __init__(self, runtime: Runtime, options: Options) -> None:
        self._runtime, self._options = runtime, options
        self._description = runtime.compiled.description
        self._calls: set[asyncio.Task[Any] | None] = set()
        self._health = health.aio.HealthServicer()
        settings = {
            "grpc.max_receive_message_length": min(2 * options.max_review_size + 2**20, 2**31 - 1),
            # Two processes on one port would share its calls.
            "grpc.so_reuseport": 0,
            "grpc.keepalive_permit_without_calls": 1,
            "grpc.http2.min_ping_interval_without_data_ms": 1000,
            "grpc.http2.max_ping_strikes": 0,
        }
        handlers = [self._evaluator(), *_reflection()]
        self._server = grpc.aio.server(handlers=handlers, options=[*settings.items()])
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)

    async def start(self, identity: Identity | None) -> Address:
        wanted = self._options.listen
        try:
            if identity:
                port = self._server.add_secure_port(str(wanted), identity.server_credentials())
            else:
                require_plain_allowed(wanted, self._options)
                port = self._server.add_insecure_port(str(wanted))
        except RuntimeError:
            advice = "it is in use, or not this machine's; set POSTERN_LISTEN to another"
            raise InvalidBackend(f"cannot listen on {wanted}: {advice}") from None
        await self._health.set(EVALUATOR, health_pb2.HealthCheckResponse.SERVING)
        await self._server.start()
        return Address(wanted.host, port)

    async def report_stopping(self) -> None:
        await self._health.enter_graceful_shutdown()

    async def drain(self) -> None:
        """Takes no new calls, and waits for those under way, but not for a watch of health."""
        stopped = asyncio.create_task(self._server.stop(self._options.shutdown_timeout))
        while not (await asyncio.wait([stopped], timeout=0.5))[0] and self._calls:
            pass
        await asyncio.wait([stopped], timeout=1)
        await self._runtime.settled()

    def _evaluator(self) -> grpc.GenericRpcHandler:
        methods: dict[str, Method] = {
            "Describe": self._describe,
            **{it: partial(self._current, self._admit, it) for it in ("Mutate", "Validate")},
            **{
                it: partial(self._current, self._deliver, it)
                for it in ("Handle", "Finalize", "Run")
            },
        }
        handlers: dict[str, Any] = {}
        for name, method in methods.items():
            request, response = message_types(f"Evaluator/{name}")
            handlers[name] = grpc.unary_unary_rpc_method_handler(
                method, request.FromString, response.SerializeToString
            )
        return grpc.method_handlers_generic_handler(EVALUATOR, handlers)

    async def _describe(self, request: pb.DescribeRequest, _: Rpc) -> pb.DescribeResponse:
        is_known = request.known_revision == self._description.revision
        return (
            pb.DescribeResponse(revision=request.known_revision) if is_known else self._description
        )

    async def _current(
        self, answer: Callable[[Any, Rpc, Any], Awaitable[Any]], name: str, request: Any, rpc: Rpc
    ) -> Any:
        if request.revision != self._description.revision:
            await rpc.abort(grpc.StatusCode.FAILED_PRECONDITION, "another revision; describe again")
        self._calls.add(task := asyncio.current_task())
        try:
            return await answer(request, rpc, message_types(f"Evaluator/{name}")[1])
        finally:
            self._calls.discard(task)

    async def _admit(self, request: Any, rpc: Rpc, response: Any) -> Any:
        deadline, limit = _deadline(rpc, LONGEST_ADMISSION_SECONDS), self._options.max_review_size
        mutates = isinstance(request, pb.MutateRequest)
        try:
            if len(review := request.review) > limit:
                raise ValueError(f"it is over {limit} bytes (POSTERN_MAX_REVIEW_SIZE)")
            subject = Subject.parse(review)
            mutated = json.loads(request.object) if mutates and request.object else None
        except (ValueError, RecursionError) as error:
            await rpc.abort(grpc.StatusCode.INVALID_ARGUMENT, f"the review is unreadable: {error}")
        phase = "mutate" if mutates else "validate"
        admission = Admission(self._runtime, phase, subject, _trace(rpc), mutated)
        return response(outcomes=await admission.run([it.id for it in request.bindings], deadline))

    async def _deliver(self, request: Any, rpc: Rpc, response: Any) -> Any:
        deadline = _deadline(rpc, LONGEST_DELIVERY_SECONDS)
        return response(handled=await deliver(self._runtime, request, deadline, _trace(rpc)))


def _deadline(rpc: Rpc, longest: float) -> float:
    given = rpc.time_remaining()
    left: float = longest if given is None else min(given, longest)
    return time.monotonic() + left - min(ANSWER_MARGIN_SECONDS, left / 4)


def _trace(rpc: Rpc) -> dict[str, str]:
    return {
        key: it for key, it in rpc.invocation_metadata() if key in ("traceparent", "tracestate")
    }


def _reflection() -> list[grpc.GenericRpcHandler]:
    """The library has only the older version, whose messages are the same on the wire."""
    servicer = reflection.aio.ReflectionServicer([EVALUATOR, health.SERVICE_NAME])
    handler: Any = grpc.stream_stream_rpc_method_handler(
        servicer.ServerReflectionInfo,
        reflection_pb2.ServerReflectionRequest.FromString,
        reflection_pb2.ServerReflectionResponse.SerializeToString,
    )
    names = (f"grpc.reflection.{version}.ServerReflection" for version in ("v1", "v1alpha"))
    return [
        grpc.method_handlers_generic_handler(it, {"ServerReflectionInfo": handler}) for it in names
    ]
