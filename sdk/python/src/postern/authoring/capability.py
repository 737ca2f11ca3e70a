"""A named group of bindings and schedules, which share a store."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, TypeVar, overload

from typing_extensions import Unpack

from ..durations import Duration
from ..handlers.context import Context
from ..handlers.event import Run
from ..objects.json import Json
from ..objects.kinds import AnyKind, Kind
from ..operators.definitions import custom_resource_definition
from ..v1.description_pb2 import AccessRule
from ..values import several
from .when import Declared, Filter, When

K = TypeVar("K")
OnReady = TypeVar("OnReady", bound=Callable[[Context], object])
Scheduled = TypeVar("Scheduled", bound=Callable[[Run], object])


class Capability:
    """A named group of bindings and schedules, which share a store.

    `name` is unique in the module, and names the store. `namespaces` bounds every binding. `store`
    and `reads` declare what callbacks use, and `crds` make custom kinds known; they install nothing.
    """

    def __init__(
        self,
        name: str,
        *,
        description: str = "",
        namespaces: str | Iterable[str] = (),
        store: bool = False,
        reads: Iterable[AnyKind] = (),
        crds: Iterable[object] = (),
    ) -> None:
        self.name, self.description, self.uses_store = name, description, store
        self.namespaces: list[str] = several(namespaces)
        self._reads: list[AnyKind] = several(reads)
        self._crds = several(crds)
        self._definitions: list[object] = []
        self._bindings: list[Declared] = []
        self._schedules: list[Declared] = []
        self._on_ready: list[Callable[[Context], object]] = []
        self._needs: list[tuple[AnyKind, str, list[str]]] = []
        self._rules: list[AccessRule] = []

    @overload
    def when(self, kind: str, /, **terms: Unpack[Filter]) -> When[Json]: ...
    @overload
    def when(self, kind: Kind[K] | type[K], /, **terms: Unpack[Filter]) -> When[K]: ...
    def when(self, kind: AnyKind, /, **terms: Any) -> When[Any]:
        """A filter for a model of `kubernetes.client`, a `Kind`, or a name, which gives dicts."""
        single = ("labels", "annotations", "deleting")
        given = {key: it for key, it in terms.items() if it is not None}
        terms = {key: it if key in single else several(it) for key, it in given.items()}
        return When(self._bindings, kind, terms)

    def defines(self, definition: object) -> None:
        """Brings a CustomResourceDefinition, which `postern dev` and the chart install.

        It is a dict, a `V1CustomResourceDefinition`, or a `Kind` to generate one from.
        """
        if isinstance(definition, Kind):
            definition = custom_resource_definition(definition)
        self._definitions.append(definition)

    def schedule(
        self,
        *,
        every: Duration | None = None,
        cron: str | None = None,
        name: str | None = None,
        start_time: datetime | None = None,
        completions: int | None = None,
    ) -> Callable[[Scheduled], Scheduled]:
        """Runs a function by the clock, on one replica. Its progress is kept under its name."""
        options = {
            "every": every,
            "cron": cron,
            "name": name,
            "start_time": start_time,
            "completions": completions,
        }

        def decorate(code: Scheduled) -> Scheduled:
            self._schedules.append(Declared("schedule", code, options))
            return code

        return decorate

    def on_ready(self, hook: OnReady) -> OnReady:
        """Runs once in every replica, when the store can be read. Requests do not wait for it."""
        self._on_ready.append(hook)
        return hook

    def needs(self, kind: AnyKind, verb: str, *verbs: str, subresource: str = "") -> None:
        """Says what it does to a kind through `client()`, for its RBAC rules."""
        self._needs.append((kind, subresource, [verb, *verbs]))

    def needs_rule(
        self,
        *,
        api_groups: Iterable[str],
        resources: Iterable[str],
        verbs: Iterable[str],
        resource_names: Iterable[str] = (),
    ) -> None:
        """The same with any RBAC rule."""
        self._rules.append(
            AccessRule(
                api_groups=several(api_groups),
                resources=several(resources),
                verbs=several(verbs),
                resource_names=several(resource_names),
            )
        )
