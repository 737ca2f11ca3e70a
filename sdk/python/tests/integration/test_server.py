"""The process: its protocol, its health, its configuration and its end."""

import signal
import socket

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from support.clients import Caller, get, pod
from support.processes import PATIENCE, eventually

from postern.testing import Review

SERVING = health_pb2.HealthCheckResponse.SERVING


@pytest.fixture(scope="module")
def backend(shared_stage):
    return shared_stage.backend(POSTERN_ADMIN_LISTEN=0, POSTERN_MAX_CONCURRENCY=1)


def health(caller):
    request = health_pb2.HealthCheckRequest(service="postern.v1.Evaluator")
    return health_pb2_grpc.HealthStub(caller.channel).Check(request, timeout=PATIENCE).status


def test_it_offers_health_reflection_and_probes(backend):
    caller = Caller(backend.address())
    assert health(caller) == SERVING
    reflection = ProtoReflectionDescriptorDatabase(caller.channel)
    assert "postern.v1.Evaluator" in reflection.get_services()
    assert reflection.FindFileContainingSymbol("postern.v1.Evaluator").name.endswith(
        "evaluator.proto"
    )
    admin = backend.address("admin")
    assert [get(admin, it)[0] for it in ("/healthz", "/readyz", "/other")] == [200, 200, 404]
    assert "python_info" in get(admin, "/metrics")[1]


def test_bad_calls_get_the_protocols_codes(backend):
    caller = Caller(backend.address())
    revision = caller.call("Evaluator/Describe").revision
    assert not caller.call("Evaluator/Describe", known_revision=revision).capabilities
    for method in ("Mutate", "Validate", "Handle", "Finalize", "Run"):
        stale = caller.begin(f"Evaluator/{method}", revision="other")
        assert stale.code() == grpc.StatusCode.FAILED_PRECONDITION
    for review in (b"", b"[]", b"\xff", b'{"request": 1}', b"[" * 100_000):
        garbage = caller.begin("Evaluator/Validate", revision=revision, review=review)
        assert garbage.code() == grpc.StatusCode.INVALID_ARGUMENT
    [outcome] = caller.admit("Validate", ["sample/absent"]).result().outcomes
    assert outcome.failure.cause == "there is no such binding"


def test_what_is_not_the_protocol_harms_no_other_call(backend):
    caller = Caller(backend.address())

    def code(path, message=b"", **options):
        return (
            caller.channel.unary_unary(path)
            .future(message, timeout=PATIENCE, **options)
            .code()
            .name
        )

    assert code("/other/Method") == "UNIMPLEMENTED"
    validate = "/postern.v1.Evaluator/Validate"
    assert code(validate, b"\xff") == "INVALID_ARGUMENT"
    assert code(validate, bytes(1000), compression=grpc.Compression.Gzip) == "UNIMPLEMENTED"
    assert code(validate, bytes(66 << 20)) == "RESOURCE_EXHAUSTED"
    assert code("/grpc.health.v1.Health/Check", b"\n\x01a") == "NOT_FOUND"
    host, port = backend.address().split(":")
    with socket.create_connection((host, int(port)), PATIENCE) as plain:
        plain.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        while plain.recv(1024):
            pass
    assert health(caller) == SERVING and "Traceback" not in backend.output()


def test_an_answer_larger_than_the_callers_window_arrives_whole(backend):
    trouble = pod("trouble")
    trouble["metadata"]["annotations"] = {"secret": "x" * (3 << 20)}
    options = [
        ("grpc.http2.bdp_probe", 0),
        ("grpc.http2.lookahead_bytes", 1024),
        ("grpc.enable_http_proxy", 0),
    ]
    caller = Caller(backend.address())
    caller.channel = grpc.insecure_channel(backend.address(), options)
    [outcome] = caller.admit("Validate", ["sample/leak"], trouble).result().outcomes
    assert outcome.failure.cause == "ValueError: " + "x" * (3 << 20)


def test_an_old_violator_may_be_labelled_unless_the_rule_reads_the_user(shared_stage, backend):
    gateway = shared_stage.gateway("--evaluator", f"http://{backend.address()}").ready()
    eventually(lambda: gateway.send("validate", pod())["allowed"], gateway.process.output)
    others = [f"object+{it}" for it in ("user", "raw", "old_object", "strict")]
    for name in ("object", "nothing", *others):
        review = Review.update(pod(name, "old"), pod(name, "old", {"a": "b"})).user("tenant")
        assert gateway.send("validate", review)["allowed"] == (name == "object"), name


