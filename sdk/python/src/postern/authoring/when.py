"""A filter, and the decorators that bind callbacks to it."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypedDict, TypeVar, overload

from typing_extensions import Unpack

from ..durations import Duration
from ..handlers.event import Event
from ..handlers.request import Mutation, Request
from ..handlers.verdict import Verdict
from ..objects.kinds import AnyKind

K = TypeVar("K")
F = TypeVar("F")
Decorator = Callable[[F], F]

EventName = Literal["create", "update", "delete", "connect"]
Mode = Literal["enforce", "warn", "audit"]
OnError = Literal["reject", "audit", "ignore"]
Queue = Literal["object", "kind_and_namespace", "kind", "global"]
Updates = Literal["all", "generation"]
Severity = Literal["info", "low", "medium", "high", "critical"]

Mutator = Callable[[Mutation[K]], Awaitable[None] | None]
Validator = Callable[[Request[K]], Awaitable[Verdict] | Verdict]
Watcher = Callable[[Event[K]], object]
Reconciler = Callable[[Event[K]], Awaitable[Duration | None] | Duration | None]
Related = str | Iterable[str | tuple[str, str]] | None
Mapper = Callable[[Event[Any]], Awaitable[Related] | Related]


class Filter(TypedDict, total=False):
    """All parts must hold. Where one takes several values, any of them may."""

    events: EventName | Iterable[EventName]
    subresource: str | Iterable[str]
    name: str | Iterable[str]
    name_regex: str | Iterable[str]
    namespace: str | Iterable[str]
    namespace_regex: str | Iterable[str]
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    deleting: bool


class Named(TypedDict, total=False):
    name: str
    """For messages, metrics and exceptions. The default is the function's, with `-` for `_`."""


class ValidateOptions(Named, total=False):
    mode: Mode
    on_error: OnError
    strict: bool
    """Makes no allowance for an existing violation, or for an immutable field."""
    severity: Severity
    category: str
    """Reports show these two."""


class MutateOptions(ValidateOptions, total=False):
    reinvoke: bool


class WatchOptions(Named, total=False):
    updates: Updates
    """Which updates are delivered. By default a reconciler is spared its own writes of status."""


class ReconcileOptions(WatchOptions, total=False):
    queue: Queue
    owns: AnyKind | Iterable[AnyKind]
    """The kinds of its children. A change to a child reconciles its owner."""
    watches: Mapping[Any, Mapper]
    """For each related kind, the function that names the objects to reconcile when one changes."""
    writes_status: bool


class FinalizeOptions(Named, total=False):
    finalizer: str
    writes_status: bool


OPTIONS: dict[str, Iterable[str]] = {
    "mutate": MutateOptions.__annotations__,
    "validate": ValidateOptions.__annotations__,
    "watch": WatchOptions.__annotations__,
    "reconcile": ReconcileOptions.__annotations__,
    "finalize": FinalizeOptions.__annotations__,
}


@dataclass(frozen=True)
class Declared:
    """One callback as it was written. Nothing in it has been checked."""

    action: str
    code: Callable[..., Any]
    options: Mapping[str, Any]
    kind: AnyKind = ""
    terms: Mapping[str, Any] = field(default_factory=dict)


class When(Generic[K]):
    """A filter. Its methods decorate sync or async functions, with or without options."""

    def __init__(self, bindings: list[Declared], kind: AnyKind, terms: Mapping[str, Any]) -> None:
        self._bindings, self._kind, self._terms = bindings, kind, terms

    @overload
    def mutate(self, code: Mutator[K], /, **options: Unpack[MutateOptions]) -> Mutator[K]: ...
    @overload
    def mutate(self, /, **options: Unpack[MutateOptions]) -> Decorator[Mutator[K]]: ...
    def mutate(self, code: Any = None, /, **options: Any) -> Any:
        """Changes the object at admission. It may run twice, so make it idempotent."""
        return self._bind("mutate", code, options)

    @overload
    def validate(
        self, code: Validator[K], /, **options: Unpack[ValidateOptions]
    ) -> Validator[K]: ...
    @overload
    def validate(self, /, **options: Unpack[ValidateOptions]) -> Decorator[Validator[K]]: ...
    def validate(self, code: Any = None, /, **options: Any) -> Any:
        """Returns `approve()` or `deny(...)`, after all mutations."""
        return self._bind("validate", code, options)

    @overload
    def watch(self, code: Watcher[K], /, **options: Unpack[WatchOptions]) -> Watcher[K]: ...
    @overload
    def watch(self, /, **options: Unpack[WatchOptions]) -> Decorator[Watcher[K]]: ...
    def watch(self, code: Any = None, /, **options: Any) -> Any:
        """Gets each change that the watcher sees, in order for each object."""
        return self._bind("watch", code, options)

    @overload
    def reconcile(
        self, code: Reconciler[K], /, **options: Unpack[ReconcileOptions]
    ) -> Reconciler[K]: ...
    @overload
    def reconcile(self, /, **options: Unpack[ReconcileOptions]) -> Decorator[Reconciler[K]]: ...
    def reconcile(self, code: Any = None, /, **options: Any) -> Any:
        """Gets the object's newest state. It may return the time after which to run again."""
        return self._bind("reconcile", code, options)

    @overload
    def finalize(
        self, code: Reconciler[K], /, **options: Unpack[FinalizeOptions]
    ) -> Reconciler[K]: ...
    @overload
    def finalize(self, /, **options: Unpack[FinalizeOptions]) -> Decorator[Reconciler[K]]: ...
    def finalize(self, code: Any = None, /, **options: Any) -> Any:
        """Gets an object that is being deleted, which is held until this returns None."""
        return self._bind("finalize", code, options)

    def _bind(self, action: str, code: Any, options: Mapping[str, Any]) -> Any:
        if code is None:
            return lambda code: self._bind(action, code, options)
        if not callable(code):
            raise TypeError(f"`{action}` takes a function, and options by keyword, as in name=...")
        self._bindings.append(Declared(action, code, options, self._kind, self._terms))
        return code
