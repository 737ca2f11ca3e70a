"""What one callback does to its object never reaches another, and the objects behave as real ones."""

import copy
import json
import pickle
import re

import pytest
import yaml
from kubernetes import client as k8s
from support.clients import pod
from support.readme import SDK

from postern import Capability, approve, deny
from postern.objects.decoding import decode
from postern.objects.document import Document
from postern.objects.encoding import encode
from postern.testing import Harness, Review

REAL = json.loads((SDK.parents[1] / "benches/workload/pod-allowed.json").read_text())["request"][
    "object"
]


def first(it):
    return it["spec"]["containers"][0]


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("Pod", lambda it: it.clear()),
        ("Pod", lambda it: first(it)["args"].reverse()),
        ("Pod", lambda it: first(it)["securityContext"].update(readOnlyRootFilesystem=1)),
        ("Pod", lambda it: first(it).update(args=tuple(first(it)["args"]))),
        ("Pod", lambda it: first(it).update(name=first(it).pop("name"))),
        ("Pod", lambda it: first(it).update(other=object())),
        ("Pod", lambda it: it["metadata"]["managedFields"][0]["fieldsV1"].clear()),
        (k8s.V1Pod, lambda it: it.spec.containers.pop()),
        (k8s.V1Pod, lambda it: it.spec.containers[0].args.clear()),
        (k8s.V1Pod, lambda it: setattr(it.spec.containers[0].security_context, "privileged", True)),
        (k8s.V1Pod, lambda it: it.metadata.managed_fields[0].fields_v1["f:spec"].clear()),
    ],
)
def test_a_validators_change_reaches_no_other(kind, spoil):
    capability = Capability("c")

    def look(request):
        seen = [request.object, request.old_object]
        shown = repr(seen) if kind == "Pod" else repr(encode(seen))
        spoil(request.object)
        spoil(request.old_object)
        return approve() if shown == repr([REAL, REAL]) else deny("it has changed")

    for name in "abc":
        capability.when(kind).validate(look, name=name)
    assert Harness(capability).admit(Review.update(REAL, REAL)).message == ""


@pytest.mark.parametrize(
    "part", [lambda it: it, lambda it: it.object, lambda it: first(it.object)["args"]]
)
def test_a_part_that_a_validator_keeps_is_not_given_to_another(part):
    capability, kept = Capability("c"), []

    @capability.when("Pod").validate
    def keep(request):
        kept.append(part(request))
        return approve() if request.object else deny("empty")

    @capability.when("Pod").validate
    def look(request):
        seen = request.object
        getattr(kept[0], "object", kept[0]).clear()
        return approve() if seen == REAL else deny("it has changed")

    assert Harness(capability).create(REAL).message == ""


def test_a_copy_that_was_only_read_is_lent_again():
    document = Document(json.dumps(REAL).encode())
    loan = document.lend(True)
    assert first(loan[0][0])["name"] == "orders"
    document.take_back(loan)
    assert document.lend(True) is loan and document.lend(True) is not loan


def test_what_a_mutation_keeps_cannot_change_the_next_ones_object():
    capability, kept = Capability("c"), {"a": "1"}
    pods = capability.when("Pod")
    pods.mutate(lambda it: it.object["metadata"].update(labels=kept))
    pods.mutate(lambda it: kept.update(a="2"))
    pods.mutate(lambda it: it.set_annotation("seen", it.label("a")))
    assert Harness(capability).create(pod()).object["metadata"]["annotations"] == {"seen": "1"}


def test_dicts_are_plain_and_exact():
    capability, sent = Capability("c"), pod(big=2**64 + 1, half="\ud800")
    capability.when("Pod").validate(lambda it: deny(yaml.safe_dump(it.object)))
    assert yaml.safe_load(Harness(capability).create(sent).message) == pod(
        big=2**64 + 1, half="\ufffd"
    )


@pytest.mark.parametrize(
    "use",
    [
        lambda it: it.to_dict(),
        lambda it: it.to_json(),
        lambda it: it.model_dump(by_alias=True, exclude_none=True),
        lambda it: it.model_dump_json(),
        lambda it: repr(it.spec),
        lambda it: dict(it.spec.containers[0]).keys(),
        lambda it: k8s.ApiClient().sanitize_for_serialization(it),
        lambda it: copy.deepcopy(it),
        lambda it: copy.copy(it.spec),
        lambda it: pickle.loads(pickle.dumps(it.spec)),
        lambda it: it.spec.model_copy(update={"hostname": "a"}),
        lambda it: k8s.V1PodSpec(containers=it.spec.containers).to_json(),
        lambda it: type(it.spec.containers[0])(name="a"),
        lambda it: [isinstance(it.spec, k8s.V1PodSpec), it.metadata.__class__, type(it)],
    ],
)
def test_a_model_behaves_as_one_that_pydantic_has_built(use):
    assert use(decode(k8s.V1Pod, REAL)) == use(k8s.V1Pod.model_validate(REAL))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda it: it.model_copy()])
def test_a_copy_of_a_part_that_was_never_read_is_written_whole(duplicate):
    capability = Capability("c")

    @capability.when(k8s.V1Pod).mutate
    def again(request):
        spec = request.object.spec
        spec.containers.append(duplicate(spec.containers[0]))
        spec.security_context = duplicate(spec.security_context)

    containers = [*REAL["spec"]["containers"], first(REAL)]
    spec = Harness(capability).create(REAL).object["spec"]
    assert spec == REAL["spec"] | {"containers": containers}


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"hostNetwork": "hunter2"}, ".spec.hostNetwork"),
        ({"priority": "hunter2"}, ".spec.priority"),
        ({"containers": [{"image": ["hunter2"]}]}, ".spec.containers[0].image"),
        ({"volumes": ["hunter2"]}, ".spec.volumes[0]"),
    ],
)
def test_a_misfit_fails_only_the_bindings_of_that_type(spec, field):
    capability = Capability("c")
    capability.when(k8s.V1Pod).validate(lambda _: approve(), name="typed")
    capability.when("Pod").validate(lambda it: deny(it.object["kind"]))
    message = Harness(capability).create(pod(**spec)).message
    assert re.fullmatch(f"c/typed failed: .* at {re.escape(field)}: .*; Pod", message)
    assert "hunter2" not in message


def test_every_model_takes_what_the_api_server_sends_for_odd_types():
    for model, real in [
        (k8s.V1Service, {"spec": {"ports": [{"targetPort": 1}, {"targetPort": "http"}]}}),
        (k8s.V1Deployment, {"spec": {"strategy": {"rollingUpdate": {"maxSurge": "25%"}}}}),
        (k8s.V1Secret, {"data": {"a": "YQ==", "b": None}}),
        (k8s.V1Pod, pod(overhead={"cpu": 1}, volumes=[{"emptyDir": {"sizeLimit": 5}}])),
        (k8s.V1ControllerRevision, {"data": {"a": [1]}, "revision": 2**63 - 1}),
    ]:
        typed = decode(model, real)
        typed.to_dict()
        assert encode(typed) == real
    for model in (k8s.V1CronJobList, k8s.V1CustomResourceDefinitionList, k8s.V1NodeList):
        assert decode(model, {"items": [{}]}).items[0].metadata is None
