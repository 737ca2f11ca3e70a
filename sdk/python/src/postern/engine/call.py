"""One call of a callback, as a thread or an event loop runs it."""

import asyncio
import contextvars
import inspect
from collections.abc import Awaitable, Callable
from types import AsyncGeneratorType, GeneratorType
from typing import Any, Generic, TypeVar

from ..handlers.verdict import Verdict
from .failures import Failed, failure_of

T = TypeVar("T")


class Call(Generic[T]):
    """One call. Reading its arguments and its result takes time too, so those go along with it."""

    variables: contextvars.Context
    deadline: float

    def prepare(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def finish(self, first_argument: Any, result: Any) -> T:
        raise NotImplementedError

    def run(self, code: Callable[..., Any]) -> T | Failed:
        try:
            arguments = self.prepare()
            result = code(*arguments)
            if result is not None and type(result) is not Verdict:
                # A lambda or a decorator may hide that the callback is async.
                is_async = inspect.isawaitable(result)
                result = _ran(asyncio.run(_settled(result)) if is_async else result)
            return self.finish(arguments[0], result)
        except BaseException as error:  # noqa: BLE001
            return failure_of(error)

    async def run_async(
        self, code: Callable[..., Any], is_wanted: Callable[[], bool]
    ) -> T | Failed:
        try:
            arguments = self.prepare()
            return self.finish(arguments[0], _ran(await _settled(code(*arguments))))
        except BaseException as error:  # noqa: BLE001
            return failure_of(error if is_wanted() else Failed("it was given up on"))


class PlainCall(Call[T]):
    def __init__(
        self,
        variables: contextvars.Context,
        deadline: float,
        prepare: Callable[[], tuple[Any, ...]],
        finish: Callable[[Any], T],
    ) -> None:
        self.variables, self.deadline = variables.copy(), deadline
        self._prepare, self._finish = prepare, finish

    def prepare(self) -> tuple[Any, ...]:
        return self._prepare()

    def finish(self, first_argument: Any, result: Any) -> T:
        return self._finish(result)


def ignore(_result: object) -> None:
    """For a callback whose result means nothing."""


async def _settled(result: Awaitable[Any] | Any) -> Any:
    while inspect.isawaitable(result):
        result = await result
    return result


def _ran(result: Any) -> Any:
    if isinstance(result, GeneratorType | AsyncGeneratorType):
        raise Failed("it is a generator, so its body never ran; use `return`, not `yield`")
    return result
