"""Capabilities that one process serves, with their settings and hooks."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import NoReturn, TypeVar

from ..durations import Duration
from ..handlers.request import Request
from ..handlers.verdict import Finding
from ..objects.json import Json
from ..values import several
from .capability import Capability
from .when import OnError

Before = TypeVar("Before", bound=Callable[[Request[Json]], object])
After = TypeVar("After", bound=Callable[[Request[Json], list[Finding]], object])


class Backend:
    """Capabilities that one process serves. Mutations run in their order.

    `name` is the module's name, and the service name of spans. The settings give way to a module's
    file, where the gateway or the watcher has one.
    """

    def __init__(
        self,
        name: str,
        *capabilities: Capability,
        on_error: OnError = "reject",
        timeout: Duration = 10,
        ignored_namespaces: str | Iterable[str] = (),
        judge_kube_system: bool = False,
    ) -> None:
        self.name, self.on_error, self.timeout = name, on_error, timeout
        self.capabilities = list(capabilities)
        self.ignored_namespaces: list[str] = several(ignored_namespaces)
        self.judge_kube_system = judge_kube_system
        self._before: list[Callable[..., object]] = []
        self._after: list[Callable[..., object]] = []

    def before_admission(self, hook: Before) -> Before:
        """Runs before the bindings of each admission call. If it raises, they all fail."""
        self._before.append(hook)
        return hook

    def after_admission(self, hook: After) -> After:
        """Runs after each admission call, off the request's path, with what each binding found."""
        self._after.append(hook)
        return hook

    def run(self, arguments: Sequence[str] | None = None) -> NoReturn:
        """Serves as the flags and `POSTERN_*` variables say, and exits. Call it on the main thread.

        `arguments` stands in for the command line.
        """
        # gRPC reads these when it is imported. Its own log lines are not JSON.
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
        os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
        from ..server.process import main

        main(self, arguments)
