"""The threads that callbacks run on, and how one that spins past its deadline is stopped."""

import asyncio
import contextlib
import ctypes
import sys
import threading
import time
from collections.abc import Callable

if sys.platform != "win32":
    import resource

SPIN_SECONDS = 0.02
"""The CPU time past its deadline from which a callback counts as spinning."""


def usage() -> tuple[float, int]:
    """The process's CPU seconds, and how often its CPU was taken away, which Windows does not tell."""
    if sys.platform == "win32":
        return time.process_time(), 0
    so_far = resource.getrusage(resource.RUSAGE_SELF)
    return so_far.ru_utime + so_far.ru_stime, so_far.ru_nivcsw


class Overdue(BaseException):
    """Raised inside a callback that goes on computing after it was given up on."""


class Worker(threading.Thread):
    """A daemon, so that one that never returns does not hold up the exit."""

    def __init__(self, work: Callable[[], object]) -> None:
        super().__init__(name="postern-callback", daemon=True)
        self._work = work
        self._clock: int | None = None

    def run(self) -> None:
        if hasattr(time, "pthread_getcpuclockid"):
            self._clock = time.pthread_getcpuclockid(threading.get_ident())
        with contextlib.suppress(Overdue):
            self._work()

    def cpu_seconds(self) -> float:
        """Zero where the system does not tell."""
        try:
            return 0 if self._clock is None else time.clock_gettime(self._clock)
        except OSError:
            return 0

    def interrupt_if_spinning(self, since: float) -> float:
        """Gives the CPU time to count from next.

        A spinning thread takes the interpreter from all others. One that waits is left alone: it
        costs nothing, and an exception just after it has taken a lock would leave that lock held.
        """
        if (now := self.cpu_seconds()) - since < SPIN_SECONDS or not self.is_alive():
            return since
        ident = ctypes.c_ulong(self.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(Overdue))
        return now


class Lane:
    """An event loop on a thread of its own, for the calls of one async callback."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.wanted: set[asyncio.Task[None]] = set()
        """The calls that have not been given up on."""
        self.is_held = False
        """A call could not start here, and the loop has not turned since."""
        self.worker = Worker(self._turn)
        self.worker.start()

    def stop(self) -> None:
        self.loop.call_soon_threadsafe(self.loop.stop)

    def _turn(self) -> None:
        while True:
            # A task of the user's may raise any of these through the loop.
            with contextlib.suppress(Overdue, SystemExit, KeyboardInterrupt):
                self.loop.run_forever()
                break
        tasks = asyncio.all_tasks(self.loop)
        for task in tasks:
            task.cancel()
        if tasks:
            self.loop.run_until_complete(asyncio.wait(tasks))
        self.loop.close()
