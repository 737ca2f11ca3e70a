"""What the watcher delivers: objects, and runs of a schedule."""

from datetime import datetime
from typing import Generic, TypeVar

from .context import Context, Scope

K = TypeVar("K")


class Event(Context, Generic[K]):
    """News of a `K`, which may come more than once."""

    def __init__(self, scope: Scope, object: K, operation: str, failures: int) -> None:
        super().__init__(scope)
        self.object: K = object
        """After a deletion, its last known state."""
        self.operation: str = operation
        """`CREATE`, also for one that exists when the watch starts; `UPDATE`; or `DELETE`."""
        self.failures: int = failures
        """How many times in a row this binding has failed on this object."""


class Run(Context):
    """One run of a schedule."""

    def __init__(self, scope: Scope, due: datetime, number: int) -> None:
        super().__init__(scope)
        self.due: datetime = due
        self.number: int = number
        """Counts the schedule's runs, from 1."""
