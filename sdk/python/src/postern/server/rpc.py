"""One gRPC call on an HTTP/2 stream: its messages, its deadline and its status."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from urllib.parse import quote

from grpc import StatusCode

PREFIX = 5
"""Before each message: whether it is compressed, and its length."""
UNIT_SECONDS = {"H": 3600, "M": 60, "S": 1, "m": 1e-3, "u": 1e-6, "n": 1e-9}


class Refused(Exception):
    """Ends a call with this status."""

    def __init__(self, code: StatusCode, message: str) -> None:
        self.code: int = code.value[0]
        self.message = message

    def trailers(self) -> list[tuple[str, str]]:
        return [("grpc-status", str(self.code)), ("grpc-message", quote(self.message[:1000], " "))]


class Rpc:
    def __init__(self, headers: dict[str, str], limit: int, flush: Callable[[], None]) -> None:
        self.headers, self._limit, self._flush = headers, limit, flush
        self.outbox = bytearray()
        self.trailers: list[tuple[str, str]] | None = None
        self.has_all_input = False
        self._partial = bytearray()
        self._inbox: deque[bytes] = deque()
        self._arrived, self._began = asyncio.Event(), time.monotonic()

    @property
    def timeout(self) -> float | None:
        """What is left of the seconds that the caller has given. A large message takes some."""
        text = self.headers.get("grpc-timeout", "")
        if not (text[:-1].isdecimal() and len(text) <= 9 and text[-1] in UNIT_SECONDS):
            return None
        return self._began + int(text[:-1]) * UNIT_SECONDS[text[-1]] - time.monotonic()

    async def read(self) -> bytes | None:
        """The next message, or None after the last."""
        while not (self._inbox or self.has_all_input):
            self._arrived.clear()
            await self._arrived.wait()
        return self._inbox.popleft() if self._inbox else None

    async def read_one(self) -> bytes:
        """A caller that is cut off in the middle of it holds neither memory nor the exit for long."""
        try:
            message = await asyncio.wait_for(self.read(), None if self._inbox else self.timeout)
        except asyncio.TimeoutError:
            raise Refused(StatusCode.DEADLINE_EXCEEDED, "the message did not arrive") from None
        if message is None:
            raise Refused(StatusCode.INVALID_ARGUMENT, "the call has no whole message")
        return message

    def write(self, message: bytes) -> None:
        if self.trailers is None:
            self.outbox += len(message).to_bytes(PREFIX, "big") + message
            self._flush()

    def end(self, refusal: Refused | None = None) -> None:
        if self.trailers is None:
            self.trailers = refusal.trailers() if refusal else [("grpc-status", "0")]
            self._flush()

    def receive(self, data: bytes) -> None:
        """Raises Refused as soon as a message is known to be too large."""
        rest = self._partial
        rest += data
        while len(rest) >= PREFIX:
            if rest[0]:
                raise Refused(StatusCode.UNIMPLEMENTED, "send messages without compression")
            if (size := int.from_bytes(rest[:PREFIX], "big")) > self._limit:
                fault = f"the message is over {self._limit} bytes (POSTERN_MAX_REVIEW_SIZE)"
                raise Refused(StatusCode.RESOURCE_EXHAUSTED, fault)
            if len(rest) < PREFIX + size:
                break
            self._inbox.append(bytes(memoryview(rest)[PREFIX : PREFIX + size]))
            del rest[: PREFIX + size]
            self._arrived.set()

    def end_input(self) -> None:
        self.has_all_input = True
        self._arrived.set()
