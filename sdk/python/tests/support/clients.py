"""What the API server, the gateway and the watcher would send."""

import base64
import http.client
import json
import ssl

import grpc
import jsonpatch

from postern.server.methods import message_types
from postern.testing import Review

from .processes import PATIENCE, eventually


def pod(name="web", namespace="shop", labels=None, **spec):
    metadata = {"name": name, "namespace": namespace, **({"labels": labels} if labels else {})}
    spec = {"containers": [{"name": "app", "image": "app:1"}], **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def review_of(subject):
    review = subject if isinstance(subject, Review) else Review.create(subject)
    envelope = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
    return json.dumps({**envelope, "request": review.request}).encode()


def get(address, path):
    connection = http.client.HTTPConnection(address, timeout=PATIENCE)
    connection.request("GET", path)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


class Gateway:
    def __init__(self, process, authority):
        self.process = process
        self._trust = ssl.create_default_context(cadata=authority.pem.decode())
        self._trust.verify_flags &= ~ssl.VERIFY_X509_STRICT

    def ready(self):
        admin = self.process.address("admin")
        eventually(lambda: get(admin, "/readyz")[0] == 200, self.process.output)
        return self

    def send(self, phase, subject, headers=None):
        address = self.process.address("admission")
        connection = http.client.HTTPSConnection(address, timeout=PATIENCE, context=self._trust)
        headers = {"Content-Type": "application/json", **(headers or {})}
        connection.request("POST", f"/{phase}/token?timeout=30s", review_of(subject), headers)
        with connection.getresponse() as response:
            return json.load(response)["response"]

    def mutated(self, subject):
        response = self.send("mutate", subject)
        assert response["allowed"], response
        return jsonpatch.apply_patch(subject, json.loads(base64.b64decode(response["patch"])))


class Caller:
    """A gRPC client on a connection of its own."""

    def __init__(self, address, credentials=None):
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        if credentials:
            self.channel = grpc.secure_channel(address, credentials, options)
        else:
            self.channel = grpc.insecure_channel(address, options)

    def begin(self, method, timeout=PATIENCE, metadata=(), **fields):
        request, response = message_types(method)
        path = f"/postern.v1.{method}"
        stub = self.channel.unary_unary(path, request.SerializeToString, response.FromString)
        return stub.future(request(**fields), timeout=timeout, metadata=metadata)

    def call(self, method, **fields):
        return self.begin(method, **fields).result()

    def is_served(self):
        return self.begin("Evaluator/Describe").code() == grpc.StatusCode.OK

    def admit(self, method, ids, subject=None, **options):
        """Gives the call's future."""
        revision = self.call("Evaluator/Describe").revision
        fields = {"review": review_of(subject or pod()), "bindings": [{"id": id} for id in ids]}
        return self.begin(f"Evaluator/{method}", revision=revision, **fields, **options)


def call_store(caller, *call, dry_run=False):
    """Has the sample backend call its store, and gives the result or the error's code."""
    subject = pod("store")
    subject["metadata"]["annotations"] = {"call": json.dumps(call)}
    review = Review.create(subject).with_fields({"dryRun": dry_run})
    [outcome] = caller.admit("Validate", ["sample/store"], review).result().outcomes
    assert outcome.HasField("deny"), outcome
    return json.loads(outcome.deny.messages[0])
