"""The event loop that owns all shared state. No code of the user's ever runs on it."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Home:
    loop: asyncio.AbstractEventLoop

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs `work` at home, and blocks the calling thread meanwhile."""
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()

    async def call(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs `work` at home, from any loop."""
        if asyncio.get_running_loop() is self.loop:
            return await work
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self.loop))
