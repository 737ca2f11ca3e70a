"""What a backend describes, and the faults that stop it at the start."""

from datetime import datetime, timedelta, timezone

import pytest
from kubernetes import client as k8s

from postern import Backend, Capability, InvalidBackend, Kind, approve
from postern.authoring.compile import Compiled
from postern.v1 import description_pb2 as pb


def fine(_):
    return approve()


def described(capability, salt=""):
    return Compiled(Backend("test", capability), salt).description


def targets(kind, action, **terms):
    capability = Capability("c")
    getattr(capability.when(kind, **terms), action)(fine)
    found = described(capability).capabilities[0].bindings[0].filter.targets
    return {(it.group, it.resource, it.subresource): list(it.operations) for it in found}


def test_default_events_are_those_of_a_rule():
    create, update, delete = pb.OPERATION_CREATE, pb.OPERATION_UPDATE, pb.OPERATION_DELETE
    assert targets(k8s.V1Pod, "mutate") == {("", "pods", ""): [create]}
    assert targets("Pod", "watch") == {("", "pods", ""): [create, update, delete]}
    assert targets("Pod", "validate") == {
        ("", "pods", ""): [create, update],
        ("", "pods", "ephemeralcontainers"): [update],
        ("", "pods", "resize"): [update],
    }
    scale = Kind(k8s.V1Scale, "apps/v1/Deployment")
    assert targets(scale, "validate", subresource="scale") == {
        ("apps", "deployments", "scale"): [update]
    }
    assert list(targets(k8s.EventsV1Event, "watch")) == [("events.k8s.io", "events", "")]
    assert list(targets(k8s.CoreV1Event, "watch")) == [("", "events", "")]
    assert len(targets("workloads", "mutate")) == 9


def test_names_options_needs_and_schedules_are_described():
    capability = Capability("c", store=True, reads=[k8s.V1Namespace, "v1/Namespace"])
    capability.needs(k8s.V1Deployment, "patch", subresource="status")
    pods = capability.when("Pod")
    pods.mutate(fine, reinvoke=True, mode="warn")
    pods.validate(on_error="ignore")(fine)
    pods.reconcile(lambda _: None, queue="kind")
    pods.reconcile(lambda _: None)
    start = datetime(2030, 1, 1, 2, tzinfo=timezone(timedelta(hours=2)))
    capability.schedule(every=timedelta(minutes=1), start_time=start, completions=3)(fine)

    description = described(capability)
    mutation, validation, queued, _ = bindings = description.capabilities[0].bindings
    assert [it.name for it in bindings] == ["fine", "fine", "reconcile-pod", "reconcile-pod-2"]
    assert (mutation.mode, mutation.reinvoke) == (pb.MODE_WARN, True)
    assert (validation.on_error, validation.skip_finalizer_removal) == (pb.ON_ERROR_IGNORE, True)
    assert queued.queue == pb.QUEUE_KIND
    assert description.capabilities[0].schedules[0] == pb.Schedule(
        name="fine", every_seconds=60, start_time="2030-01-01T00:00:00Z", completions=3
    )
    assert [it.resource for it in description.reads] == ["namespaces"]
    assert list(description.access) == [
        pb.AccessRule(api_groups=["apps"], resources=["deployments/status"], verbs=["patch"])
    ]
    assert description.revision == described(capability).revision
    assert description.revision != described(capability, "build 2").revision


@pytest.mark.parametrize(
    ("kind", "terms", "options", "fault"),
    [
        ("Pods", {}, {}, "did you mean 'Pod'?"),
        ("apps/Deployment", {}, {}, "is not a kind"),
        ("example.com/v1/Widget", {}, {}, "plural="),
        (k8s.V1Container, {}, {}, "the kind of V1Container is not known"),
        (Kind(int, "Pod"), {}, {}, "not a pydantic model"),
        ("Pod", {"namespaces": "a"}, {}, "unknown filter 'namespaces'"),
        ("Pod", {"events": "created"}, {}, "unknown event"),
        ("Pod", {"events": []}, {}, "can never match"),
        ("Pod", {"name": []}, {}, "`name` is empty"),
        ("Pod", {"subresource": "exec"}, {}, "only on connect"),
        ("Pod", {"labels": {"a": 1}}, {}, "`labels` takes a dict of strings"),
        ("Pod", {}, {"mode": "loud"}, "unknown mode"),
        ("Pod", {}, {"queue": "kind"}, "unknown option"),
    ],
)
def test_a_bad_binding_is_refused(kind, terms, options, fault):
    capability = Capability("c", namespaces=["shop", "kube-system"])
    capability.when(kind, **terms).validate(fine, **options)
    with pytest.raises(InvalidBackend, match="^binding 'c/") as raised:
        described(capability)
    assert fault in str(raised.value)


def test_every_fault_has_a_line():
    capability = Capability("c")
    capability.when("Pod").finalize(fine, name="a", finalizer="")
    capability.schedule(every=0.5, name="b")(fine)
    capability.schedule(name="d")(fine)
    with pytest.raises(InvalidBackend) as raised:
        Compiled(Backend("test", capability, timeout=0))
    faults = ["its timeout is 0", "`finalizer` is empty", "whole seconds", "either"]
    for line, fault in zip(str(raised.value).splitlines(), faults, strict=True):
        assert fault in line
