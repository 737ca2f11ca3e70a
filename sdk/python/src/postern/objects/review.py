"""The facts of an AdmissionRequest that do not depend on its object's type."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from ..lazy import lazy
from .document import Document
from .json import Json, at, dump, mended, parse

_NULL = Raw(b"null")


class _Request(Struct, rename="camel", gc=False):
    operation: str
    kind: Raw = _NULL
    name: Any = None
    namespace: Any = None
    sub_resource: Any = None
    dry_run: Any = None
    user_info: Raw = _NULL
    object: Raw = _NULL
    old_object: Raw = _NULL


class _Review(Struct, gc=False):
    request: _Request


class _Metadata(Struct, rename="camel", gc=False):
    name: Any = None
    namespace: Any = None
    owner_references: Any = None


class _Object(Struct, gc=False):
    metadata: _Metadata


_read_review = msgspec.json.Decoder(_Review).decode
_read_object = msgspec.json.Decoder(_Object).decode


class Subject:
    """Shared by all bindings of a call. Only the parts that they read are parsed."""

    def __init__(self, review: bytes) -> None:
        """Raises ValueError."""
        try:
            self._sent = _read_review(review).request
        except msgspec.DecodeError:
            self._sent = _read_review(review := mended(review)).request
        self._review = review
        self.operation = self._sent.operation
        self.dry_run = self._sent.dry_run is True
        is_old = self.operation == "DELETE" and self._sent.old_object != _NULL
        self.object = Document(self._sent.old_object if is_old else self._sent.object)
        """The new object, or the old one on DELETE."""

    @classmethod
    def of(cls, request: Json) -> "Subject":
        return cls(dump({"request": request}))

    def request(self) -> Json:
        """A copy of it all."""
        whole: Json = parse(self._review)["request"]
        return whole

    def user(self) -> Json:
        return parse(self._sent.user_info) or {}

    @lazy
    def old_object(self) -> Document | None:
        return None if self._sent.old_object == _NULL else Document(self._sent.old_object)

    @lazy
    def kind(self) -> tuple[str, str, str]:
        sent = parse(self._sent.kind)
        return at(sent, "group") or "", at(sent, "version") or "", at(sent, "kind") or ""

    @property
    def subresource(self) -> str | None:
        return self._sent.sub_resource or None

    @property
    def name(self) -> str | None:
        return self._metadata.name or self._sent.name or None

    @property
    def namespace(self) -> str | None:
        if self.kind[::2] == ("", "Namespace"):
            return self.name
        return self._metadata.namespace or self._sent.namespace or None

    @property
    def is_owned_workload(self) -> bool:
        """Changing a Deployment's ReplicaSet makes the Deployment create another, without end."""
        owners = self._metadata.owner_references or []
        return self.kind[2] != "Pod" and any(at(it, "controller") is True for it in owners)

    @property
    def is_confidential(self) -> bool:
        """Whether text that quotes the object must stay out of logs."""
        return self.kind[2] in ("Secret", "TokenReview", "TokenRequest")

    @lazy
    def _metadata(self) -> _Metadata:
        try:
            return _read_object(self.object.text).metadata
        except msgspec.DecodeError:
            return _Metadata()
