"""An admission request for a test, and its answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ..objects.decoding import decode
from ..objects.encoding import encode
from ..objects.json import Json, at, overlay
from ..objects.kinds import AnyKind, Kind, Kinds

K = TypeVar("K")


@dataclass(frozen=True)
class Review:
    """A request as the API server would send it. Objects are models or dicts."""

    request: Json

    @classmethod
    def create(cls, new: object) -> "Review":
        return cls._of("CREATE", as_json(new), None)

    @classmethod
    def update(cls, old: object, new: object) -> "Review":
        return cls._of("UPDATE", as_json(new), as_json(old))

    @classmethod
    def delete(cls, old: object) -> "Review":
        return cls._of("DELETE", None, as_json(old))

    def dry_run(self) -> "Review":
        return self.with_fields({"dryRun": True})

    def user(self, name: str, groups: Iterable[str] = ()) -> "Review":
        """Who makes it. The default is `admin`, of `system:masters`."""
        return self.with_fields({"userInfo": {"username": name, "groups": list(groups)}})

    def with_fields(self, fields: Json) -> "Review":
        """Merges any fields into the AdmissionRequest, such as `resource` and `subResource`."""
        return Review(overlay(self.request, fields))

    @classmethod
    def _of(cls, operation: str, new: Json | None, old: Json | None) -> "Review":
        subject = new or old or {}
        (group, _, version), kind = subject["apiVersion"].rpartition("/"), subject["kind"]
        known = Kinds().get(group, version, kind)
        # Bindings match an object by its kind, so a guess does no harm.
        plural = known.plural if known else f"{kind.lower()}s"
        request = {
            "uid": "test",
            "operation": operation,
            "kind": {"group": group, "version": version, "kind": kind},
            "resource": {"group": group, "version": version, "resource": plural},
            "name": at(subject, "metadata", "name"),
            "namespace": at(subject, "metadata", "namespace"),
            "userInfo": {"username": "admin", "groups": ["system:masters"]},
            "dryRun": False,
            "object": new,
            "oldObject": old,
        }
        return cls(request)


@dataclass
class Admitted:
    """What became of a request, after mutation and validation."""

    object: Json
    """The object after mutation. For a deletion, the old one."""
    allowed: bool = True
    code: int = 200
    message: str = ""
    """The denials, joined by `; `."""
    warnings: list[str] = field(default_factory=list)

    def typed(self, model: type[K]) -> K:
        """The object after mutation, as a `model`."""
        return decode(model, self.object)


def as_json(value: object, known: Iterable[AnyKind] = ()) -> Json:
    """A model of `kubernetes.client`, or of a `known` kind, may leave out its version and kind."""
    written: Json = encode(value)
    if at(written, "apiVersion") and at(written, "kind"):
        return written
    named = (it for it in known if isinstance(it, Kind) and it.model is type(value) is not dict)
    kind = next(named, type(value))
    try:
        it = Kinds().one(
            replace(kind, plural=kind.plural or "any") if isinstance(kind, Kind) else kind
        )
    except ValueError:
        raise ValueError("the object needs an apiVersion and a kind") from None
    return {"apiVersion": it.api_version, "kind": it.kind, **written}
