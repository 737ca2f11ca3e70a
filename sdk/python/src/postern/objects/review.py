"""The facts of an AdmissionRequest that do not depend on its object's type."""

import json
from dataclasses import dataclass
from typing import Any

from .json import Json, at


@dataclass(frozen=True)
class Subject:
    """Shared by all bindings of a call, so nothing in it may be changed."""

    request: Json

    @classmethod
    def parse(cls, review: bytes) -> "Subject":
        request = at(json.loads(review), "request")
        if not at(request, "operation"):
            raise ValueError("it has no request.operation")
        return cls(request)

    @property
    def operation(self) -> str:
        return str(self.request["operation"])

    @property
    def object(self) -> Any:
        """The new object, or the old one on DELETE."""
        old = self.request.get("oldObject") if self.operation == "DELETE" else None
        return old or self.request.get("object") or {}

    @property
    def kind(self) -> tuple[str, str, str]:
        group, version, kind = (at(self.request, "kind", it) for it in ("group", "version", "kind"))
        return group or "", version or "", kind or ""

    @property
    def name(self) -> str | None:
        return self._identity("name")

    @property
    def namespace(self) -> str | None:
        is_namespace = self.kind[::2] == ("", "Namespace")
        return self._identity("name" if is_namespace else "namespace")

    @property
    def is_owned_workload(self) -> bool:
        """Changing a Deployment's ReplicaSet makes the Deployment create another, without end."""
        owners = at(self.object, "metadata", "ownerReferences") or []
        return self.kind[2] != "Pod" and any(at(it, "controller") is True for it in owners)

    @property
    def is_confidential(self) -> bool:
        """Whether text that quotes the object must stay out of logs."""
        return self.kind[2] in ("Secret", "TokenReview", "TokenRequest")

    def _identity(self, field: str) -> str | None:
        return at(self.object, "metadata", field) or self.request.get(field) or None
