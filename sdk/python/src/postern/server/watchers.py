"""Calls the watcher's replicas, and moves on from one that fails."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any

import grpc

from ..errors import InvalidBackend, StoreError
from .methods import message_types
from .options import Options, Url
from .replica import CALL_SECONDS, Replica
from .tls import ALL_THREE, Identity, require_plain_allowed

# The watcher has answered with these, so another replica would say the same.
REFUSALS = {
    "INVALID_ARGUMENT",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "PERMISSION_DENIED",
    "UNAUTHENTICATED",
    "UNIMPLEMENTED",
    "NOT_FOUND",
}


class Watchers:
    """A `Link` over gRPC. One replica is used until it fails."""

    def __init__(self, urls: list[Url], options: Options, identity: Identity | None) -> None:
        for url in urls:
            if not url.is_tls:
                require_plain_allowed(url.address, options)
            elif identity is None:
                raise InvalidBackend(f"https://{url.address} needs mutual TLS: set {ALL_THREE}")
        self._replicas = [Replica(url, identity) for url in urls]
        self._preferred = 0

    async def call(self, method: str, request: Any, trace: Mapping[str, str], writes: bool) -> Any:
        faults = []
        for replica in self._in_turn():
            try:
                stub = (await replica.connected()).unary_unary(*_stub_arguments(method))
                return await stub(request, metadata=tuple(trace.items()), timeout=CALL_SECONDS)
            except (StoreError, grpc.aio.AioRpcError) as error:
                fault = self._judge(replica, error)
            except asyncio.CancelledError:
                # A replica that hangs until the caller gives up is passed over too.
                self._pass_over(replica)
                raise
            if writes and fault.code == "UNKNOWN":
                raise StoreError(f"the write may or may not have been made: {fault}", "UNKNOWN")
            faults.append(str(fault))
        what = "store" if method.startswith("Store/") else "watcher"
        raise StoreError(f"the {what} is unavailable: {'; '.join(faults)}", "UNAVAILABLE")

    async def stream(self, method: str, request: Any) -> AsyncIterator[Any]:
        """A break after the first message ends it, since only the caller knows how to resume."""
        faults = []
        for replica in self._in_turn():
            has_begun = False
            try:
                channel = await replica.connected()
                async for message in channel.unary_stream(*_stub_arguments(method))(request):
                    has_begun = True
                    yield message
                return
            except (StoreError, grpc.aio.AioRpcError) as error:
                faults.append(str(self._judge(replica, error)))
            except asyncio.CancelledError:
                # Closing a channel cancels its calls, which is no reason to stop following.
                if not has_begun or replica.is_current(channel):
                    raise
                return
            if has_begun:
                break
        raise StoreError("; ".join(faults), "UNAVAILABLE")

    def _in_turn(self) -> Iterator[Replica]:
        return iter(self._replicas[self._preferred :] + self._replicas[: self._preferred])

    def _pass_over(self, replica: Replica) -> None:
        # Another call may have moved on already.
        if self._replicas[self._preferred] is replica:
            self._preferred = (self._preferred + 1) % len(self._replicas)

    def _judge(self, replica: Replica, error: StoreError | grpc.aio.AioRpcError) -> StoreError:
        """Raises a refusal. Anything else is the replica's fault."""
        if isinstance(error, StoreError):
            cause, not_made = str(error), True
        else:
            cause, trailers = error.details() or error.code().name, error.trailing_metadata()
            if error.code().name in REFUSALS:
                raise StoreError(cause, error.code().name) from None
            not_made = bool(trailers and trailers.get("postern-not-made") == "true")
        self._pass_over(replica)
        return StoreError(f"{replica.name}: {cause}", "UNAVAILABLE" if not_made else "UNKNOWN")


def _stub_arguments(method: str) -> tuple[str, Any, Any]:
    request, response = message_types(method)
    return f"/postern.v1.{method}", request.SerializeToString, response.FromString
