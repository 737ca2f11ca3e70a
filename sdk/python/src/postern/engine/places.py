"""Limits how many calls of a callback run at once."""

import asyncio
import contextlib
import time


class Places:
    """A semaphore that any thread may try, and that the home loop may wait for."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._free = [True] * count
        self._home = asyncio.get_running_loop()
        self._line, self._freed = asyncio.Lock(), asyncio.Event()
        self._waiting = 0

    def try_take(self) -> bool:
        """Never ahead of a call that waits."""
        try:
            return not self._waiting and self._free.pop()
        except IndexError:
            return False

    async def take(self, deadline: float) -> bool:
        if self.try_take():
            return True
        self._waiting += 1
        try:
            return await asyncio.wait_for(self._in_turn(), deadline - time.monotonic())
        except asyncio.TimeoutError:
            return False
        finally:
            self._waiting -= 1

    def give_back(self) -> None:
        self._free.append(True)
        if self._waiting:
            with contextlib.suppress(RuntimeError):
                self._home.call_soon_threadsafe(self._freed.set)

    async def _in_turn(self) -> bool:
        async with self._line:
            while True:
                self._freed.clear()
                with contextlib.suppress(IndexError):
                    return self._free.pop()
                await self._freed.wait()
