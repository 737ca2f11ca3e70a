"""The `Admit` stream: concurrency, refusals, cancellation and shutdown."""

import queue
import signal

import grpc
from support.clients import Caller, pod, review_of
from support.processes import PATIENCE, eventually

from postern.v1.evaluator_pb2 import AdmitRequest, AdmitResponse


class Stream:
    def __init__(self, backend):
        self.caller, self.outbox = Caller(backend.address()), queue.Queue()
        self.revision = self.caller.call("Evaluator/Describe").revision
        stub = self.caller.channel.stream_stream(
            "/postern.v1.Evaluator/Admit", AdmitRequest.SerializeToString, AdmitResponse.FromString
        )
        self.answers = stub(iter(self.outbox.get, None), timeout=PATIENCE)
        self.answers.initial_metadata()

    def send(self, id, *names, phase="validate", **fields):
        bindings = [{"id": f"sample/{it}"} for it in names]
        call = {"revision": self.revision, "review": review_of(pod()), "bindings": bindings}
        self.outbox.put(AdmitRequest(id=id, **{phase: call | fields}))


def test_calls_overtake_each_other_and_are_answered_through_a_shutdown(stage):
    backend = stage.backend()
    stream = Stream(backend)
    known = stream.caller.call("Evaluator/Describe", known_revision=stream.revision)
    assert known.admits_on_stream and known.cancels_on_stream
    stream.send(1, "slow")
    stream.send(2, "trace", revision="other")
    stream.send(3, "trace", review=b"{")
    stream.outbox.put(AdmitRequest(id=4))
    stream.send(5, "prepend", phase="mutate")
    codes = {it.id: it.code for it in (next(stream.answers) for _ in range(4))}
    stale, invalid = grpc.StatusCode.FAILED_PRECONDITION, grpc.StatusCode.INVALID_ARGUMENT
    assert codes == {2: stale.value[0], 3: invalid.value[0], 4: invalid.value[0], 5: 0}

    backend.child.send_signal(signal.SIGTERM)
    assert next(stream.answers).id == 0
    stream.send(6, "trace")
    assert next(stream.answers).id == 6
    stream.outbox.put(None)
    (stage.folder / "released").touch()
    assert [it.outcomes[0].deny.messages for it in stream.answers] == [["finished"]]
    assert backend.status() == 143


def test_a_cancelled_call_stops_what_runs_and_starts_nothing_more(stage):
    stream = Stream(stage.backend(POSTERN_MAX_CONCURRENCY=1))
    for id, name in enumerate(["heed", "heed-async"], 1):
        stream.send(id, name, "later", phase="mutate")
        eventually((stage.folder / f"{name}.begun").exists)
        stream.outbox.put(AdmitRequest(id=id, cancel=True))
        eventually((stage.folder / f"{name}.stopped").exists)
    stream.outbox.put(AdmitRequest(id=99, cancel=True))
    (stage.folder / "released").touch()
    # Their places are free again.
    stream.send(3, "heed", "heed-async", phase="mutate")
    stream.outbox.put(None)
    [answer] = stream.answers
    assert (answer.id, [it.HasField("allow") for it in answer.outcomes]) == (3, [True, True])
    assert not (stage.folder / "later").exists()