def test_large_and_deep_objects_are_served(backend):
    deep = {}
    for _ in range(240):
        deep = {"a": deep}
    large = pod(padding="x" * (20 << 20), deep=deep)
    [outcome] = (
        Caller(backend.address()).admit("Mutate", ["sample/prepend"], large).result().outcomes
    )
    assert (
        outcome.patch.json_patch
        == b'[{"op":"add","path":"/spec/containers/0","value":{"name":"first"}}]'
    )


def test_callbacks_that_spin_or_block_fail_alone(backend):
    caller, trouble = Caller(backend.address()), pod("trouble")
    trouble["metadata"]["annotations"] = {"secret": "hunter2"}
    ids = [f"sample/{it}" for it in ("spin", "spin-async", "block", "block-async", "leak", "trace")]
    call = caller.admit("Validate", ids, trouble, timeout=5)
    backend.logged(message="a callback raised", error="ValueError")
    assert health(caller) == SERVING and get(backend.address("admin"), "/healthz")[0] == 200
    assert caller.admit("Mutate", ["sample/prepend"]).result().outcomes[0].HasField("patch")
    assert not call.done()

    *stuck, raised, allowed = call.result().outcomes
    assert all(it.failure.cause.startswith("timed out: it did not finish") for it in stuck)
    assert raised.failure.cause == "ValueError: hunter2" and allowed.HasField("allow")
    assert "hunter2" not in backend.output()
    # What spun has been stopped and given up its place. What blocks still holds its own.
    again = caller.admit("Validate", ids[:3], trouble, timeout=3).result().outcomes
    assert ["POSTERN_MAX_CONCURRENCY" in it.failure.cause for it in again] == [False, False, True]


def test_only_sigterm_gives_0_where_that_is_asked_for(stage):
    for number, status in ((signal.SIGTERM, 0), (signal.SIGINT, 130)):
        backend = stage.backend(POSTERN_EXIT_ZERO_ON_SIGTERM="true")
        backend.address()
        backend.child.send_signal(number)
        assert backend.status() == status


def test_sigterm_lets_calls_under_way_finish(stage):
    backend = stage.backend(POSTERN_ADMIN_LISTEN=0, POSTERN_SHUTDOWN_TIMEOUT="10m")
    caller = Caller(backend.address())
    watch = health_pb2_grpc.HealthStub(caller.channel).Watch(health_pb2.HealthCheckRequest())
    assert next(watch).status == SERVING
    call = caller.admit("Validate", ["sample/slow"], pod("slow"))
    eventually((stage.folder / "begun").exists)
    backend.child.send_signal(signal.SIGTERM)
    assert next(watch).status == health_pb2.HealthCheckResponse.NOT_SERVING
    assert get(backend.address("admin"), "/readyz") == (503, "stopping\n")
    eventually(lambda: not Caller(backend.address()).is_served())
    (stage.folder / "released").touch()
    assert call.result().outcomes[0].deny.messages == ["finished"]
    assert backend.status() == 143
    assert len(backend.lines()) == len(backend.output().splitlines()), backend.output()


def test_it_ends_with_its_standard_input_whatever_is_stuck(stage):
    backend = stage.backend(POSTERN_SHUTDOWN_TIMEOUT="200ms")
    call = Caller(backend.address()).admit("Validate", ["sample/block", "sample/slow"])
    eventually((stage.folder / "begun").exists)
    backend.child.stdin.close()
    backend.status()
    assert backend.lines(message="standard input has closed")
    assert call.code() != grpc.StatusCode.OK


def test_bad_configuration_is_named_with_status_2(stage, backend):
    files = stage.authority.write(stage.folder, "a")
    other_key = stage.authority.write(stage.folder, "b")["POSTERN_GRPC_KEY"]
    cases = {
        "POSTERN_SHUTDOWN_DELAY is '5': write a duration": {"POSTERN_SHUTDOWN_DELAY": 5},
        "it is in use": {"POSTERN_LISTEN": backend.address()},
        "needs mutual TLS: set": {"POSTERN_WATCHER": f"https://{backend.address()}"},
        "its unencrypted key": {**files, "POSTERN_GRPC_KEY": other_key},
    }
    started = {text: stage.backend(**variables) for text, variables in cases.items()}
    for text, process in started.items():
        assert process.status() == 2 and text in process.output(), process.output()
        assert "Traceback" not in process.output()
