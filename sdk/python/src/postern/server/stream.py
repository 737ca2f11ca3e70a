"""The `Admit` stream, which carries many admission calls at once."""

import asyncio
from collections.abc import Awaitable, Callable

from ..engine.step import ALLOWED
from ..v1 import evaluator_pb2 as pb
from .connection import refusal_for
from .rpc import Rpc

# How long calls may still come after the notice. A frozen caller must not hold up the exit.
CLOSING_SECONDS = 2


class Stream:
    def __init__(
        self, rpc: Rpc, admit: Callable[[pb.AdmitRequest], Awaitable[list[pb.Outcome]]]
    ) -> None:
        self._rpc, self._admit = rpc, admit
        self._home = asyncio.get_running_loop()
        self._calls: dict[int, asyncio.Task[None]] = {}
        self._reader = self._home.create_task(self._read())

    async def serve(self) -> None:
        """Ends once the caller has ended its side, and every call has its answer."""
        try:
            await asyncio.wait([self._reader])
            if not self._reader.cancelled():
                self._reader.result()
            if self._calls:
                await asyncio.wait(self._calls.values())
        finally:
            for task in [self._reader, *self._calls.values()]:
                task.cancel()

    def give_notice(self) -> None:
        self._rpc.write(pb.AdmitResponse(id=0).SerializeToString())
        self._home.call_later(CLOSING_SECONDS, self._reader.cancel)

    async def _read(self) -> None:
        while (message := await self._rpc.read()) is not None:
            request = pb.AdmitRequest.FromString(message)
            if not request.cancel:
                self._calls[request.id] = self._home.create_task(self._call(request))
            elif task := self._calls.pop(request.id, None):
                task.cancel()

    async def _call(self, request: pb.AdmitRequest) -> None:
        response = pb.AdmitResponse(id=request.id)
        try:
            outcomes = await self._admit(request)
        except Exception as error:  # noqa: BLE001
            refusal, outcomes = refusal_for(error), []
            response.code, response.message = refusal.code, refusal.message
        self._calls.pop(request.id, None)
        # Messages that are joined read as one. Most outcomes are the same, and are encoded once.
        parts = [_ALLOWED if it is ALLOWED else _encoded(it) for it in outcomes]
        self._rpc.write(response.SerializeToString() + b"".join(parts))


def _encoded(outcome: pb.Outcome) -> bytes:
    return pb.AdmitResponse(outcomes=[outcome]).SerializeToString()


_ALLOWED = _encoded(ALLOWED)
