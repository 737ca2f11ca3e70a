"""Calls the watcher's replicas, and moves on from one that fails."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any

import grpc
from grpc import ChannelConnectivity as State

from ..errors import InvalidBackend, StoreError
from .methods import message_types
from .options import Options, Url
from .tls import ALL_THREE, Identity, Pems, require_plain_allowed

# Longer than the watcher tries by default, so that its own reason arrives.
CALL_SECONDS = 30
CONNECT_SECONDS = 3
CHANNEL_OPTIONS = {
    "grpc.max_receive_message_length": 64 << 20,
    "grpc.enable_http_proxy": 0,
    "grpc.use_local_subchannel_pool": 1,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 500,
    "grpc.dns_min_time_between_resolutions_ms": 1000,
    "grpc.keepalive_time_ms": 5000,
    "grpc.keepalive_timeout_ms": 5000,
    "grpc.http2.ping_timeout_ms": 5000,
    "grpc.http2.max_pings_without_data": 0,
}
# The watcher has answered with these, so another replica would say the same.
REFUSALS = {
    "INVALID_ARGUMENT",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "PERMISSION_DENIED",
    "UNAUTHENTICATED",
    "UNIMPLEMENTED",
}


class Replica:
    def __init__(self, url: Url, identity: Identity | None) -> None:
        self.name = str(url.address)
        self._identity = identity if url.is_tls else None
        self._pems: Pems | None = None
        self._channel: grpc.aio.Channel | None = None
        self._closing: set[asyncio.Task[None]] = set()

    async def connected(self) -> grpc.aio.Channel:
        """Connects before anything is sent, so that a failure here is known to have made nothing."""
        channel = self._current()

        async def attempt() -> None:
            while (state := channel.get_state(True)) in (State.IDLE, State.CONNECTING):
                await channel.wait_for_state_change(state)

        if channel.get_state() != State.READY:
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(attempt(), CONNECT_SECONDS)
        if channel.get_state() != State.READY:
            raise StoreError(f"cannot connect: {await _obstacle(channel)}", "UNAVAILABLE")
        return channel

    def is_current(self, channel: grpc.aio.Channel) -> bool:
        return channel is self._channel

    def _current(self) -> grpc.aio.Channel:
        pems = self._identity.pems if self._identity else None
        if self._channel is None or pems is not self._pems:
            if self._channel:
                task = asyncio.create_task(_close_later(self._channel))
                self._closing.add(task)
                task.add_done_callback(self._closing.discard)
            self._pems, target, options = pems, f"dns:///{self.name}", [*CHANNEL_OPTIONS.items()]
            if pems:
                credentials = grpc.ssl_channel_credentials(pems.ca, pems.key, pems.cert)
                self._channel = grpc.aio.secure_channel(target, credentials, options)
            else:
                self._channel = grpc.aio.insecure_channel(target, options)
        return self._channel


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
        raise StoreError(f"the store is unavailable: {'; '.join(faults)}", "UNAVAILABLE")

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


async def _obstacle(channel: grpc.aio.Channel) -> str:
    """gRPC tells why a channel is down only to a call, so this makes a harmless one."""
    check: Any = channel.unary_unary("/grpc.health.v1.Health/Check")
    try:
        await check(b"", timeout=0.1)
    except grpc.aio.AioRpcError as error:
        return error.details() or error.code().name
    return "it has only just come up"


async def _close_later(channel: grpc.aio.Channel) -> None:
    """Calls under way finish first. Subscriptions then move to the new certificate."""
    await asyncio.sleep(CALL_SECONDS + CONNECT_SECONDS)
    await channel.close(None)
