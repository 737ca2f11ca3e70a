"""The kinds that an API server serves, their schemas, and a webhook that records what it is sent."""

import base64
import contextlib
import json
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from api_server import Json, Server

Get = Callable[[str], Json]

# Only the gates without which a kind is not served: others would change defaults.
GATES = (
    "ClusterTrustBundle=true,PodCertificateRequest=true,CoordinatedLeaderElection=true,"
    "StorageVersionAPI=true,APIServerIdentity=true,StorageVersionMigrator=true,DRADeviceTaints=true"
)
EVERY_KIND = ["--runtime-config=api/all=true", f"--feature-gates={GATES}"]
REGISTRATIONS = "admissionregistration.k8s.io"


def kind_name(group: str, version: str, kind: str) -> str:
    return "/".join(part for part in (group, version, kind) if part)


def type_name(key: str, schema: Json) -> str:
    """A kind's type has the kind's name."""
    kinds = schema.get("x-kubernetes-group-version-kind", [])
    return kind_name(**kinds[0]) if len(kinds) == 1 else ".".join(key.split(".")[-3:])


def reference(schema: Json) -> str:
    return str(schema.get("allOf", [schema])[0].get("$ref", "")).rpartition("/")[2]


def api_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def discover(get: Get) -> Iterator[tuple[str, str, list[Json], Json]]:
    """Each group and version, with its resources and its schemas."""
    versions = [("", "v1")] + [
        (group["name"], version["version"])
        for group in sorted(get("/apis")["groups"], key=lambda each: each["name"])
        for version in group["versions"]
    ]
    for group, version in versions:
        path = api_path(kind_name(group, version, ""))
        schemas = get(f"/openapi/v3{path}")["components"]["schemas"]
        yield group, version, get(path)["resources"], schemas


@dataclass(frozen=True)
class Resource:
    api_version: str
    kind: str
    plural: str
    is_namespaced: bool

    @property
    def name(self) -> str:
        return f"{self.api_version}/{self.kind}"

    def path(self, namespace: str) -> str:
        within = f"/namespaces/{namespace}" if self.is_namespaced else ""
        return f"{api_path(self.api_version)}{within}/{self.plural}"


class Catalog:
    """The resources whose creation reaches a webhook, and every schema by its type's name."""

    def __init__(self, server: Server) -> None:
        self.resources: dict[str, Resource] = {}
        self.by_key: Json = {}
        self.read: dict[str, dict[str, list[str]]] = {}
        for group, version, resources, schemas in discover(server.get):
            self.by_key |= schemas
            for each in resources:
                if "create" in each["verbs"] and "/" not in each["name"] and group != REGISTRATIONS:
                    api_version = kind_name(group, version, "")
                    resource = Resource(api_version, each["kind"], each["name"], each["namespaced"])
                    self.resources[resource.name] = resource
        self.types = {type_name(key, schema): schema for key, schema in self.by_key.items()}

    def fields(self, name: str) -> dict[str, list[str]]:
        """The type of each field of a struct, as words such as `list ref core.v1.Container`."""
        if name not in self.read:
            properties = sorted(self.types[name]["properties"].items())
            self.read[name] = {key: self.words(schema) for key, schema in properties}
        return self.read[name]

    def words(self, schema: Json) -> list[str]:
        if key := reference(schema):
            target, name = self.by_key[key], key.rpartition(".")[2]
            if name.startswith("JSONSchemaPropsOr"):
                return ["ref", "apiextensions.v1.JSONSchemaProps"]
            if "properties" in target:
                return ["ref", type_name(key, target)]
            known = {
                "Quantity": "quantity",
                "Time": "time",
                "MicroTime": "micro-time",
                "IntOrString": "int-or-string",
            }
            return [known.get(name, "any")]
        if schema.get("type") == "array":
            return ["list", *self.words(schema["items"])]
        if schema.get("type") == "object":
            return ["map", *self.words(schema.get("additionalProperties", {}))]
        return ["bytes" if schema.get("format") == "byte" else schema.get("type", "any")]


@dataclass
class Recorder:
    """The latest request to each path of the webhook, of those that `admin` sent."""

    url: str = ""
    seen: dict[str, Json] = field(default_factory=dict)
    answer: Callable[[str, Json], Json] = lambda _path, _request: {"allowed": True}


@contextlib.contextmanager
def recorder(server: Server) -> Iterator[Recorder]:
    record = Recorder()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            path, request = self.path.partition("?")[0].strip("/"), review.pop("request")
            record.seen[path] = request
            review["response"] = {"uid": request["uid"], **record.answer(path, request)}
            body = json.dumps(review).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(server.certificate, server.certificate.with_suffix(".key"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.socket = tls.wrap_socket(listener.socket, server_side=True)
        record.url = f"https://127.0.0.1:{listener.server_port}"
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield record
        finally:
            listener.shutdown()


def webhook(server: Server, name: str, url: str, **rule: list[str]) -> Json:
    """For what `admin` creates and updates. `rule` narrows it."""
    authority = base64.b64encode(server.certificate.read_bytes()).decode()
    everything = {"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*/*"]}
    return {
        "name": f"{name}.postern.dev",
        "clientConfig": {"url": url, "caBundle": authority},
        "rules": [{**everything, "operations": ["CREATE", "UPDATE"], **rule}],
        "matchConditions": [{"name": "own", "expression": "request.userInfo.username == 'admin'"}],
        "sideEffects": "None",
        "timeoutSeconds": 30,
        "admissionReviewVersions": ["v1"],
    }


def register(server: Server, phase: str, webhooks: list[Json]) -> None:
    """`phase` is `Mutating` or `Validating`."""
    path = f"/apis/{REGISTRATIONS}/v1/{phase.lower()}webhookconfigurations"
    server.send("POST", path, {"metadata": {"name": "scripts"}, "webhooks": webhooks}).ok()


def wait_until(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain until {what}")
        time.sleep(0.05)
