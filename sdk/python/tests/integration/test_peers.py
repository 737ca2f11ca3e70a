"""Callers whose network is slow, or fails, in the middle of a call."""

import socket
import time
from contextlib import closing

import pytest
from h2 import events
from h2.connection import H2Connection
from support.clients import Caller, pod, review_of
from support.processes import PATIENCE

from postern.v1.evaluator_pb2 import ValidateRequest, ValidateResponse


@pytest.fixture(scope="module")
def address(shared_stage):
    return shared_stage.backend().address()


class HalfSent:
    """A call of `Validate`, but for its last byte."""

    def __init__(self, address, timeout):
        revision = Caller(address).call("Evaluator/Describe").revision
        message = ValidateRequest(
            revision=revision, review=review_of(pod()), bindings=[{"id": "sample/time-left"}]
        ).SerializeToString()
        host, port = address.split(":")
        self.socket, self.h2 = socket.create_connection((host, int(port)), PATIENCE), H2Connection()
        self.close, self.last = self.socket.close, message[-1:]
        headers = {":method": "POST", ":scheme": "http", ":authority": address}
        headers |= {":path": "/postern.v1.Evaluator/Validate", "grpc-timeout": timeout}
        self.h2.initiate_connection()
        self.h2.send_headers(1, headers.items())
        self.h2.send_data(1, len(message).to_bytes(5, "big") + message[:-1])
        self.received = self._events()

    def _events(self):
        while True:
            self.socket.sendall(self.h2.data_to_send())
            data = self.socket.recv(1 << 16)
            assert data, "the backend has hung up"
            yield from self.h2.receive_data(data)

    def next(self, sort):
        return next(it for it in self.received if isinstance(it, sort))


def test_a_message_that_never_arrives_ends_its_call_at_the_deadline(address):
    with closing(HalfSent(address, "100m")) as call:
        assert (b"grpc-status", b"4") in call.next(events.TrailersReceived).headers


def test_the_time_that_a_message_takes_counts_toward_its_deadline(address):
    with closing(HalfSent(address, "30S")) as call:
        call.next(events.ResponseReceived)
        # The delay is what is tested.
        time.sleep(0.5)
        call.h2.send_data(1, call.last, end_stream=True)
        [outcome] = ValidateResponse.FromString(call.next(events.DataReceived).data[5:]).outcomes
        assert float(outcome.deny.messages[0]) < 29.5 - 0.4
