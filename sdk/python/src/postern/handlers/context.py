"""What every callback can reach: the store, the cluster and the trace."""

import time
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ..lazy import lazy
from ..objects.decoding import decode
from ..objects.json import Json
from ..objects.kinds import AnyKind, Kind, model_of
from ..state.store import AsyncStore, Store
from .scope import Scope

if TYPE_CHECKING:
    from kubernetes.client import ApiClient

K = TypeVar("K")


class AsyncContext:
    """The parts of a `Context` that may wait, as coroutines."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._home = scope, scope.surroundings.home
        self.store: AsyncStore = scope.store

    @overload
    async def read(self, kind: str, name: str, namespace: str | None = None) -> Json | None: ...
    @overload
    async def read(
        self, kind: Kind[K] | type[K], name: str, namespace: str | None = None
    ) -> K | None: ...
    async def read(self, kind: AnyKind, name: str, namespace: str | None = None) -> Any:
        """As `Context.read`."""
        found = await self._home.call(self._scope.select(kind, namespace or "", name))
        return next((decode(model_of(kind), it) for it in found), None)

    @overload
    async def read_all(self, kind: str, namespace: str | None = None) -> list[Json]: ...
    @overload
    async def read_all(self, kind: Kind[K] | type[K], namespace: str | None = None) -> list[K]: ...
    async def read_all(self, kind: AnyKind, namespace: str | None = None) -> list[Any]:
        """As `Context.read_all`."""
        found = await self._home.call(self._scope.select(kind, namespace))
        return [decode(model_of(kind), it) for it in found]


class Context:
    """What every callback can reach. It may outlive the call."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    @lazy
    def store(self) -> Store:
        """The capability's store. It needs `Capability(store=True)`."""
        return Store(self._scope.store)

    @lazy
    def aio(self) -> AsyncContext:
        """The methods that may wait, for async callbacks."""
        return AsyncContext(self._scope)

    @lazy
    def trace(self) -> dict[str, str]:
        """The W3C headers of the binding's span, which is also OpenTelemetry's current one."""
        return dict(self._scope.trace)

    @lazy
    def deadline(self) -> float:
        """When the callback is given up on, by `time.monotonic`."""
        return self._scope.deadline

    @lazy
    def dry_run(self) -> bool:
        """The request will not be stored. The store writes nothing; leave out other effects."""
        return self._scope.status.dry_run

    @property
    def time_left(self) -> float:
        """The seconds until the deadline. It is zero once the caller has given up."""
        is_cancelled = self._scope.status.is_cancelled
        return 0.0 if is_cancelled else max(0.0, self.deadline - time.monotonic())

    def client(self) -> "ApiClient":
        """A client of the API server, found as `kubectl` finds it and shared by all callbacks."""
        return self._scope.surroundings.client()

    @overload
    def read(self, kind: str, name: str, namespace: str | None = None) -> Json | None: ...
    @overload
    def read(
        self, kind: Kind[K] | type[K], name: str, namespace: str | None = None
    ) -> K | None: ...
    def read(self, kind: AnyKind, name: str, namespace: str | None = None) -> Any:
        """One object, from a local copy that the watcher feeds. It needs `Capability(reads=...)`."""
        return next(iter(self._select(kind, namespace or "", name)), None)

    @overload
    def read_all(self, kind: str, namespace: str | None = None) -> list[Json]: ...
    @overload
    def read_all(self, kind: Kind[K] | type[K], namespace: str | None = None) -> list[K]: ...
    def read_all(self, kind: AnyKind, namespace: str | None = None) -> list[Any]:
        """The objects of one namespace, or of all, from the same copy."""
        return self._select(kind, namespace)

    def _select(self, kind: AnyKind, namespace: str | None, name: str | None = None) -> list[Any]:
        found = self._scope.surroundings.home.wait(self._scope.select(kind, namespace, name))
        return [decode(model_of(kind), it) for it in found]
