"""A backend at work: its callbacks, and the state that they share. It lives on the home loop."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..authoring.compile import Compiled
from ..authoring.when import Declared
from ..handlers.context import Context
from ..handlers.scope import Scope, Status, Surroundings
from ..objects.kinds import model_of
from ..operators.writes import Declarations
from ..state.home import Home
from ..state.keys import Keys
from ..state.link import NO_WATCHER, Link, keep_following
from ..state.reads import Reads
from .call import PlainCall, ignore
from .callback import Callback
from .runner import Runner

A_YEAR = 365 * 24 * 60 * 60


@dataclass(frozen=True)
class Bound:
    """A binding or a schedule, ready to be called."""

    id: str
    declared: Declared
    model: type[Any]
    callback: Callback
    surroundings: Surroundings
    writes: Declarations
    wakes: tuple[str, bool] | None


class Runtime:
    def __init__(
        self, compiled: Compiled, link: Link | None, client: Callable[[], Any], concurrency: int
    ) -> None:
        backend = compiled.backend
        self.compiled, self.link, self.runner = compiled, link, Runner()
        self.reads = Reads(compiled.kinds, compiled.reads)
        self.stores = {
            it.name: Keys(it.name, link or f"the store needs the watcher; {NO_WATCHER}")
            for it in backend.capabilities
            if it.uses_store
        }
        home = Home(asyncio.get_running_loop())
        self.surroundings = {
            name: Surroundings(home, compiled.kinds, self.reads, client, self._keys(name))
            for name in [None, *(it.name for it in backend.capabilities)]
        }
        """By capability. The hooks around admission have none."""
        self.bound: dict[tuple[str, str], Bound] = {}
        """By action and id."""
        for (action, id), it in compiled.registered.items():
            model, callback = model_of(it.declared.kind), Callback(it.declared.code, concurrency)
            surroundings = self.surroundings[it.capability]
            self.bound[action, id] = Bound(
                id, it.declared, model, callback, surroundings, it.writes, it.wakes
            )
        self.before = [Callback(hook, concurrency) for hook in backend._before]
        self.after = [Callback(hook, concurrency) for hook in backend._after]
        self._on_ready = [
            (it.name, Callback(hook, 1)) for it in backend.capabilities for hook in it._on_ready
        ]
        self._followers: list[asyncio.Task[None]] = []
        self._hooks: set[asyncio.Task[None]] = set()

    def _keys(self, capability: str | None) -> Keys:
        if capability is None:
            return Keys("", "a hook around admission belongs to no capability, so it has no store")
        absent = Keys("", f"the capability {capability!r} has no store; give it `store=True`")
        return self.stores.get(capability, absent)

    def follow(self) -> None:
        """Starts to keep the local copies."""
        if (link := self.link) is None:
            return
        work = [copy.follow(link) for copy in self.reads.copies.values()]
        for name, keys in self.stores.items():
            work.append(keep_following(f"the store {name}", partial(keys.copy.follow, link, name)))
        self._followers = [asyncio.create_task(it) for it in work]

    async def announce_ready(self, report: Callable[[str, str], None]) -> None:
        """Runs every `on_ready` hook once its store can be read, and reports those that fail."""

        async def run(capability: str, hook: Callback) -> None:
            if self.link and capability in self.stores:
                await self.stores[capability].copy.synced.wait()
            scope = self.lasting_scope(capability)
            call = PlainCall(scope.variables, scope.deadline, lambda: (Context(scope),), ignore)
            if failure := await hook.call(call):
                report(capability, str(failure))

        await asyncio.gather(*(run(*it) for it in self._on_ready))

    def lasting_scope(self, capability: str) -> Scope:
        deadline = time.monotonic() + A_YEAR
        return Scope(self.surroundings[capability], copy_context(), deadline, Status())

    def in_background(self, hooks: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(hooks)
        self._hooks.add(task)
        task.add_done_callback(self._hooks.discard)

    async def settled(self) -> None:
        """Waits for the hooks that outlast their calls."""
        while self._hooks:
            await asyncio.wait(self._hooks)

    def close(self) -> None:
        """Ends the callbacks' threads and event loops."""
        self.runner.close()
        bound = [it.callback for it in self.bound.values()]
        for callback in [*bound, *self.before, *self.after, *(it for _, it in self._on_ready)]:
            callback.close()
