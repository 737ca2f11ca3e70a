"""One call of a callback, as its thread or its event loop runs it."""

import asyncio
import contextlib
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

from .failures import Failed, failure_of

T = TypeVar("T")


class Call(Generic[T]):
    """One call. Reading its arguments and its result takes time too, so those go along with it."""

    def __init__(
        self,
        code: Callable[..., Any],
        prepare: Callable[[], tuple[Any, ...]],
        finish: Callable[[Any, Any], T],
    ) -> None:
        self._code, self._prepare, self._finish = code, prepare, finish
        self._home = asyncio.get_running_loop()
        self.answer: asyncio.Future[T | Failed] = self._home.create_future()

    def run(self) -> None:
        try:
            arguments = self._prepare()
            result = self._code(*arguments)
            # A lambda or a decorator may hide that the callback is async.
            result = asyncio.run(_settled(result)) if inspect.isawaitable(result) else result
            self._give(self._finish(arguments[0], _ran(result)))
        except BaseException as error:  # noqa: BLE001
            self._give(failure_of(error))

    async def run_async(self, is_wanted: Callable[[], bool]) -> None:
        try:
            arguments = self._prepare()
            result = await _settled(self._code(*arguments))
            self._give(self._finish(arguments[0], _ran(result)))
        except BaseException as error:  # noqa: BLE001
            self._give(failure_of(error if is_wanted() else Failed("it was given up on")))

    def _give(self, answer: T | Failed) -> None:
        # The home loop is closed once the process is ending.
        with contextlib.suppress(RuntimeError):
            self._home.call_soon_threadsafe(self.answer.set_result, answer)


async def _settled(result: Awaitable[Any] | Any) -> Any:
    while inspect.isawaitable(result):
        result = await result
    return result


def _ran(result: Any) -> Any:
    if inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise Failed("it is a generator, so its body never ran; use `return`, not `yield`")
    return result
