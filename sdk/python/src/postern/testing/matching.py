"""Chooses the bindings for a request, as the gateway and the watcher do."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

import re2

from ..objects.json import Json, at
from ..objects.kinds import ANY
from ..objects.review import Subject
from ..v1 import description_pb2 as pb
from ..v1.evaluator_pb2 import DescribeResponse

# The API server keeps the last three, so they differ without the client having changed anything.
_SET_ASIDE = ("finalizers", "managedFields", "resourceVersion", "generation")


def select(
    description: DescribeResponse, subject: Subject, *phases: pb.Phase
) -> Iterator[tuple[str, pb.Binding]]:
    """The bindings of these phases that want the request, by id."""
    admits = phases[0] in (pb.PHASE_MUTATE, pb.PHASE_VALIDATE)
    settings = description.settings
    system = ["kube-system"] if admits and not settings.judge_kube_system else []
    globs = [*settings.ignored_namespaces, *system]
    if subject.namespace and any(fnmatchcase(subject.namespace, it) for it in globs):
        return
    for capability in description.capabilities:
        if not _is_listed(capability.namespaces, subject.namespace):
            continue
        for it in capability.bindings:
            is_spared = it.skip_finalizer_removal and _only_removes_finalizers(subject)
            if it.phase in phases and not is_spared and _matches(it, subject):
                yield f"{capability.name}/{it.name}", it


def _matches(binding: pb.Binding, subject: Subject) -> bool:
    wanted, metadata = binding.filter, at(subject.object.value, "metadata")
    any_time = binding.phase == pb.PHASE_FINALIZE
    is_deleting = bool(at(metadata, "deletionTimestamp"))
    generated = (prefix := at(metadata, "generateName")) and f"{prefix[:58]}xxxxx"
    is_namespace = subject.kind[::2] == ("", "Namespace")
    return (
        any(_hits(target, subject, any_time) for target in wanted.targets)
        and _is_listed(wanted.names, subject.name)
        and _passes(wanted.name_regexes, subject.name or generated)
        and _is_listed(wanted.namespaces, subject.namespace)
        and _passes(
            wanted.namespace_regexes, subject.namespace or (generated if is_namespace else None)
        )
        and _has_all(wanted.labels, at(metadata, "labels") or {})
        and _has_all(wanted.annotations, at(metadata, "annotations") or {})
        and (any_time or not wanted.HasField("deleting") or wanted.deleting == is_deleting)
    )


def _hits(target: pb.Target, subject: Subject, any_time: bool) -> bool:
    subresource = subject.subresource or ""
    # On a subresource the kind may be `Scale`, and only the resource names the parent.
    field, name = ("resource", target.resource) if subresource else ("kind", target.kind)
    sent = subject.request()[field]
    return (
        name in (ANY, sent[field])
        and not (name == ANY and _is_spared(subject))
        and target.group in (ANY, sent["group"])
        and target.version in ("", sent["version"])
        and target.subresource in (ANY, subresource)
        and (any_time or pb.Operation.Value(f"OPERATION_{subject.operation}") in target.operations)
    )


def _is_spared(subject: Subject) -> bool:
    """Whether a wildcard leaves the request out: Leases, TokenReviews and access reviews."""
    group, _, kind = subject.kind
    if group in ("authentication.k8s.io", "authorization.k8s.io"):
        return kind.endswith("Review")
    return (group, kind) == ("coordination.k8s.io", "Lease")


def _passes(regexes: Sequence[str], text: str | None) -> bool:
    return not regexes or text is not None and any(re2.search(it, text) for it in regexes)


def _is_listed(entries: Sequence[str], value: str | None) -> bool:
    return not entries or value in list(entries)


def _has_all(wanted: Mapping[str, str], actual: Json) -> bool:
    return all(key in actual and value in ("", actual[key]) for key, value in wanted.items())


def _only_removes_finalizers(subject: Subject) -> bool:
    old, new = subject.request().get("oldObject") or {}, subject.object.value
    if subject.operation != "UPDATE" or not at(old, "metadata", "deletionTimestamp"):
        return False
    before, after = (set(at(it, "metadata", "finalizers") or []) for it in (old, new))
    aside = dict.fromkeys(_SET_ASIDE)
    old, new = ({**it, "metadata": {**it.get("metadata", {}), **aside}} for it in (old, new))
    return after < before and old == new
