"""What the watcher delivers: objects, and runs of a schedule."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from ..lazy import lazy
from ..operators.writes import ConditionStatus, Writes, typed_like
from ..values import several
from .context import AsyncContext, Context
from .scope import Scope

K = TypeVar("K")
Written = BaseModel | Mapping[str, Any]


class AsyncEvent(AsyncContext):
    """The parts of an `Event` that may wait, as coroutines."""

    def __init__(self, scope: Scope, writes: Writes) -> None:
        super().__init__(scope)
        self._writes = writes

    async def apply_children(self, *children: Written | Iterable[Written]) -> list[Any]:
        given = _flat(children)
        return typed_like(given, await self._send(self._writes.children(given)))

    async def update_status(self, status: Written) -> None:
        await self._send(self._writes.status(status))

    async def set_condition(
        self, type: str, status: ConditionStatus, reason: str, message: str = ""
    ) -> None:
        await self._send(self._writes.condition(type, status, reason, message))

    async def record_event(self, reason: str, message: str = "", *, warning: bool = False) -> None:
        await self._send(self._writes.event(reason, message, warning))

    async def _send(self, request: object) -> Any:
        return await self._home.call(self._writes.send(request))


class Event(Context, Generic[K]):
    """News of a `K`, which may come more than once. Its writes raise `WriteError`."""

    def __init__(
        self,
        scope: Scope,
        writes: Writes,
        object: K,
        read_old: Callable[[], K | None],
        operation: str,
        failures: int,
    ) -> None:
        super().__init__(scope)
        self._writes, self._read_old = writes, read_old
        self.object: K = object
        """After a deletion, its last known state."""
        self.operation: str = operation
        """`CREATE`, also for one that exists when the watch starts; `UPDATE`; or `DELETE`."""
        self.failures: int = failures
        """How many times in a row this binding has failed on this object."""

    @lazy
    def old_object(self) -> K | None:
        """The object before an update. None if it has not changed, or that state was not seen."""
        return self._read_old()

    @lazy
    def aio(self) -> AsyncEvent:
        """The methods that may wait, for async callbacks."""
        return AsyncEvent(self._scope, self._writes)

    def apply_children(self, *children: Written | Iterable[Written]) -> list[Any]:
        """Makes these the object's only children, and gives them back with their status.

        Those that an earlier call applied, and this one leaves out, are deleted. It needs `owns`.
        """
        given = _flat(children)
        return typed_like(given, self._send(self._writes.children(given)))

    def update_status(self, status: Written) -> None:
        """Merges this into the status, where None removes a field. It needs `writes_status`."""
        self._send(self._writes.status(status))

    def set_condition(
        self, type: str, status: ConditionStatus, reason: str, message: str = ""
    ) -> None:
        """Sets one of `status.conditions`. None is `Unknown`. It needs `writes_status`."""
        self._send(self._writes.condition(type, status, reason, message))

    def record_event(self, reason: str, message: str = "", *, warning: bool = False) -> None:
        """Records a Kubernetes Event on the object. `reason` is one word in CamelCase."""
        self._send(self._writes.event(reason, message, warning))

    def _send(self, request: object) -> Any:
        return self._scope.surroundings.home.wait(self._writes.send(request))


class Run(Context):
    """One run of a schedule."""

    def __init__(self, scope: Scope, due: datetime, number: int) -> None:
        super().__init__(scope)
        self.due: datetime = due
        self.number: int = number
        """Counts the schedule's runs, from 1."""


def _flat(children: Iterable[object]) -> list[Any]:
    """None is no child, nor a list of none: to take it so would delete them all."""
    return [child for it in children for child in ([it] if it is None else several(it))]
