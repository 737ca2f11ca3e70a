"""The README's operator, behind a real watcher, on etcd and kube-apiserver."""

import json

import pytest
from api_server import api_server, free_ports
from support.clients import Caller
from support.models import GADGET
from support.processes import eventually
from support.readme import write_examples

from postern import custom_resource_definition

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
SITES = "/apis/example.com/v1/namespaces/shop/websites"
MAPS = "/api/v1/namespaces/shop/configmaps"
# The README's program, and one more capability for what it does not show.
PROGRAM = """
from kubernetes.client import CoreV1Api, V1ConfigMap
from websites import websites
from postern import Backend, Capability

extra = Capability("extra", store=True, reads=[V1ConfigMap])

@extra.schedule(every=1)
async def pages(run):
    found = await run.aio.read_all(V1ConfigMap, "shop")
    await run.aio.store.set("pages", ",".join(it.metadata.name for it in found))

@extra.when("ConfigMap", namespace="shop").watch
def seen(event):
    event.store.set(event.object["metadata"]["name"], event.operation)

@extra.when("Namespace", name="shop").watch
def through_the_client(event):
    CoreV1Api(event.client()).patch_namespace("shop", {"metadata": {"labels": {"a": "b"}}})

Backend("websites", websites, extra).run()
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("cluster"), []) as server:
        yield server


def write_kubeconfig(path, cluster):
    reach = {"server": cluster.url, "certificate-authority": str(cluster.certificate)}
    config = {
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": reach}],
        "users": [{"name": "test", "user": {"token": cluster.token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **config}))
    return path


def test_an_operator_reconciles_reads_runs_and_finalizes(stage, cluster):
    kubeconfig = write_kubeconfig(stage.folder / "kubeconfig", cluster)
    write_examples(stage.folder)
    (stage.folder / "program.py").write_text(PROGRAM)
    address = f"127.0.0.1:{free_ports(1)[0]}"
    backend = stage.backend(
        "program.py", POSTERN_WATCHER=f"http://{address}", KUBECONFIG=kubeconfig
    )
    crds = stage.postern("crds")
    assert crds.status() == 0
    apply = stage.start(
        "kubectl",
        "--kubeconfig",
        kubeconfig,
        "--cache-dir=cache",
        "create",
        "--validate=false",
        "-f",
        crds.log,
    )
    assert apply.status() == 0, apply.output()
    for definition in Caller(backend.address()).call("Evaluator/Describe").definitions:
        cluster.send("POST", DEFINITIONS, json.loads(definition)).ok()
    cluster.send("POST", "/api/v1/namespaces", {"metadata": {"name": "shop"}}).ok()
    url = f"--evaluator=http://{backend.address()}"
    watcher = stage.postern(
        "watcher", url, "--listen", address, "--namespace=default", KUBECONFIG=kubeconfig
    )
    watcher.address()

    def wait(condition):
        return eventually(condition, lambda: backend.output() + watcher.output())

    def stored(capability, key):
        call = Caller(address).begin("Store/Get", capability=capability, key=key)
        return None if call.exception() else call.result().entry.value

    site = {"apiVersion": "example.com/v1", "kind": "Website", "metadata": {"name": "home"}}
    wait(lambda: cluster.send("POST", SITES, site | {"spec": {"host": "shop.example"}}).is_ok)
    page = wait(lambda: cluster.send("GET", f"{MAPS}/home").body.get("data"))
    assert page == {"index.html": "Hello"}
    metadata = cluster.get(f"{SITES}/home")["metadata"]
    assert stored("websites", "shop.example") == metadata["uid"]
    wait(lambda: cluster.get(f"{SITES}/home")["metadata"].get("finalizers") == ["example.com/host"])
    wait(lambda: stored("extra", "pages") == "home" and stored("extra", "home") == "CREATE")

    def status():
        return cluster.get(f"{SITES}/home").get("status", {})

    def published():
        found = cluster.get("/api/v1/namespaces/shop/events")["items"]
        return any(it["reason"] == "Published" for it in found)

    assert wait(lambda: status().get("conditions"))[0]["reason"] == "Published"
    assert status()["url"] == "https://shop.example" and wait(published)
    wait(lambda: '"manager": "websites"' in json.dumps(cluster.get("/api/v1/namespaces/shop")))

    deleted = cluster.send("DELETE", f"{MAPS}/home").body["details"]["uid"]
    wait(
        lambda: cluster.send("GET", f"{MAPS}/home").body["metadata"].get("uid", deleted) != deleted
    )

    # A reconciler that is woken claims its host again.
    Caller(address).call("Store/Remove", capability="websites", key="shop.example")
    labelled = {"name": "key", "labels": {"example.com/site": "home"}}
    cluster.send("POST", "/api/v1/namespaces/shop/secrets", {"metadata": labelled}).ok()
    wait(lambda: stored("websites", "shop.example"))
    cluster.send("DELETE", f"{SITES}/home").ok()
    wait(lambda: cluster.send("GET", f"{SITES}/home").status == 404)
    assert stored("websites", "shop.example") == ""
    cluster.send("DELETE", f"{MAPS}/home").ok()
    wait(lambda: stored("extra", "pages") == "" and stored("extra", "home") == "DELETE")


def test_the_api_server_takes_a_generated_definition_and_keeps_what_fits_it(cluster):
    column = {"name": "Size", "type": "integer", "jsonPath": ".spec.maxSize"}
    options = {"namespaced": False, "short_names": "gg", "printer_columns": [column]}
    cluster.send("POST", DEFINITIONS, custom_resource_definition(GADGET, **options)).ok()
    gadgets = "/apis/example.com/v1/gadgets"
    eventually(lambda: cluster.send("GET", gadgets).is_ok)

    def create(**spec):
        head = {"apiVersion": "example.com/v1", "kind": "Gadget", "metadata": {"generateName": "g"}}
        return cluster.send("POST", gadgets, head | {"spec": spec})

    spec = {
        "port": "http",
        "anything": [{"a": 1}],
        "labels": {"a": "b"},
        "tree": {"more": 1, "children": [{"children": [{"type": "leaf"}]}]},
        "medium": {"sort": "tape", "length": 2},
        "template": {
            "spec": {"containers": [{"name": "a", "livenessProbe": {"httpGet": {"port": 1}}}]}
        },
    }
    defaults = {"maxSize": 3, "colour": "red", "zones": [], "tape": {"sort": "tape"}}
    assert create(**spec).body["spec"] == spec | defaults
    for wrong in ({"maxSize": 0}, {"colour": "green"}, {"zones": ["a", "a"]}, {"port": True}):
        assert create(**wrong).status == 422, wrong
