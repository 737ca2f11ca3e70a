"""Turns a filter as it was written into the protocol's, with the defaults of a rule's `when`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, get_args

from ..objects.kinds import ANY, Resource
from ..v1 import description_pb2 as pb
from ..values import choice
from .when import EventName, Filter

EVENTS: tuple[str, ...] = get_args(EventName)
WRITES = ["create", "update"]
# These change a Pod's containers without an update of the Pod itself.
POD_SIDE_DOORS = ("ephemeralcontainers", "resize")


def build_filter(action: str, resources: list[Resource], terms: Mapping[str, Any]) -> pb.Filter:
    for key, value in terms.items():
        _check_term(choice("filter", key, Filter.__annotations__), value)
    for event in terms.get("events", []):
        choice("event", event, EVENTS)
    targets: list[pb.Target] = []
    for subresource in terms.get("subresource") or [""]:
        found = [t for it in resources for t in _targets(action, it, subresource, terms)]
        if not found:
            raise ValueError(_unreachable(action, resources, subresource))
        targets += found
    return pb.Filter(
        targets=targets,
        names=terms.get("name"),
        name_regexes=terms.get("name_regex"),
        namespaces=terms.get("namespace"),
        namespace_regexes=terms.get("namespace_regex"),
        labels=terms.get("labels"),
        annotations=terms.get("annotations"),
        deleting=terms.get("deleting"),
    )


def _check_term(key: str, value: Any) -> None:
    if key in ("labels", "annotations"):
        if not (isinstance(value, Mapping) and _are_strings([*value, *value.values()])):
            raise ValueError(f'`{key}` takes a dict of strings, in which "" means any value')
    elif key == "deleting":
        if not isinstance(value, bool):
            raise ValueError("`deleting` takes True or False")
    elif not _are_strings(value):
        raise ValueError(f"`{key}` takes a string, or several")
    elif not value:
        # The protocol reads an empty list as no filter at all.
        raise ValueError(f"it can never match: `{key}` is empty; leave it out to match any")


def _are_strings(values: Iterable[object]) -> bool:
    return all(isinstance(it, str) for it in values)


def _targets(
    action: str, it: Resource, subresource: str, terms: Mapping[str, Any]
) -> Iterator[pb.Target]:
    possible = _possible(action, it, subresource)
    events = [event for event in _wanted(action, it, subresource, terms) if event in possible]
    has_pod = it.group in ("", ANY) and it.version in ("", "v1") and it.kind in ("Pod", ANY)
    if action == "validate" and has_pod and not subresource and "update" in events:
        pod = Resource("", it.version, "Pod", "pods")
        yield from (_target(pod, door, ["update"]) for door in POD_SIDE_DOORS)
    if events:
        yield _target(it, subresource, events)


def _target(it: Resource, subresource: str, events: list[str]) -> pb.Target:
    return pb.Target(
        group=it.group,
        version=it.version,
        kind=it.kind,
        resource=it.plural,
        subresource=subresource,
        operations=[f"OPERATION_{event.upper()}" for event in dict.fromkeys(events)],
    )


def _wanted(action: str, it: Resource, subresource: str, terms: Mapping[str, Any]) -> list[str]:
    # A finalizer follows its object from creation to deletion, whatever the events.
    if "events" in terms and action != "finalize":
        return list(terms["events"])
    if action == "watch":
        return [*WRITES, "delete"]
    # Most of a Pod or Job cannot change, and trying fails the whole update.
    immutable = (it.group, it.kind) in (("", "Pod"), ("batch", "Job")) and subresource in ("", ANY)
    return ["create"] if action == "mutate" and immutable else WRITES


def _possible(action: str, it: Resource, subresource: str) -> list[str]:
    if not subresource:
        events = [*WRITES, "delete"]
    elif subresource == ANY or it.subresources is None:
        events = list(EVENTS)
    else:
        events = it.subresources.get(subresource, [])
    return [event for event in events if action != "mutate" or event in WRITES]


def _unreachable(action: str, resources: list[Resource], subresource: str) -> str:
    events = sorted({event for it in resources for event in _possible(action, it, subresource)})
    what = f"the subresource {subresource!r}" if subresource else "the object itself"
    seen = f"only on {', '.join(events)}; set `events`" if events else "of this kind on no event"
    return f"it can never match: `{action}` sees {what} {seen}"
