"""Waits out a call that has been given up on, and stops it if it goes on computing."""

import asyncio
from concurrent.futures import Future

from .threads import Lane, Worker

POLL_SECONDS = 0.05


async def see_out(worker: Worker) -> None:
    since = worker.cpu_seconds()
    while worker.is_alive():
        await asyncio.sleep(POLL_SECONDS)
        since = worker.interrupt_if_spinning(since)


async def see_out_of(lane: Lane, started: "Future[asyncio.Task[None]]") -> None:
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
