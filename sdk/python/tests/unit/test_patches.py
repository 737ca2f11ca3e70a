"""A patch holds what a callback changed, and nothing else."""

import copy
import json
import random
from datetime import datetime, timezone
from decimal import Decimal
from typing import Annotated

import jsonpatch
import pytest
from kubernetes import client as k8s
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    create_model,
    field_serializer,
)
from support.clients import pod

from postern import Capability, Json, Kind, deny
from postern.objects.decoding import decode
from postern.objects.encoding import encode
from postern.objects.json import diff
from postern.testing import Harness

BIG = 2**53 + 1
TIME = "2024-05-01T12:00:00.123456789+02:00"


def admitted(kind, real, change, **capability):
    owner = Capability("test", **capability)

    @owner.when(kind).mutate
    def edit(request):
        change(request)

    return Harness(owner).create(real)


def mutated(kind, real, change, **capability):
    answer = admitted(kind, real, change, **capability)
    assert answer.allowed, answer.message
    return answer.object


def rich_pod():
    containers = [
        {"name": name, "image": "a:1", "future": [BIG, name], "env": [{"name": "A", "x": 1.0}]}
        for name in ("a", "b", "c")
    ]
    real = pod(containers=containers, activeDeadlineSeconds=BIG, future={"x": None}, volumes=[])
    real["metadata"] |= {"creationTimestamp": None, "deletionTimestamp": TIME}
    real["status"] = {"conditions": [{"type": "A", "lastProbeTime": TIME, "x": 1}]}
    return real


@pytest.mark.parametrize("kind", [k8s.V1Pod, "Pod"])
def test_one_change_is_one_operation(kind):
    after = mutated(kind, rich_pod(), lambda request: request.set_label("a/b", "c"))
    assert list(diff(rich_pod(), after)) == [
        {"op": "add", "path": "/metadata/labels", "value": {"a/b": "c"}}
    ]
    del after["metadata"]["labels"]
    assert json.dumps(after) == json.dumps(rich_pod())


def test_items_keep_what_the_model_does_not_know_wherever_they_go():
    def change(request):
        spec = request.object.spec
        a, b, c = spec.containers
        a.name, a.image = "renamed", "other:2"
        rebuilt = k8s.V1Container.from_dict(b.model_dump(by_alias=True))
        spec.containers = [k8s.V1Container(name="new"), copy.deepcopy(c), rebuilt, a]
        request.object.status.conditions.insert(0, k8s.V1PodCondition(type="B", status="True"))

    wanted = rich_pod()
    a, b, c = wanted["spec"]["containers"]
    wanted["spec"]["containers"] = [
        {"name": "new"},
        c,
        b,
        a | {"name": "renamed", "image": "other:2"},
    ]
    wanted["status"]["conditions"].insert(0, {"type": "B", "status": "True"})
    assert mutated(k8s.V1Pod, rich_pod(), change) == wanted


def test_an_item_that_replaces_another_inherits_nothing():
    def change(request):
        request.object.spec.volumes[0] = k8s.V1Volume(
            name="b", empty_dir=k8s.V1EmptyDirVolumeSource()
        )

    after = mutated(k8s.V1Pod, pod(volumes=[{"name": "a", "future": {}}]), change)
    assert after["spec"]["volumes"] == [{"name": "b", "emptyDir": {}}]


def test_none_removes_and_python_values_are_written_as_kubernetes_reads_them():
    noon = datetime(2024, 5, 1, 12, tzinfo=timezone.utc)

    def change(request):
        request.object.spec.holder_identity = None
        request.object.spec.renew_time = request.object.metadata.creation_timestamp = noon

    lease = k8s.V1Lease(metadata=k8s.V1ObjectMeta(), spec=k8s.V1LeaseSpec(holder_identity="a"))
    after = mutated(k8s.V1Lease, lease, change)
    assert after["spec"] == {"renewTime": "2024-05-01T12:00:00.000000Z"}
    assert after["metadata"] == {"creationTimestamp": "2024-05-01T12:00:00Z"}
    secret = k8s.V1Secret(data={"a": "YQ=="})
    after = mutated(k8s.V1Secret, secret, lambda it: it.object.data.update(b=b"\xff"))
    assert after["data"] == {"a": "YQ==", "b": "/w=="}


def test_null_in_a_required_field_and_odd_names_come_back_unchanged():
    for name in ("V1CustomResourceDefinition", "EventsV1Event", "V1EndpointSlice", "V1Node"):
        schema = {"openAPIV3Schema": {"not": {"$ref": "a", "default": False}, "items": {"a": 1}}}
        real = {"eventTime": None, "endpoints": None, "spec": {"versions": [{"schema": schema}]}}
        assert json.dumps(encode(decode(getattr(k8s, name), real))) == json.dumps(real)


class Tls(BaseModel):
    on: bool = False
    port: int = 443


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid")
    size: int = 1
    tier: str = "small"
    tls: Tls = Field(default_factory=Tls)
    peers: list[Tls] = []
    times: list[datetime] = []
    max_cost: Decimal = Field(Decimal(0), alias="maxCost")

    @field_serializer("max_cost")
    def with_cents(self, value):
        return f"{value:.2f}"


class Widget(BaseModel):
    spec: Spec


WIDGET = Kind(Widget, "example.com/v1/Widget", plural="widgets")


def widget(**spec):
    return {
        "apiVersion": "example.com/v1",
        "kind": "Widget",
        "metadata": {"name": "w"},
        "spec": spec,
    }


