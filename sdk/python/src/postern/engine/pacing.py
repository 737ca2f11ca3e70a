"""Slows the start of new calls while earlier ones of the same callback compute.

Threads take turns at the interpreter, and the server is only one of them. A hundred that spin would
starve it, and calls that compute finish no sooner side by side.
"""

import asyncio
import time
from dataclasses import dataclass

from .threads import Worker

FREELY_COMPUTING = 3
COMPUTING_FROM_SECONDS = 0.005
PAUSE_SECONDS = 0.15
"""For each call that computes. So a few that never end do not shut the others out."""
POLL_SECONDS = 0.005


@dataclass
class Progress:
    cpu_seconds: float = 0
    made_at: float = 0


class Pacer:
    def __init__(self) -> None:
        self._running: dict[Worker, Progress] = {}
        self._line = asyncio.Lock()

    async def start(self, worker: Worker, deadline: float) -> bool:
        """Starts it in its turn, unless the deadline comes first."""
        try:
            await asyncio.wait_for(self._line.acquire(), timeout_if(self._line.locked(), deadline))
        except asyncio.TimeoutError:
            return False
        try:
            since = time.monotonic()
            while (now := time.monotonic()) < deadline:
                count = self._computing(now)
                if count < FREELY_COMPUTING or now - since > count * PAUSE_SECONDS:
                    worker.start()
                    self._running[worker] = Progress()
                    return True
                await asyncio.sleep(POLL_SECONDS)
            return False
        finally:
            self._line.release()

    def _computing(self, now: float) -> int:
        self._running = {it: progress for it, progress in self._running.items() if it.is_alive()}
        count = 0
        for worker, progress in self._running.items():
            if (used := worker.cpu_seconds()) > progress.cpu_seconds:
                progress.cpu_seconds, progress.made_at = used, now
            # One that has computed for long may only be waiting for its turn.
            count += used >= COMPUTING_FROM_SECONDS and now - progress.made_at < min(4 * used, 0.5)
        return count


def timeout_if(must_wait: bool, deadline: float) -> float | None:
    """For `asyncio.wait_for`, which without a timeout needs no task."""
    return deadline - time.monotonic() if must_wait else None
