"""What stands behind a callback's context."""

import contextvars
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from .. import spans
from ..lazy import lazy
from ..objects.json import Json
from ..objects.kinds import AnyKind, Kinds
from ..state.freshness import StaleReads
from ..state.home import Home
from ..state.keys import Keys
from ..state.reads import Reads
from ..state.store import AsyncStore

if TYPE_CHECKING:
    from kubernetes.client import ApiClient


@dataclass(frozen=True)
class Surroundings:
    """What all callbacks of a capability share."""

    home: Home
    kinds: Kinds
    reads: Reads
    client: Callable[[], "ApiClient"]
    keys: Keys


@dataclass
class Status:
    """What all callbacks of one call from Postern share."""

    dry_run: bool = False
    is_cancelled: bool = False


class Scope:
    """What belongs to one call of one callback. Most calls use none of it."""

    def __init__(
        self,
        surroundings: Surroundings,
        variables: contextvars.Context,
        deadline: float,
        status: Status,
    ) -> None:
        self.surroundings, self.variables = surroundings, variables.copy()
        self.deadline, self.status = deadline, status
        self.stale_reads: StaleReads = {}

    @lazy
    def trace(self) -> dict[str, str]:
        return self.variables.copy().run(spans.headers)

    @lazy
    def store(self) -> AsyncStore:
        keys, dry_run = self.surroundings.keys, self.status.dry_run
        keys = replace(keys, trace=self.trace, dry_run=dry_run, stale_reads=self.stale_reads)
        return AsyncStore(self.surroundings.home, keys)

    async def select(
        self, kind: AnyKind, namespace: str | None, name: str | None = None
    ) -> Iterator[Json]:
        return await self.surroundings.reads.select(self.stale_reads, kind, namespace, name)
