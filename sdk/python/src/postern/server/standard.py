"""gRPC's standard services: health and reflection."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from grpc import StatusCode
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_reflection.v1alpha import reflection, reflection_pb2

from .connection import Handler
from .rpc import Refused, Rpc

HEALTH = "grpc.health.v1.Health"


class Standard:
    def __init__(self, service: str) -> None:
        self._service = service
        self._reflection = reflection.aio.ReflectionServicer([service, HEALTH])
        self.stopping, self.stopped = asyncio.Event(), asyncio.Event()

    def handlers(self) -> dict[str, Handler]:
        """The library has only the older reflection, whose messages are the same on the wire."""
        paths = (f"/grpc.reflection.{it}.ServerReflection" for it in ("v1", "v1alpha"))
        reflecting: dict[str, Handler] = {
            f"{it}/ServerReflectionInfo": self._reflect for it in paths
        }
        return {f"/{HEALTH}/Check": self._check, f"/{HEALTH}/Watch": self._watch, **reflecting}

    async def _is_known(self, rpc: Rpc) -> bool:
        return HealthCheckRequest.FromString(await rpc.read_one()).service in ("", self._service)

    async def _check(self, rpc: Rpc) -> None:
        if not await self._is_known(rpc):
            raise Refused(StatusCode.NOT_FOUND, "there is no such service")
        _report(rpc, "NOT_SERVING" if self.stopping.is_set() else "SERVING")

    async def _watch(self, rpc: Rpc) -> None:
        if await self._is_known(rpc):
            if not self.stopping.is_set():
                _report(rpc, "SERVING")
                await self.stopping.wait()
            _report(rpc, "NOT_SERVING")
        else:
            _report(rpc, "SERVICE_UNKNOWN")
        await self.stopped.wait()
        raise Refused(StatusCode.UNAVAILABLE, "the backend has stopped")

    async def _reflect(self, rpc: Rpc) -> None:
        async def requests() -> AsyncIterator[Any]:
            while (message := await rpc.read()) is not None:
                yield reflection_pb2.ServerReflectionRequest.FromString(message)

        async for response in self._reflection.ServerReflectionInfo(requests(), None):
            rpc.write(response.SerializeToString())


def _report(rpc: Rpc, status: str) -> None:
    rpc.write(HealthCheckResponse(status=status).SerializeToString())
