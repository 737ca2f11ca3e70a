"""Runs the user's code where it can harm nothing else.

A sync call has a thread to itself, unless it is quick enough for the `Runner`. An async callback has
an event loop to itself, so that what it keeps between calls, such as an HTTP session, stays usable.
If a call holds that loop up, the next ones move to another.
"""

import asyncio
import contextlib
import inspect
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from time import monotonic
from typing import Any, TypeVar

from .call import Call
from .failures import Failed
from .overdue import POLL_SECONDS, see_out, see_out_of
from .pacing import Pacer
from .places import Places
from .switching import switching
from .threads import Lane, Worker, usage

T = TypeVar("T")

HELD_SECONDS = 0.5
# A call is slow if it waits, or computes, for this long.
WAIT_SECONDS, COMPUTE_SECONDS = 0.0005, 0.005
# Each slow call counts one up, and each quick one counts one down.
SLOW_FROM, SLOWEST = 4, 12


class Callback:
    """A piece of the user's code, of which at most `concurrency` calls run at once."""

    def __init__(self, code: Callable[..., Any], concurrency: int) -> None:
        self._code = code
        inner = [code, inspect.unwrap(code), type(code).__call__]
        self._is_async = any(map(inspect.iscoroutinefunction, inner))
        self.is_quick = not self._is_async
        """Its recent calls have neither waited nor computed for long."""
        self.places = Places(concurrency)
        self._slowness = 0
        self._pacer = Pacer()
        self._lanes: list[Lane] = []
        self._overdue: set[asyncio.Task[None]] = set()

    async def call(self, call: Call[T]) -> T | Failed:
        if monotonic() >= call.deadline:
            return Failed("timed out: no time was left to start it")
        if not await self.places.take(call.deadline):
            return Failed(
                f"timed out: {self.places.count} earlier calls are still running, which is the "
                "limit (POSTERN_MAX_CONCURRENCY)"
            )
        switching.count(1)
        answer = asyncio.get_running_loop().create_future()
        try:
            return await (self._on_lane if self._is_async else self._on_thread)(call, answer)
        except RuntimeError as error:
            return Failed(f"it has no thread: {error}")

    def run_here(self, call: Call[T]) -> T | Failed:
        """Runs a sync call, which has its place, on this thread."""
        # Asking for the usage is a system call, so it is left out while all goes well.
        before, began = usage() if self._slowness else None, monotonic()
        answer = call.variables.run(call.run, self._code)
        took = monotonic() - began
        if took <= WAIT_SECONDS:
            if before:
                self.count(-1)
        elif not before:
            self.count(1)
        else:
            # It is not the call's doing if it waits for the interpreter, or for a CPU.
            used, preemptions = (now - then for now, then in zip(usage(), before, strict=True))
            has_waited = took - used > WAIT_SECONDS and not preemptions
            is_slow = has_waited or used > COMPUTE_SECONDS
            self.count(1 if is_slow else 0 if took - used > COMPUTE_SECONDS else -1)
        return answer

    def count(self, slow_calls: int) -> None:
        self._slowness = max(0, min(self._slowness + slow_calls, SLOWEST))
        self.is_quick = self._slowness < SLOW_FROM

    def adopt(self) -> None:
        """Takes over a call that has stalled in the `Runner`. `wait_for` or `leave` follows."""
        self.count(1)
        switching.count(1)

    async def wait_for(
        self, worker: Worker, answer: "asyncio.Future[T | Failed]", deadline: float
    ) -> T | Failed:
        """For a call that has its place and its thread."""
        try:
            return await _by(deadline, answer)
        finally:
            self.leave(worker, answer)

    def leave(self, worker: Worker, answer: "asyncio.Future[Any]") -> None:
        self._leave(None if answer.done() else see_out(worker))

    def close(self) -> None:
        for lane in self._lanes:
            lane.stop()
        self._lanes.clear()

    async def _on_thread(self, call: Call[T], answer: "asyncio.Future[T | Failed]") -> T | Failed:
        def run() -> None:
            result = self.run_here(call)
            give(answer, result)

        worker = Worker(run)
        try:
            if not await self._pacer.start(worker, call.deadline):
                return Failed("timed out: earlier calls of it were still computing")
            return await _by(call.deadline, answer)
        finally:
            self.leave(worker, answer)

    async def _on_lane(self, call: Call[T], answer: "asyncio.Future[T | Failed]") -> T | Failed:
        async def run(lane: Lane) -> None:
            task = asyncio.current_task()
            give(answer, await call.run_async(self._code, lambda: task in lane.wanted))

        started: Future[asyncio.Task[None]] = Future()
        try:
            while not started.running() and not started.done() and monotonic() < call.deadline:
                lane = self._free_lane()
                variables = call.variables.copy()
                lane.loop.call_soon_threadsafe(_begin, lane, run, started, context=variables)
                patience = min(HELD_SECONDS, (call.deadline - monotonic()) / 2 + POLL_SECONDS)
                await asyncio.wait([answer], timeout=patience)
                if started.cancel():
                    started, lane.is_held = Future(), True
                    lane.loop.call_soon_threadsafe(setattr, lane, "is_held", False)
            return await _by(call.deadline, answer)
        finally:
            is_over = started.cancel() or answer.done()
            self._leave(None if is_over else see_out_of(lane, started))

    def _free_lane(self) -> Lane:
        if all(lane.is_held for lane in self._lanes):
            self._lanes.append(Lane())
        return next((lane for lane in self._lanes if not lane.is_held), self._lanes[-1])

    def _leave(self, rest: Coroutine[Any, Any, None] | None) -> None:
        """A place is held for as long as the code runs, even past its deadline."""
        if rest is None:
            return self._left()
        task = asyncio.create_task(rest)
        self._overdue.add(task)
        task.add_done_callback(self._overdue.discard)
        task.add_done_callback(lambda _: self._left())

    def _left(self) -> None:
        self.places.give_back()
        switching.count(-1)


def give(answer: "asyncio.Future[T]", result: T) -> None:
    """From any thread."""
    # The home loop is closed once the process is ending.
    with contextlib.suppress(RuntimeError):
        answer.get_loop().call_soon_threadsafe(answer.set_result, result)


async def _by(deadline: float, answer: "asyncio.Future[T | Failed]") -> T | Failed:
    if not answer.done():
        await asyncio.wait([answer], timeout=deadline - monotonic())
    if not answer.done():
        return Failed("timed out: it did not finish before the deadline")
    return answer.result()


def _begin(
    lane: Lane,
    run: Callable[[Lane], Coroutine[Any, Any, None]],
    started: "Future[asyncio.Task[None]]",
) -> None:
    if started.set_running_or_notify_cancel():
        task = lane.loop.create_task(run(lane))
        lane.wanted.add(task)
        task.add_done_callback(lane.wanted.discard)
        started.set_result(task)