def test_a_custom_models_defaults_and_coercions_stay_out():
    def change(request):
        spec = request.object.spec
        request.set_label("a", "b")
        spec.tls.on, spec.tier, spec.max_cost = True, "small", Decimal(2)
        spec.peers.insert(0, Tls(on=True))
        spec.times.insert(0, datetime(2020, 1, 1, tzinfo=timezone.utc))
        assert request.label("a") == "b"

    real = widget(size="3", future=BIG, peers=[{"x": 1}], times=[TIME])
    assert mutated(WIDGET, real, lambda _: None) == real
    after = mutated(WIDGET, real, change)
    assert after["metadata"] == {"name": "w", "labels": {"a": "b"}}
    assert after["spec"] == {
        "size": "3",
        "future": BIG,
        "tls": {"on": True},
        "tier": "small",
        "maxCost": "2.00",
        "peers": [{"on": True}, {"x": 1}],
        "times": ["2020-01-01T00:00:00Z", TIME],
    }


def test_what_validators_and_sets_make_of_a_field_stays_out_until_it_changes():
    class Odd(BaseModel):
        zones: set[str]
        hosts: Annotated[list[str], AfterValidator(lambda hosts: sorted({*hosts, "added"}))]
        peers: Annotated[list[Tls], BeforeValidator(lambda peers: peers or [])]
        max_size: int = Field(validation_alias="maxSize")

    kind = Kind(create_model("Whole", spec=Odd), WIDGET.name, WIDGET.plural)
    real = widget(zones=["b", "a", "b"], hosts=["z", "y"], peers=None, maxSize=1)
    assert mutated(kind, real, lambda _: None) == real
    after = mutated(kind, real, lambda it: it.object.spec.zones.remove("b"))
    assert after["spec"] == real["spec"] | {"zones": ["a"]}


def test_a_validator_reads_labels_that_its_model_does_not_know():
    capability = Capability("c")
    capability.when(WIDGET).validate(lambda it: deny(it.label("a")))
    assert (
        Harness(capability).create(widget() | {"metadata": {"labels": {"a": "b"}}}).message == "b"
    )


def test_a_misfit_names_the_field_and_never_the_value():
    for kind, real, field in [
        (WIDGET, widget(size="hunter2"), ".spec.size"),
        (k8s.V1Pod, pod(containers=[{"env": "hunter2"}]), ".spec.containers[0].env"),
    ]:
        message = admitted(kind, real, lambda _: None).message
        assert field in message and "hunter2" not in message


@pytest.mark.parametrize("kind", [k8s.V1Pod, "Pod"])
def test_merge_pairs_items_by_their_keys(kind):
    def change(request):
        item = {"name": "b", "env": [{"name": "B"}], "image": None, "ports": [{"containerPort": 1}]}
        request.merge({"spec": {"containers": [item], "dnsConfig": {"options": None}}})
        request.merge({"metadata": {"finalizers": ["a/b", "a/b"]}, "spec": {"unknown": 1}})

    wanted = rich_pod()
    b = wanted["spec"]["containers"][1]
    b["env"].append({"name": "B"})
    b["ports"], wanted["metadata"]["finalizers"] = [{"containerPort": 1}], ["a/b"]
    wanted["spec"]["unknown"] = 1
    del b["image"]
    assert mutated(kind, rich_pod(), change) == wanted
    keyless = admitted(kind, pod(), lambda it: it.merge({"spec": {"containers": [{"image": "a"}]}}))
    assert ".spec.containers[0] needs its merge key, 'name'" in keyless.message


def test_parts_taken_before_a_merge_stay_in_the_object():
    def change(request):
        first, *_ = containers = request.object.spec.containers
        request.merge({"spec": {"containers": [{"name": "a", "tty": True, "later": 1}]}})
        first.image = f"tty:{first.tty}"
        containers.pop()

    a, b, _ = rich_pod()["spec"]["containers"]
    after = mutated(k8s.V1Pod, rich_pod(), change)["spec"]["containers"]
    assert after == [a | {"tty": True, "later": 1, "image": "tty:True"}, b]


def test_a_definition_gives_a_custom_kind_its_plural_and_merge_keys():
    peers = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["id"]}
    schema = {"openAPIV3Schema": {"properties": {"spec": {"properties": {"peers": peers}}}}}
    names, versions = {"kind": "Widget", "plural": "widgets"}, [{"name": "v1", "schema": schema}]
    crd = {
        "spec": {"group": "example.com", "names": names, "scope": "Cluster", "versions": versions}
    }
    patch = {"spec": {"peers": [{"id": 2, "on": True}]}}
    real = widget(peers=[{"id": 1}, {"id": 2}])
    after = mutated(Kind(Json, "Widget"), real, lambda it: it.merge(patch), crds=[crd])
    assert after["spec"]["peers"] == [{"id": 1}, {"id": 2, "on": True}]


def test_any_difference_applies_exactly():
    chance = random.Random(5)

    def value(depth):
        size = range(chance.randrange(4))
        match chance.randrange(3) if depth else 2:
            case 0:
                return {chance.choice(["a", "b/~", "", "0"]): value(depth - 1) for _ in size}
            case 1:
                return [value(depth - 1) for _ in size]
        return chance.choice([None, True, False, 0, 1, BIG, BIG - 1, "a"])

    for _ in range(2000):
        old, new = {"v": value(3)}, {"v": value(3)}
        patched = jsonpatch.apply_patch(old, list(diff(old, new)))
        assert json.dumps(patched, sort_keys=True) == json.dumps(new, sort_keys=True)


def test_del_removes_a_field_of_any_model():
    class Spec(BaseModel):
        hostname: str

    class Own(BaseModel):
        spec: Spec

    for kind in (k8s.V1Pod, Kind(Own, "v1/Pod")):
        capability = Capability("c")
        capability.when(kind).mutate(lambda it: delattr(it.object.spec, "hostname"))
        assert Harness(capability).create(pod(hostname="a")).object == pod()
