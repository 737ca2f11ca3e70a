"""The calls on one capability's keys. All of them run on the home loop."""

from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .. import spans
from ..errors import StoreError
from ..v1 import store_pb2 as pb
from .copy import LocalCopy, Reader
from .freshness import StaleReads
from .link import Link


@dataclass(frozen=True)
class Keys:
    capability: str
    link: Link | str
    """Or why there is none."""
    copy: LocalCopy = field(default_factory=LocalCopy)
    trace: Mapping[str, str] = field(default_factory=dict)
    dry_run: bool = False
    stale_reads: StaleReads = field(default_factory=dict)

    async def get(self, key: str) -> str | None:
        if self._reads_copy():
            return self.copy.get(key)
        entry: pb.Entry = (await self._call("Get", key=key)).entry
        return entry.value if entry.HasField("value") else None

    async def starting_with(self, prefix: str) -> dict[str, str]:
        if self._reads_copy():
            keys = sorted(key for key in self.copy.items if key.startswith(prefix))
            return {key: value for key in keys if (value := self.copy.get(key)) is not None}
        found: dict[str, str] = {}
        token = ""
        while True:
            page = await self._call("List", prefix=prefix, page_token=token)
            found.update((it.key, it.value) for it in page.entries if it.HasField("value"))
            if not (token := page.next_page_token):
                return found

    async def write(self, method: str, **fields: Any) -> Any:
        """Also lets the local copy show the write before the subscription brings it."""
        answer = await self._call(method, not self.dry_run, dry_run=self.dry_run, **fields)
        if not self.dry_run and method == "Clear":
            self.copy.clear_up_to(answer.version)
        elif not self.dry_run:
            self.copy.put(answer.entry)
        return answer

    async def changes(self) -> AsyncGenerator[list[tuple[str, str | None]], None]:
        self._link()
        await self.copy.synced.wait()
        reader = Reader()
        seen: dict[str, str] = {}
        reader.keys.update(self.copy.items)
        self.copy.readers.add(reader)
        try:
            while True:
                reader.woken.clear()
                keys, reader.keys = sorted(reader.keys), set()
                now = {key: self.copy.get(key) for key in keys}
                changed = [(key, it) for key, it in now.items() if seen.pop(key, None) != it]
                seen.update((key, it) for key, it in now.items() if it is not None)
                if changed:
                    yield changed
                await reader.woken.wait()
        finally:
            self.copy.readers.remove(reader)

    def _reads_copy(self) -> bool:
        if cause := self.copy.freshness.check(self.stale_reads):
            raise StoreError(cause, "UNAVAILABLE")
        return self.copy.synced.is_set()

    def _link(self) -> Link:
        if isinstance(self.link, str):
            raise StoreError(self.link)
        return self.link

    async def _call(self, method: str, writes: bool = False, **fields: Any) -> Any:
        link = self._link()
        request = getattr(pb, f"{method}Request")(capability=self.capability, **fields)
        name = "store " + method.lower().replace("and", "-and-")
        attributes = {"postern.capability": self.capability}
        with spans.client_span(name, self.trace, attributes) as span:
            try:
                return await link.call(f"Store/{method}", request, spans.headers(), writes)
            except StoreError:
                spans.fail(span, "the store call failed")
                raise
