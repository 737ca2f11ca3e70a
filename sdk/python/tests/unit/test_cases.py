"""Runs proto/cases through the public API and the harness."""

import copy
from datetime import datetime, timezone

import pytest
from kubernetes import client as k8s
from support.cases import backend_of, bind, cases, fits, snake

from postern import Capability, InvalidBackend, Json, Kind, PermanentError, approve, deny
from postern.authoring.compile import Compiled
from postern.objects.official import parse_time
from postern.testing import Harness, Review
from postern.v1.description_pb2 import Operation


@cases("merge")
@pytest.mark.parametrize("is_typed", [False, True])
def test_merge(case, is_typed):
    head = {"apiVersion": case["apiVersion"], "kind": case["kind"]}
    app = Capability("app", crds=case.get("definition", ()))
    name, is_custom = "{apiVersion}/{kind}".format(**head), "example" in case["apiVersion"]
    model = getattr(k8s, f"V1{case['kind']}", Json) if is_typed and not is_custom else Json
    kind = Kind(model, name, f"{case['kind'].lower()}s" if is_custom else None)
    app.when(kind).mutate(lambda it: it.merge(case["patch"]))
    with Harness(app) as harness:
        if "error" in case:
            assert case["error"] in harness.create(head | case["object"]).message
            return
        for target in case["object"], case["result"]:
            answer = harness.create(head | target)
            assert (answer.message, answer.object) == ("", head | case["result"])


@cases("targets")
def test_targets(case):
    backend, app = backend_of(case)
    bind(app, case, lambda _: None)
    if case.get("error"):
        with pytest.raises(InvalidBackend):
            Compiled(backend)
        return
    description = Compiled(backend).description
    found = [
        {
            field: getattr(it, field)
            for field in ("group", "version", "kind", "resource", "subresource")
        }
        | {"events": [Operation.Name(each).split("_")[1].lower() for each in it.operations]}
        for it in description.capabilities[0].bindings[0].filter.targets
    ]
    assert description.strict
    assert len(found) == len(case["targets"]) and all(it in found for it in case["targets"])


@cases("matching")
def test_matching(case):
    (backend, app), ran = backend_of(case), []
    result = approve() if case["action"] == "validate" else None
    bind(app, case, lambda _: ran.append(True) or result)
    with Harness(backend) as harness:
        for request in case["requests"]:
            ran.clear()
            event, new = request["event"], request["object"]
            if case["action"] == "finalize":
                harness.finalize(new)
            elif case["action"] in ("watch", "reconcile"):
                harness.deliver(event, new)
            else:
                objects = [request["oldObject"], new] if event == "update" else [new]
                sent = getattr(Review, event)(*objects).request | request.get("fields", {})
                harness.admit(Review(sent))
            assert bool(ran) == request["matches"], request


def doing(action, does):
    def callback(request):
        data = request.object["data"]
        data["log"] += does.get("append", "")
        warnings = [does["warn"]] if "warn" in does else []
        warnings += [data["log"]] if does.get("warnLog") else []
        if action == "mutate":
            request.warnings += warnings
        if "fail" in does:
            raise RuntimeError(does["fail"])
        verdict = deny(does["deny"], does.get("code", 422)) if "deny" in does else approve()
        for warning in warnings:
            verdict = verdict.warn(warning)
        return None if action == "mutate" else verdict

    return callback


@cases("admission")
def test_admission(case):
    backend, app = backend_of(case)
    for options in map(snake, case["bindings"]):
        action = options.pop("action")
        getattr(app.when("v1/ConfigMap"), action)(doing(action, options.pop("does")), **options)
    with Harness(backend) as harness:
        answer, expect = harness.create(case["object"]), case["expect"]
    assert (answer.allowed, answer.code) == (expect["allowed"], expect["code"])
    texts = zip(
        [answer.message, *answer.warnings], [expect["message"], *expect["warnings"]], strict=True
    )
    assert all(fits(*it) for it in texts), answer
    assert answer.object["data"] == expect.get("data", answer.object["data"])


@cases("cron")
def test_cron(case):
    backend, app = backend_of(case)
    app.schedule(cron=case["cron"])(lambda _: None)
    assert Compiled(backend).description.capabilities[0].schedules[0].cron == case["cron"]


def take(event, step):
    [(name, given)] = snake(step).items()
    if name.startswith("fail"):
        raise (RuntimeError if name == "fail" else PermanentError)(given)
    if name in ("set_condition", "record_event"):
        return getattr(event, name)(**given)
    return getattr(event, name)(given)


@cases("operators")
@pytest.mark.parametrize("is_async", [False, True])
def test_operators(case, is_async):
    backend, app = backend_of(case)

    def reconcile(event):
        for step in delivery["steps"]:
            take(event, step)

    async def reconcile_async(event):
        for step in delivery["steps"]:
            await take(event.aio, step)

    app.when(Kind(Json, "example.com/v1/Website", "websites")).reconcile(
        reconcile_async if is_async else reconcile,
        name="it",
        owns=case["owns"],
        writes_status=case["writesStatus"],
    )
    with Harness(backend) as harness:
        harness.insert(*case.get("objects", []))
        for delivery in case["deliveries"]:
            expect_of(harness.deliver("create", delivery["object"])["app/it"], delivery)


def expect_of(handled, delivery):
    expect = delivery["expect"]
    assert (handled.failure is None) == (expect["result"] == "done"), handled
    assert fits(handled.failure or "", expect.get("cause", "*")), handled
    assert handled.permanent == expect.get("permanent", False)
    for field in ("applied", "deleted", "conflicts"):
        assert sorted(getattr(handled, field)) == sorted(expect.get(field, []))
    for child in handled.applied.values():
        [owner] = child["metadata"]["ownerReferences"]
        assert (owner["uid"], owner["controller"]) == (delivery["object"]["metadata"]["uid"], True)
    status = copy.deepcopy(handled.status)
    for it in (status or {}).get("conditions", []):
        if (datetime.now(timezone.utc) - parse_time(it["lastTransitionTime"])).days == 0:
            it["lastTransitionTime"] = "now"
    assert status == expect.get("status")
    assert [it._asdict() for it in handled.events] == expect.get("events", [])
