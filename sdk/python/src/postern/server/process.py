"""Runs a backend from its start to its exit status."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NoReturn

import uvloop

from ..authoring.backend import Backend
from ..authoring.compile import Compiled
from ..engine.runtime import Runtime
from ..engine.switching import switching
from ..errors import InvalidBackend
from .admin import serve_admin
from .cluster import connect
from .export import start_export
from .logs import start_logs
from .options import Address, Options, read_options
from .service import Server
from .tls import Identity
from .watchers import Watchers

FAULT = 2
# For the last spans and the program's exit handlers. Its threads cannot hold the exit up longer.
LAST_SECONDS = 5
# Room for the deepest object that the gateway lets through by default.
MOST_FRAMES = 2000
# New containers between two searches for cycles. One large Pod has more than the default, 700.
COLLECT_AFTER = 50_000

log = logging.getLogger("postern")


def main(backend: Backend, arguments: Sequence[str] | None) -> NoReturn:
    options = read_options(arguments)
    # As PID 1, the process would lose a signal that came before the server has its handlers.
    signal.signal(signal.SIGTERM, lambda it, _: sys.exit(_after_clean_stop(128 + it, options)))
    try:
        compiled = Compiled(backend, options.revision or "")
        start_logs(backend.name, options.log_level, options.log_format)
        log.info("starting", extra={"service": backend.name})
        flush_spans = start_export(backend.name)
        switching.turn_on()
        sys.setrecursionlimit(max(sys.getrecursionlimit(), MOST_FRAMES))
        gc.freeze()
        gc.set_threshold(COLLECT_AFTER)
        # Not `asyncio.run`, which would wait for all that the drain has given up on.
        loop = uvloop.new_event_loop()
        asyncio.set_event_loop(loop)
        status = loop.run_until_complete(Process(compiled, options).serve())
    except InvalidBackend as error:
        for fault in str(error).splitlines():
            print(f"error: {fault}", file=sys.stderr)
        sys.exit(FAULT)
    last = threading.Timer(LAST_SECONDS, os._exit, [status])
    last.daemon = True
    last.start()
    flush_spans()
    logging.getLogger("asyncio").disabled = True
    sys.exit(status)


class Process:
    def __init__(self, compiled: Compiled, options: Options) -> None:
        self._compiled, self._options = compiled, options
        self._obstacle: str | None = "not ready"
        self._stops: asyncio.Queue[int] = asyncio.Queue()

    async def serve(self) -> int:
        options = self._options
        self._listen_for_stops()
        identity = Identity.of(options)
        link = Watchers(options.watcher, options, identity) if options.watcher else None
        client = cache(partial(connect, options, self._compiled.description.field_manager))
        runtime = Runtime(self._compiled, link, client, options.max_concurrency)
        if options.admin_listen:
            _listening("admin", serve_admin(options.admin_listen, lambda: self._obstacle))
        server = Server(runtime, options, identity)
        # Never later: the watcher lets a backend into its store only once it has described it.
        self._obstacle = None
        _listening("grpc", server.address)
        runtime.follow()
        self._chores = asyncio.gather(
            runtime.announce_ready(_report_hook), *([identity.keep_fresh()] if identity else [])
        )
        status = await self._stops.get()
        stopped = asyncio.create_task(self._shut_down(server))
        again = asyncio.create_task(self._stops.get())
        await asyncio.wait([stopped, again], return_when=asyncio.FIRST_COMPLETED)
        if stopped.done():
            status = _after_clean_stop(status, options) if stopped.result() else status
            log.info("stopped", extra={"status": status})
        else:
            log.warning("stopped at once, on a second signal")
        return status

    async def _shut_down(self, server: Server) -> bool:
        """Whether all work has drained."""
        self._obstacle = "stopping"
        log.info("stopping")
        server.report_stopping()
        await asyncio.sleep(self._options.shutdown_delay)
        try:
            await asyncio.wait_for(server.drain(), self._options.shutdown_timeout)
        except asyncio.TimeoutError:
            log.warning("work was still under way at the end of --shutdown-timeout")
            return False
        return True

    def _listen_for_stops(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._stops.put_nowait, 128 + number)
        if self._options.exit_with_stdin:
            stop = partial(loop.call_soon_threadsafe, self._stop_once)
            threading.Thread(target=_await_stdin, args=[stop], daemon=True).start()

    def _stop_once(self) -> None:
        """A supervisor that signals and closes the pipe has not asked twice."""
        if self._obstacle != "stopping" and self._stops.empty():
            self._stops.put_nowait(FAULT)


def _after_clean_stop(status: int, options: Options) -> int:
    return 0 if options.exit_zero_on_sigterm and status == 128 + signal.SIGTERM else status


def _await_stdin(stop: Callable[[], object]) -> None:
    with contextlib.suppress(OSError):
        while os.read(0, 4096):
            pass
    log.info("standard input has closed")
    stop()


def _listening(listener: str, address: Address) -> None:
    log.info("listening", extra={"listener": listener, "address": str(address)})


def _report_hook(capability: str, cause: str) -> None:
    log.error("an on_ready hook failed", extra={"capability": capability, "cause": cause})
