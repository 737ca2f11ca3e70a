"""A store in memory, with the watcher's rules and default limits."""

import re
from collections.abc import AsyncIterator, Mapping
from time import time
from typing import Any

from ..errors import StoreError
from ..v1 import store_pb2 as pb
from .cluster import Cluster

LONGEST_KEY, LONGEST_VALUE = 1 << 10, 1 << 20


class Memory:
    """A `Link` that takes writes. Each local copy is complete from the start, and serves reads."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._entries: dict[tuple[str, str], pb.Entry] = {}
        self._version = 0

    def stream(self, method: str, request: Any) -> AsyncIterator[Any]:
        raise StoreError("a unit test has no subscriptions to the watcher", "UNIMPLEMENTED")

    async def call(self, method: str, request: Any, trace: Mapping[str, str], writes: bool) -> Any:
        if method.startswith("Operator/"):
            return self._cluster.write(request)
        self._version += 1
        if isinstance(request, pb.ClearRequest):
            own = [key for name, key in self._entries if name == request.capability]
            present = [key for key in own if self._read(request.capability, key).HasField("value")]
            for key in own if writes else []:
                del self._entries[request.capability, key]
            return pb.ClearResponse(removed=len(present), version=self._version)
        if not 0 < len(request.key.encode()) <= LONGEST_KEY:
            raise StoreError(f"a key takes from 1 to {LONGEST_KEY} bytes", "INVALID_ARGUMENT")
        now = self._read(request.capability, request.key)
        if isinstance(request, pb.IncrementRequest):
            total = _add(now, request.delta)
            kept = now.expires_unix_millis if now.HasField("value") else None
            return pb.IncrementResponse(sum=total, entry=self._write(request, str(total), kept))
        if isinstance(request, pb.CompareAndSetRequest):
            swapped = _optional(request, "expected") == _optional(now, "value")
            entry = self._write(request, _optional(request, "value")) if swapped else now
            return pb.CompareAndSetResponse(swapped=swapped, entry=entry)
        if isinstance(request, pb.SetRequest):
            return pb.SetResponse(entry=self._write(request, request.value))
        return pb.RemoveResponse(entry=self._write(request, None))

    def _read(self, capability: str, key: str) -> pb.Entry:
        entry = self._entries.get((capability, key))
        is_gone = entry is None or 0 < entry.expires_unix_millis <= time() * 1000
        return entry if entry and not is_gone else pb.Entry(key=key)

    def _write(self, request: Any, value: str | None, expires: int | None = None) -> pb.Entry:
        if value and len(value.encode()) > LONGEST_VALUE:
            raise StoreError(f"a value takes at most {LONGEST_VALUE} bytes", "INVALID_ARGUMENT")
        if expires is None and (ttl := getattr(request, "ttl_millis", 0)):
            expires = int(time() * 1000) + ttl
        entry = pb.Entry(
            key=request.key, value=value, version=self._version, expires_unix_millis=expires
        )
        if not request.dry_run:
            self._entries[request.capability, request.key] = entry
        return entry


def _optional(message: Any, field: str) -> str | None:
    return getattr(message, field) if message.HasField(field) else None


def _add(entry: pb.Entry, delta: int) -> int:
    text = entry.value if entry.HasField("value") else "0"
    if not re.fullmatch(r"[-+]?[0-9]{1,19}", text) or not -(2**63) <= int(text) + delta < 2**63:
        raise StoreError(f"{entry.key!r} holds no integer, or the sum would overflow")
    return int(text) + delta
