"""gRPC over one HTTP/2 connection, which `h2` speaks on the home loop.

grpcio's server passes each message between three threads, which costs more than ten rules do.
"""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, cast

from google.protobuf.message import DecodeError
from grpc import StatusCode
from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import ProtocolError, StreamClosedError, StreamIDTooLowError
from h2.settings import SettingCodes, Settings
from hyperframe.frame import GoAwayFrame

from .rpc import Refused, Rpc

Handler = Callable[[Rpc], Awaitable[None]]

WINDOW, FRAME = 8 << 20, 256 << 10
SETTINGS = {
    SettingCodes.INITIAL_WINDOW_SIZE: WINDOW,
    SettingCodes.MAX_FRAME_SIZE: FRAME,
    SettingCodes.MAX_CONCURRENT_STREAMS: 8192,
    SettingCodes.MAX_HEADER_LIST_SIZE: 64 << 10,
}
HEADERS = [(":status", "200"), ("content-type", "application/grpc")]

log = logging.getLogger("postern")


class Connection(asyncio.Protocol):
    def __init__(self, handlers: Mapping[str, Handler], limit: int) -> None:
        """`handlers` are by path, and `limit` is the size of a message."""
        self._handlers, self._limit, self._home = handlers, limit, asyncio.get_running_loop()
        self._h2 = H2Connection(H2Configuration(client_side=False, header_encoding="latin-1"))
        self._h2.local_settings = Settings(client=False, initial_values=SETTINGS)
        self._h2.max_inbound_frame_size = FRAME
        self._calls: dict[int, tuple[Rpc, asyncio.Task[None]]] = {}
        self._unsent: set[int] = set()
        self._is_flush_due = False
        self.closed = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._h2.initiate_connection()
        self._h2.increment_flow_control_window(WINDOW)
        self._flush()

    def connection_lost(self, exc: Exception | None) -> None:
        for id in list(self._calls):
            self._drop(id)
        self.closed.set()

    def pause_writing(self) -> None:
        """A caller that takes no answers gets no more work done."""
        self._transport.pause_reading()

    def resume_writing(self) -> None:
        self._transport.resume_reading()

    def data_received(self, data: bytes) -> None:
        try:
            for event in self._h2.receive_data(data):
                self._handle(event)
        except ProtocolError:
            return self._close()
        self._flush()

    def go_away(self) -> None:
        """Asks the caller to start no more calls here. h2's own way would end those under way."""
        self._flush()
        if not self._transport.is_closing():
            self._transport.write(GoAwayFrame(last_stream_id=2**31 - 1).serialize())

    def _handle(self, event: Any) -> None:
        sort = type(event)
        if sort is events.RequestReceived:
            self._begin(event.stream_id, dict(event.headers))
        elif sort is events.DataReceived:
            self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            if (call := self._calls.get(event.stream_id)) and call[0].trailers is None:
                try:
                    call[0].receive(event.data)
                except Refused as refusal:
                    call[0].end(refusal)
        elif sort is events.StreamEnded and event.stream_id in self._calls:
            self._calls[event.stream_id][0].end_input()
        elif sort is events.StreamReset:
            self._drop(event.stream_id)
        elif sort is events.ConnectionTerminated:
            self._close()

    def _begin(self, id: int, headers: dict[str, str]) -> None:
        # The caller may have reset it within the same bytes.
        with contextlib.suppress(StreamClosedError, StreamIDTooLowError):
            self._h2.send_headers(id, HEADERS)
            rpc = Rpc(headers, self._limit, partial(self._flush_soon, id))
            handler = self._handlers.get(headers.get(":path", ""), _unknown)
            self._calls[id] = rpc, self._home.create_task(_serve(handler, rpc))

    def _drop(self, id: int) -> None:
        self._unsent.discard(id)
        if call := self._calls.pop(id, None):
            call[1].cancel()

    def _flush_soon(self, id: int) -> None:
        """The answers of one turn of the loop go out together."""
        self._unsent.add(id)
        if not self._is_flush_due:
            self._is_flush_due = True
            self._home.call_soon(self._flush)

    def _flush(self) -> None:
        self._is_flush_due = False
        for id in list(self._unsent):
            try:
                self._send(id, self._calls[id][0])
            except (KeyError, ProtocolError):
                self._drop(id)
        if (data := self._h2.data_to_send()) and not self._transport.is_closing():
            self._transport.write(data)

    def _send(self, id: int, rpc: Rpc) -> None:
        h2 = self._h2
        while rpc.outbox:
            room = min(h2.local_flow_control_window(id), h2.max_outbound_frame_size)
            if room <= 0:
                return
            h2.send_data(id, bytes(rpc.outbox[:room]))
            del rpc.outbox[:room]
        self._unsent.discard(id)
        if rpc.trailers is not None:
            h2.send_headers(id, rpc.trailers, end_stream=True)
            if not rpc.has_all_input:
                h2.reset_stream(id)
            self._drop(id)

    def _close(self) -> None:
        self._flush()
        self._transport.close()


async def _serve(handler: Handler, rpc: Rpc) -> None:
    try:
        await handler(rpc)
        rpc.end()
    except Exception as error:  # noqa: BLE001
        rpc.end(refusal_for(error))


def refusal_for(error: Exception) -> Refused:
    if isinstance(error, Refused):
        return error
    if isinstance(error, DecodeError):
        return Refused(StatusCode.INVALID_ARGUMENT, "the message is not of this method's type")
    log.error("a call met an internal error", extra={"error": type(error).__name__})
    return Refused(StatusCode.INTERNAL, "the call met an internal error")


async def _unknown(_: Rpc) -> None:
    raise Refused(StatusCode.UNIMPLEMENTED, "there is no such method")
