"""The way to the watcher, whether over gRPC or in a unit test."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any, Protocol

from ..errors import StoreError

RETRY_SECONDS = 0.5
NO_WATCHER = "set POSTERN_WATCHER to the watcher's URL"

log = logging.getLogger("postern")


class Link(Protocol):
    """Methods are named `SERVICE/METHOD`. Both calls raise StoreError."""

    async def call(self, method: str, request: Any, trace: Mapping[str, str], writes: bool) -> Any:
        """With `writes`, the call is repeated only where it is known not to have been made."""

    def stream(self, method: str, request: Any) -> AsyncIterator[Any]: ...


async def keep_following(
    what: str, follow: Callable[[], Awaitable[None]], report: Callable[[str], None] | None = None
) -> None:
    """Subscribes again after every break, and logs each new cause once."""
    reported = ""
    while True:
        try:
            await follow()
            cause = "the watcher ended the subscription"
        except (StoreError, ValueError, RecursionError) as error:
            cause = str(error)
        if cause != reported:
            log.warning("cannot follow %s; trying on", what, extra={"cause": cause})
            reported = cause
            if report:
                report(cause)
        await asyncio.sleep(RETRY_SECONDS)
