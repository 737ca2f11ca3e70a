"""Runs the user's code where it can harm nothing else.

A sync call has a thread to itself. An async callback has an event loop to itself, so that what it
keeps between calls, such as an HTTP session, stays usable. If a call holds that loop up, the next
ones move to another.
"""

import asyncio
import contextvars
import inspect
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from .call import Call
from .failures import Failed
from .pacing import Pacer, timeout_if
from .threads import Lane, Worker

T = TypeVar("T")

HELD_SECONDS = 0.5
POLL_SECONDS = 0.05


class Callback:
    """A piece of the user's code, of which at most `concurrency` calls run at once."""

    def __init__(self, code: Callable[..., Any], concurrency: int) -> None:
        self._code, self._concurrency = code, concurrency
        inner = [code, inspect.unwrap(code), type(code).__call__]
        self._is_async = any(map(inspect.iscoroutinefunction, inner))
        self._places = asyncio.Semaphore(concurrency)
        self._pacer = Pacer()
        self._lanes: list[Lane] = []
        self._overdue: set[asyncio.Task[None]] = set()

    async def call(
        self,
        deadline: float,
        prepare: Callable[[], tuple[Any, ...]],
        finish: Callable[[Any, Any], T],
    ) -> T:
        """`finish` gets the first argument and the result. Raises Failed."""
        await self._take_place(deadline)
        call = Call(self._code, prepare, finish)
        try:
            await (self._on_lane if self._is_async else self._on_thread)(call, deadline)
        except RuntimeError as error:
            raise Failed(f"it has no thread: {error}") from None
        if not call.answer.done():
            raise Failed("timed out: it did not finish before the deadline")
        if isinstance(answer := call.answer.result(), Failed):
            raise answer
        return answer

    def close(self) -> None:
        for lane in self._lanes:
            lane.stop()
        self._lanes.clear()

    async def _take_place(self, deadline: float) -> None:
        if time.monotonic() >= deadline:
            raise Failed("timed out: no time was left to start it")
        try:
            await asyncio.wait_for(
                self._places.acquire(), timeout_if(self._places.locked(), deadline)
            )
        except asyncio.TimeoutError:
            raise Failed(
                f"timed out: {self._concurrency} earlier calls are still running, which is the "
                "limit (POSTERN_MAX_CONCURRENCY)"
            ) from None

    async def _on_thread(self, call: Call[T], deadline: float) -> None:
        variables = contextvars.copy_context()
        worker = Worker(lambda: variables.run(call.run))

        async def see_out() -> None:
            since = worker.cpu_seconds()
            while worker.is_alive():
                await asyncio.sleep(POLL_SECONDS)
                since = worker.interrupt_if_spinning(since)

        try:
            if not await self._pacer.start(worker, deadline):
                raise Failed("timed out: earlier calls of it were still computing")
            await asyncio.wait([call.answer], timeout=deadline - time.monotonic())
        finally:
            self._leave(None if call.answer.done() else see_out())

    async def _on_lane(self, call: Call[T], deadline: float) -> None:
        started: Future[asyncio.Task[None]] = Future()
        try:
            while not started.running() and not started.done() and time.monotonic() < deadline:
                lane = self._free_lane()
                lane.loop.call_soon_threadsafe(_begin, lane, call, started)
                patience = min(HELD_SECONDS, (deadline - time.monotonic()) / 2 + POLL_SECONDS)
                await asyncio.wait([call.answer], timeout=patience)
                if started.cancel():
                    started, lane.is_held = Future(), True
                    lane.loop.call_soon_threadsafe(setattr, lane, "is_held", False)
            if not call.answer.done():
                await asyncio.wait([call.answer], timeout=deadline - time.monotonic())
        finally:
            is_over = started.cancel() or call.answer.done()
            self._leave(None if is_over else _see_out_of(lane, started))

    def _free_lane(self) -> Lane:
        if all(lane.is_held for lane in self._lanes):
            self._lanes.append(Lane())
        return next((lane for lane in self._lanes if not lane.is_held), self._lanes[-1])

    def _leave(self, rest: Coroutine[Any, Any, None] | None) -> None:
        """A place is held for as long as the code runs, even past its deadline."""
        if rest is None:
            return self._places.release()
        task = asyncio.create_task(rest)
        self._overdue.add(task)
        task.add_done_callback(self._overdue.discard)
        task.add_done_callback(lambda _: self._places.release())


def _begin(lane: Lane, call: Call[T], started: "Future[asyncio.Task[None]]") -> None:
    if started.set_running_or_notify_cancel():
        task: asyncio.Task[None] = lane.loop.create_task(
            call.run_async(lambda: task in lane.wanted)
        )
        lane.wanted.add(task)
        task.add_done_callback(lane.wanted.discard)
        started.set_result(task)


async def _see_out_of(lane: Lane, started: "Future[asyncio.Task[None]]") -> None:
    task = await asyncio.wrap_future(started)
    lane.wanted.discard(task)
    lane.loop.call_soon_threadsafe(task.cancel)
    since = lane.worker.cpu_seconds()
    while not task.done():
        turned: list[bool] = []
        lane.loop.call_soon_threadsafe(turned.append, True)
        await asyncio.sleep(POLL_SECONDS)
        if turned or asyncio.current_task(lane.loop) in lane.wanted:
            since = lane.worker.cpu_seconds()
        else:
            since = lane.worker.interrupt_if_spinning(since)
