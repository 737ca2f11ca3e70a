"""Runs quick sync bindings one after another on one thread, which costs far less than one each.

A call that stalls keeps the thread as its own, and a new thread takes over the rest of the work.
"""

import asyncio
import contextlib
from collections import deque
from collections.abc import Sequence
from queue import SimpleQueue
from time import monotonic
from typing import Any

from .callback import give
from .step import Step
from .threads import Worker

# A call stalls if it is running at two checks in a row.
CHECK_SECONDS = 0.005
# While more work waits, finished batches are handed over this often. Each time costs a thread switch.
REPORT_SECONDS = 0.002


class Batch:
    """Steps of one admission call, to be run in order for as long as they are quick."""

    def __init__(self, steps: Sequence[Step], deadline: float, home: asyncio.AbstractEventLoop):
        self.steps, self.deadline = steps, deadline
        self.over: asyncio.Future[None] = home.create_future()
        self.begun = 0
        self.stalled: tuple[Worker, asyncio.Future[Any]] | None = None
        """The thread and the answer of the last step that was begun, if it is still running."""
        self.is_abandoned = False
        self.error: Exception | None = None
        """From outside the callbacks, as from a span processor of the user's."""

    async def settle(self) -> None:
        """Waits for the step that has stalled."""
        if self.stalled:
            step = self.steps[self.begun - 1]
            step.end(await step.callback.wait_for(*self.stalled, step.deadline))

    def release(self) -> None:
        if self.is_abandoned and self.stalled:
            self.steps[self.begun - 1].callback.leave(*self.stalled)


class Runner:
    def __init__(self) -> None:
        self._home = asyncio.get_running_loop()
        self._queue: SimpleQueue[Batch | None] = SimpleQueue()
        self._worker: Worker | None = None
        self._running: dict[Step, Batch] = {}
        """At most one. Whichever thread removes it decides whether the step has stalled."""
        self._answers: dict[Step, asyncio.Future[Any]] = {}
        self._finished: deque[Batch] = deque()
        self._open = 0
        self._is_watching = False

    async def run(self, steps: Sequence[Step], deadline: float) -> Batch:
        """The caller must `settle` the batch at once, and see to the steps that were not begun."""
        batch = Batch(steps, deadline, self._home)
        if not (self._worker or self._start_worker()):
            return batch
        self._queue.put(batch)
        self._open += 1
        if not self._is_watching:
            self._watch(None)
        try:
            await batch.over
        except asyncio.CancelledError:
            batch.is_abandoned = True
            batch.release()
            raise
        if batch.error:
            raise batch.error
        return batch

    def close(self) -> None:
        self._queue.put(None)

    def _start_worker(self) -> bool:
        worker, self._worker = Worker(self._work), None
        with contextlib.suppress(RuntimeError):
            worker.start()
            self._worker = worker
        return self._worker is not None

    def _work(self) -> None:
        reported = 0.0
        while batch := self._queue.get():
            try:
                if not self._run_steps(batch):
                    return
            except Exception as error:  # noqa: BLE001
                batch.error = error
            self._finished.append(batch)
            del batch
            if self._queue.empty() or monotonic() > reported + REPORT_SECONDS:
                reported = monotonic()
                # The home loop is closed once the process is ending.
                with contextlib.suppress(RuntimeError):
                    self._home.call_soon_threadsafe(self._collect)

    def _run_steps(self, batch: Batch) -> bool:
        """Whether this thread is still the runner's."""
        running = self._running
        for step in batch.steps:
            callback = step.callback
            is_wanted = not batch.is_abandoned and monotonic() < batch.deadline
            if not (is_wanted and callback.is_quick and callback.places.try_take()):
                break
            try:
                step.begin()
            except Exception:
                callback.places.give_back()
                raise
            batch.begun += 1
            running[step] = batch
            answer = callback.run_here(step)
            if running.pop(step, None) is None:
                give(self._answers.pop(step), answer)
                return False
            callback.places.give_back()
            step.end(answer)
        return True

    def _collect(self) -> None:
        while self._finished:
            self._close_batch(self._finished.popleft())

    def _close_batch(self, batch: Batch) -> None:
        self._open -= 1
        if not batch.over.done():
            batch.over.set_result(None)

    def _watch(self, seen: Step | None) -> None:
        self._collect()
        step = next(iter(self._running.copy()), None)
        if step is not None and step is seen:
            self._hand_over(step)
        while not (self._worker or self._queue.empty() or self._start_worker()):
            if waiting := self._queue.get():
                self._close_batch(waiting)
        self._is_watching = self._open > 0
        if self._is_watching:
            self._home.call_later(CHECK_SECONDS, self._watch, step)

    def _hand_over(self, step: Step) -> None:
        answer = self._answers[step] = self._home.create_future()
        if (batch := self._running.pop(step, None)) is None or self._worker is None:
            del self._answers[step]
            return
        step.callback.adopt()
        batch.stalled, self._worker = (self._worker, answer), None
        batch.release()
        self._close_batch(batch)
