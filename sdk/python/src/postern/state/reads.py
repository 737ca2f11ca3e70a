"""Local copies of the kinds that a backend reads, fed by the watcher."""

import asyncio
import contextlib
from collections.abc import Iterable, Iterator

from ..errors import ReadError
from ..objects.json import Json, parse
from ..objects.kinds import AnyKind, Kinds, Resource, label_of
from ..v1 import cluster_pb2 as pb
from ..v1.description_pb2 import ClusterKind
from .freshness import Freshness, StaleReads
from .link import NO_WATCHER, Link, keep_following

FIRST_SNAPSHOT_SECONDS = 2

Objects = dict[str, dict[str, bytes]]
"""JSON by namespace, then by name."""


def cluster_kind(it: Resource) -> ClusterKind:
    return ClusterKind(group=it.group, version=it.version, kind=it.kind, resource=it.plural)


class KindCopy:
    def __init__(self, resource: Resource) -> None:
        self.resource = resource
        self.objects: Objects = {}
        self.synced = asyncio.Event()
        self.freshness = Freshness(resource.kind)
        self.obstacle = NO_WATCHER

    async def follow(self, link: Link) -> None:
        """After a break, the copy stays as it was until the next snapshot is whole."""

        async def subscribe() -> None:
            request = pb.SubscribeKindRequest(kind=cluster_kind(self.resource), heartbeats=True)
            objects = self.objects
            async for message in link.stream("Cluster/SubscribeKind", request):
                objects = {} if message.snapshot_start else objects
                for it in message.removed:
                    objects.get(it.namespace, {}).pop(it.name, None)
                    if not objects.get(it.namespace):
                        objects.pop(it.namespace, None)
                for it in message.objects:
                    objects.setdefault(it.namespace, {})[it.name] = it.json
                if message.snapshot_end:
                    self.objects = objects
                    self.synced.set()
                if objects is self.objects:
                    self.freshness.renew(message)

        def report(cause: str) -> None:
            self.obstacle = cause

        report("the watcher has not answered")
        await keep_following(self.resource.plural, subscribe, report)


class Reads:
    def __init__(self, kinds: Kinds, resources: Iterable[Resource]) -> None:
        self._kinds = kinds
        self.copies = {it: KindCopy(it) for it in resources}

    def copy_of(self, kind: AnyKind) -> KindCopy:
        wanted = self._kinds.one(kind)
        alike = (it for it in self.copies if (it.group, it.kind) == (wanted.group, wanted.kind))
        found = wanted if wanted in self.copies else None
        found = found or next((it for it in alike if "" in (it.version, wanted.version)), None)
        if found is None:
            raise ReadError(f"add {label_of(kind)} to the capability's `reads` to read it")
        return self.copies[found]

    async def select(
        self, stale_reads: StaleReads, kind: AnyKind, namespace: str | None, name: str | None = None
    ) -> Iterator[Json]:
        """The objects are parsed as they are taken, and so on the caller's thread."""
        copy = self.copy_of(kind)
        if not copy.synced.is_set() and copy.obstacle != NO_WATCHER:
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(copy.synced.wait(), FIRST_SNAPSHOT_SECONDS)
        if not copy.synced.is_set():
            raise ReadError(f"{copy.resource.plural} cannot be read yet: {copy.obstacle}")
        if cause := copy.freshness.check(stale_reads):
            raise ReadError(cause)
        chosen = []
        for each in sorted(copy.objects) if namespace is None else [namespace]:
            named = copy.objects.get(each, {})
            chosen += [
                named[it] for it in (sorted(named) if name is None else [name]) if it in named
            ]
        return map(parse, chosen)
