"""A capability's durable keys and values, for sync and for async code."""

from collections.abc import AsyncIterator, Awaitable, Iterator
from typing import NamedTuple, TypeVar

from ..durations import Duration, millis
from .home import Home
from .keys import Keys

T = TypeVar("T")


class Change(NamedTuple):
    """A key's new state."""

    key: str
    value: str | None
    """None if it is gone."""


class AsyncStore:
    """The methods of `Store`, as coroutines. They work on any event loop."""

    def __init__(self, home: Home, keys: Keys) -> None:
        self._home, self._keys = home, keys

    async def get(self, key: str) -> str | None:
        return await self._home.call(self._keys.get(key))

    async def list(self, prefix: str = "") -> dict[str, str]:
        return await self._home.call(self._keys.starting_with(prefix))

    async def set(self, key: str, value: str, *, ttl: Duration | None = None) -> None:
        if not isinstance(value, str):
            raise TypeError(f"the value of {key!r} must be a str, not {type(value).__name__}")
        await self._home.call(self._keys.write("Set", key=key, value=value, ttl_millis=millis(ttl)))

    async def remove(self, key: str) -> None:
        await self._home.call(self._keys.write("Remove", key=key))

    async def clear(self) -> int:
        return int((await self._home.call(self._keys.write("Clear"))).removed)

    async def compare_and_set(
        self, key: str, expected: str | None, value: str | None, *, ttl: Duration | None = None
    ) -> bool:
        write = self._keys.write(
            "CompareAndSet", key=key, expected=expected, value=value, ttl_millis=millis(ttl)
        )
        return bool((await self._home.call(write)).swapped)

    async def increment(self, key: str, delta: int = 1, *, ttl: Duration | None = None) -> int:
        write = self._keys.write("Increment", key=key, delta=delta, ttl_millis=millis(ttl))
        return int((await self._home.call(write)).sum)

    async def subscribe(self) -> AsyncIterator[Change]:
        # Once dropped, `batches` is closed by the loop that ran it.
        batches = self._keys.changes()
        while True:
            for change in await self._home.call(_awaited(anext(batches))):
                yield Change(*change)


class Store:
    """A capability's keys and values. Its methods block, and raise `StoreError`.

    Reads come from a local copy, which shows this process's writes at once. A write that returns is
    durable. In a dry run, writes answer as usual and change nothing. A key that is written with a
    `ttl`, in seconds or as a timedelta, goes by itself.
    """

    def __init__(self, store: AsyncStore) -> None:
        self._store, self._wait = store, store._home.wait

    def get(self, key: str) -> str | None:
        """A key's value. Until the copy is complete, it asks the watcher."""
        return self._wait(self._store.get(key))

    def list(self, prefix: str = "") -> dict[str, str]:
        """The keys that start with `prefix`, in order, and their values."""
        return self._wait(self._store.list(prefix))

    def set(self, key: str, value: str, *, ttl: Duration | None = None) -> None:
        self._wait(self._store.set(key, value, ttl=ttl))

    def remove(self, key: str) -> None:
        """Removes a key, if it is there."""
        self._wait(self._store.remove(key))

    def clear(self) -> int:
        """Removes every key, and says how many there were."""
        return self._wait(self._store.clear())

    def compare_and_set(
        self, key: str, expected: str | None, value: str | None, *, ttl: Duration | None = None
    ) -> bool:
        """Writes `value` only if the key holds `expected`. For both, None means absent."""
        return self._wait(self._store.compare_and_set(key, expected, value, ttl=ttl))

    def increment(self, key: str, delta: int = 1, *, ttl: Duration | None = None) -> int:
        """Adds to a counter, and gives the sum. One that exists keeps its own expiry."""
        return self._wait(self._store.increment(key, delta, ttl=ttl))

    def subscribe(self) -> Iterator[Change]:
        """Every key that there is, then each change. For a slow reader, a key's become one."""
        changes = self._store.subscribe()
        while True:
            yield self._wait(_awaited(anext(changes)))


async def _awaited(value: Awaitable[T]) -> T:
    return await value
