"""What proto/cases leaves to each language: models, mappers and generated definitions."""

import json

import pytest
from kubernetes import client as k8s
from pydantic import BaseModel
from support.models import GADGET

from postern import Backend, Capability, Kind, custom_resource_definition
from postern.authoring.compile import Compiled
from postern.testing import Harness
from postern.v1 import description_pb2 as pb


class Status(BaseModel):
    url: str | None = None
    phase: str = "New"
    hosts: dict[str, int] | None = None
    conditions: list[k8s.V1Condition] = []


class Site(BaseModel):
    metadata: k8s.V1ObjectMeta
    spec: dict[str, int] = {}
    status: Status | None = None


SITE = Kind(Site, "example.com/v1/Site", plural="sites")
READY = {
    "type": "Ready",
    "status": "True",
    "reason": "A",
    "message": "",
    "lastTransitionTime": "2020-01-01T00:00:00Z",
}


def site(name="web", **fields):
    metadata = {"name": name, "namespace": "shop"}
    return {"apiVersion": "example.com/v1", "kind": "Site", "metadata": metadata, **fields}


def harness_of(code, **options):
    capability = Capability("c", reads=[SITE])
    capability.when(SITE).reconcile(code, name="r", **options)
    return Harness(capability)


def test_declarations_are_described_and_only_defines_installs():
    capability = Capability("c", crds=[custom_resource_definition(GADGET)])
    capability.defines(SITE)
    capability.when("Site").reconcile(
        print,
        owns=[k8s.V1ConfigMap, "Gadget"],
        watches={"Secret": print},
        updates="generation",
        writes_status=True,
    )
    capability.when("Site").validate(print, name="v", severity="high", category="Hosts")
    description = Compiled(Backend("sites", capability)).description
    reconcile, mapper, validate = description.capabilities[0].bindings
    assert [it.resource for it in reconcile.owns] == ["configmaps", "gadgets"]
    assert (reconcile.updates, reconcile.writes_status) == (pb.UPDATES_GENERATION, True)
    assert (mapper.name, mapper.phase) == ("print-watches-secret", pb.PHASE_WATCH)
    assert len(mapper.filter.targets[0].operations) == 3
    assert (validate.severity, validate.category) == (pb.SEVERITY_HIGH, "Hosts")
    [definition] = map(json.loads, description.definitions)
    assert definition["metadata"]["name"] == "sites.example.com"
    assert definition["spec"]["versions"][0]["subresources"] == {"status": {}}
    assert description.field_manager == "sites"


def test_children_come_back_in_their_types_with_their_status():
    def reconcile(event):
        metadata = k8s.V1ObjectMeta(name="a")
        got.extend(
            event.apply_children([k8s.V1Service(metadata=metadata)], Site(metadata=metadata))
        )

    got, harness = [], harness_of(reconcile, owns=[k8s.V1Service, SITE])
    handled = harness.deliver("create", site())["c/r"]
    assert list(handled.applied) == ["Service/shop/a", "Site/shop/a"]
    harness.insert(handled.applied["Site/shop/a"] | {"status": {"url": "u"}})
    harness.deliver("update", site())
    assert [type(it) for it in got[2:]] == [k8s.V1Service, Site] and got[3].status.url == "u"


@pytest.mark.parametrize(
    ("child", "cause"),
    [
        (k8s.V1Secret(), "add V1Secret to its `owns`"),
        (None, "not NoneType"),
        ({}, "needs an apiVersion"),
    ],
)
def test_what_is_no_declared_child_is_refused(child, cause):
    harness = harness_of(lambda it: it.apply_children(child), owns=k8s.V1ConfigMap)
    assert cause in harness.deliver("create", site())["c/r"].failure


def test_a_model_as_status_leaves_the_conditions_and_removes_what_was_removed():
    def edit(event):
        event.set_condition("Ready", False, "B")
        event.object.status.url = None
        del event.object.status.hosts["a"]
        event.update_status(event.object.status)

    before = site(status={"url": "u", "hosts": {"a": 1, "b": 2}, "conditions": [READY]})
    handled = harness_of(edit, writes_status=True).deliver("update", before)["c/r"]
    assert handled.status.pop("conditions")[0]["reason"] == "B"
    assert handled.status == {"phase": "New", "hosts": {"b": 2}}
    fresh = harness_of(lambda it: it.update_status(Status(hosts=None)), writes_status=True)
    assert fresh.deliver("update", before)["c/r"].status == {
        "url": "u",
        "phase": "New",
        "conditions": [READY],
    }


def test_an_update_brings_the_old_object_and_a_misfit_names_its_field():
    seen = []
    harness = harness_of(lambda it: seen.append(it.old_object and it.old_object.spec))
    harness.deliver("update", site(), old=site(spec={"size": 1}))
    harness.deliver("create", site())
    assert seen == [{"size": 1}, None]
    assert ".spec.size" in harness.deliver("create", site(spec={"size": "x"}))["c/r"].failure


def test_a_mapper_runs_on_the_new_object_and_the_old():
    def users(event):
        names = [it.metadata.name for it in event.read_all(SITE, "shop")]
        return [event.object.data["site"], ("bank", "b"), *names]

    def secret(name):
        return k8s.V1Secret(
            metadata=k8s.V1ObjectMeta(name="s", namespace="shop"), data={"site": name}
        )

    harness = harness_of(print, watches={k8s.V1Secret: users, "Node": lambda _: "web"})
    harness.insert(site("read"))
    handled = harness.deliver("update", secret("new"), old=secret("old"))["c/r-watches-v1secret"]
    assert handled.enqueued == [("shop", "new"), ("bank", "b"), ("shop", "read"), ("shop", "old")]
    node = k8s.V1Node(metadata=k8s.V1ObjectMeta(name="n"))
    assert "(namespace, name)" in harness.deliver("create", node)["c/r-watches-node"].failure
