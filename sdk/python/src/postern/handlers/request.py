"""An admission request, as a callback reads and changes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..lazy import lazy
from ..objects.decoding import decode
from ..objects.encoding import encode
from ..objects.graft import graft
from ..objects.json import Json, at
from ..objects.merge import merge
from ..objects.review import Subject
from .context import Context
from .scope import Scope

K = TypeVar("K")


@dataclass(frozen=True)
class User:
    """Who made a request."""

    username: str
    uid: str
    groups: list[str]
    extra: dict[str, list[str]]


class Request(Context, Generic[K]):
    """A request to admit a `K`."""

    def __init__(
        self, scope: Scope, model: type[K], subject: Subject, read: Callable[[], K], phase: str
    ) -> None:
        self._scope, self._model, self._subject, self._read = scope, model, subject, read
        self.phase: str = phase
        """`mutate` or `validate`."""
        self.operation: str = subject.operation
        """`CREATE`, `UPDATE`, `DELETE` or `CONNECT`."""

    @lazy
    def name(self) -> str | None:
        """A mutation sees none under `generateName`."""
        return self._subject.name

    @lazy
    def namespace(self) -> str | None:
        """A Namespace counts as being in itself."""
        return self._subject.namespace

    @lazy
    def subresource(self) -> str | None:
        return self._subject.subresource

    @lazy
    def object(self) -> K:
        """The new object, with earlier mutations made. On DELETE, the one that is being deleted."""
        return self._read()

    @lazy
    def old_object(self) -> K | None:
        """The stored object, on UPDATE and DELETE."""
        old = self._subject.old_object
        return None if old is None else old.copy_as(self._model)

    @lazy
    def user(self) -> User:
        get = self._subject.user().get
        return User(
            get("username") or "", get("uid") or "", get("groups") or [], get("extra") or {}
        )

    @lazy
    def raw(self) -> Json:
        """The whole AdmissionRequest as it was sent, with the fields that `K` does not know."""
        return self._subject.request()

    @property
    def _has_read_only_object(self) -> bool:
        return vars(self).keys() & {"object", "old_object", "user", "raw"} == {"object"}

    def label(self, key: str) -> str | None:
        return self._entry("labels", key)

    def has_label(self, key: str) -> bool:
        return self.label(key) is not None

    def annotation(self, key: str) -> str | None:
        return self._entry("annotations", key)

    def has_annotation(self, key: str) -> bool:
        return self.annotation(key) is not None

    def _entry(self, field: str, key: str) -> str | None:
        entries = self._entries(field)
        if entries is None:
            entries = at(self._as_json(), "metadata", field) or {}
        return entries[key] or "" if key in entries else None

    def _as_json(self) -> Any:
        return self._subject.object.value

    def _entries(self, field: str) -> Json | None:
        """The object's own labels or annotations, or None if its type cannot hold any yet."""
        metadata = _member(self.object, "metadata")
        entries = _member(metadata, field)
        if entries is None and (isinstance(metadata, dict) or hasattr(metadata, field)):
            return {}
        return entries if isinstance(entries, dict) else None


class Mutation(Request[K]):
    """A request whose `object` is to be changed in place. Only the changes reach the real one."""

    def __init__(
        self, scope: Scope, model: type[K], subject: Subject, read: Callable[[], K]
    ) -> None:
        super().__init__(scope, model, subject, read, "mutate")
        self.warnings: list[str] = []

    def merge(self, patch: Mapping[str, Any]) -> None:
        """Writes `patch`, with Kubernetes' field names, over the object.

        Lists keep their items, but for `args` and the like, and None removes a field. On an error
        nothing changes.
        """
        shape = self._scope.surroundings.kinds.shape(*self._subject.kind)
        merged = decode(self._model, merge(encode(self.object), encode(patch), shape))
        self.object = graft(self.object, merged, set())

    def set_label(self, key: str, value: str) -> None:
        self._set("labels", key, value)

    def remove_label(self, key: str) -> None:
        self._remove("labels", key)

    def set_annotation(self, key: str, value: str) -> None:
        self._set("annotations", key, value)

    def remove_annotation(self, key: str) -> None:
        self._remove("annotations", key)

    def warn(self, warning: str) -> None:
        """Shows a warning to the client that made the request."""
        self.warnings.append(warning)

    def _as_json(self) -> Any:
        return encode(self.object)

    def _set(self, field: str, key: str, value: object) -> None:
        if not isinstance(value, str):
            raise TypeError(f"the value of {key!r} must be a str, not {type(value).__name__}")
        entries, metadata = self._entries(field), _member(self.object, "metadata")
        if entries is None:
            self.merge({"metadata": {field: {key: value}}})
        elif entries is _member(metadata, field):
            entries[key] = value
        elif isinstance(metadata, dict):
            metadata[field] = {key: value}
        else:
            setattr(metadata, field, {key: value})

    def _remove(self, field: str, key: str) -> None:
        if (entries := self._entries(field)) is None:
            self.merge({"metadata": {field: {key: None}}})
        else:
            entries.pop(key, None)


def _member(parent: Any, name: str) -> Any:
    return parent.get(name) if isinstance(parent, dict) else getattr(parent, name, None)
