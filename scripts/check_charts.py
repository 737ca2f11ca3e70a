#!/usr/bin/env python3
"""Compares `postern eval` with a real API server that calls `postern serve`, on rendered charts.

Each file in the folder is the output of one `helm template`. Every object is judged both ways, and
so is a Pod from each workload's template. Needs etcd and kube-apiserver on PATH.
"""

import argparse
import collections
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from api_server import Json, Reply, Server, api_server, free_ports, running
from parity.placeholders import ALLOCATED, differences
from served import REGISTRATIONS, Resource, api_path, register, wait_until, webhook

RULES = Path(__file__).resolve().parent / "parity/chart_rules.yaml"
# The webhooks leave out what is sent with this.
UNJUDGED = "fieldManager=unjudged"
READ_BY_SERVER = ("CustomResourceDefinition", "ServiceAccount", "PriorityClass", "LimitRange")


class Cluster:
    def __init__(self, server: Server) -> None:
        self.server = server

    def create(self, manifest: Json, query: str) -> Reply:
        served = self.server.send("GET", api_path(manifest["apiVersion"]))
        for each in served.body.get("resources", []):
            if each["kind"] == manifest["kind"] and "/" not in each["name"]:
                names = (manifest["apiVersion"], each["kind"], each["name"])
                path = Resource(*names, each["namespaced"]).path(namespace_of(manifest))
                return self.server.send("POST", f"{path}?{query}", manifest)
        return Reply(404, {}, [])

    def store(self, manifest: Json) -> None:
        namespace = namespace_of(manifest)
        self.create(bare("Namespace", {"name": namespace}), UNJUDGED)
        self.create(bare("ServiceAccount", {"name": "default", "namespace": namespace}), UNJUDGED)
        self.create(manifest, UNJUDGED)


def namespace_of(manifest: Json) -> str:
    return str(manifest["metadata"].get("namespace") or "default")


def bare(kind: str, metadata: Json) -> Json:
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata}


def evaluate(postern: str, arguments: list[str], objects: list[Json]) -> list[Json]:
    command = [postern, "eval", "-ojson", "-p", str(RULES), *arguments]
    text = "\n".join(map(json.dumps, objects))
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def read(postern: str, chart: Path) -> Iterator[Json]:
    """The chart's objects, which `eval` prints as it has read them when it does not mutate."""
    for line in evaluate(postern, ["--as-written", "--phase=validate", str(chart)], []):
        manifest = line["object"]
        yield manifest
        if manifest["kind"] in ("Deployment", "StatefulSet", "DaemonSet", "Job"):
            spec = manifest["spec"]["template"]["spec"]
            claims = manifest["spec"].get("volumeClaimTemplates") or []
            volumes = [
                *(spec.get("volumes") or []),
                *({"name": it["metadata"]["name"]} for it in claims),
            ]
            metadata = {"name": manifest["metadata"]["name"], "namespace": namespace_of(manifest)}
            yield bare("Pod", metadata) | {"spec": spec | {"volumes": volumes}}


def with_placeholders(created: Json) -> object:
    # The plugin's tolerations come last in an object that has the mutation's already.
    created.get("spec", {}).get("tolerations", []).sort(key=json.dumps)
    text = json.dumps(created)
    for form, placeholder in ALLOCATED:
        text = re.sub(form, placeholder, text)
    return json.loads(text)


def compare(cluster: Cluster, manifest: Json, ours: Json) -> tuple[str, list[str]]:
    """What became of the object, and how `eval` differs."""
    real = cluster.create(manifest, "dryRun=All")
    _, is_denied, message = real.body.get("message", "").partition("denied the request: ")
    if manifest["apiVersion"].startswith(REGISTRATIONS) or not (real.is_ok or is_denied):
        return "not judged by the cluster", []
    texts = [json.loads(it.split(" ", 2)[2]) for it in real.warnings]
    warnings = sorted(it for it in texts if it.startswith("charts/"))
    own = sorted({it for it in ours["warnings"] if it.startswith("charts/")})
    theirs = {"allowed": real.is_ok, "message": message, "warnings": warnings}
    found = [*differences({key: ours[key] for key in theirs} | {"warnings": own}, theirs)]
    if real.is_ok and ours["allowed"]:
        # The printed object, sent past the webhooks, must end up as the mutated one did.
        printed = cluster.create(ours["object"], f"dryRun=All&{UNJUDGED}")
        found += differences(with_placeholders(printed.body), with_placeholders(real.body))
    outcome = "denied" if is_denied else "allowed" if ours["object"] == manifest else "mutated"
    return outcome, [f"{path}: {how}" for path, how in found]


def check(cluster: Cluster, postern: str, charts: list[Path], folder: Path) -> bool:
    objects = [(chart, manifest) for chart in charts for manifest in read(postern, chart)]
    stored = [it for _, it in objects if it["kind"] in READ_BY_SERVER]
    context = {(it["kind"], namespace_of(it), it["metadata"]["name"]): it for it in stored[::-1]}
    for manifest in context.values():
        cluster.store(manifest)
    (folder / "context.json").write_text("\n".join(map(json.dumps, context.values())))
    # A dry run cannot create what is stored, and `eval` would store it for later inputs.
    for _, manifest in objects:
        if manifest["kind"] in READ_BY_SERVER[1:]:
            manifest["metadata"]["name"] += "-again"
    objects = [it for it in objects if it[1]["kind"] != READ_BY_SERVER[0]]
    flags = ["--context", str(folder / "context.json"), "-"]
    lines = evaluate(postern, flags, [manifest for _, manifest in objects])
    counts = collections.Counter({"differing": 0})
    for (chart, manifest), ours in zip(objects, lines, strict=True):
        outcome, found = compare(cluster, manifest, ours)
        counts.update([outcome, *(["differing"] if found else [])])
        for text in found:
            print(f"{chart.name}: {manifest['kind']} {manifest['metadata']['name']}: {text}")
    print(f"{len(charts)} charts, {len(objects)} objects: {dict(counts)}")
    return bool(objects) and not counts["differing"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("postern", help="the binary")
    parser.add_argument("charts", type=Path, help="the folder of rendered charts")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as name,
        api_server(folder := Path(name), ["--allow-privileged"]) as server,
    ):
        address, cluster = f"127.0.0.1:{free_ports(1)[0]}", Cluster(server)
        serve = [options.postern, "serve", "-p", str(RULES), "--listen", address, "--api-path", "a"]
        serve += ["--tls-cert", f"{folder}/apiserver.crt", "--tls-key", f"{folder}/apiserver.key"]
        judged = "request.options.?fieldManager.orValue('') != 'unjudged'"
        for phase, path in [("Mutating", "mutate"), ("Validating", "validate")]:
            hook = webhook(server, path, f"https://{address}/{path}/a")
            hook["matchConditions"].append({"name": "judged", "expression": judged})
            register(server, phase, [hook])
        with running(serve, folder / "serve.log"):
            probe = bare("Secret", {"name": "probe"})
            wait_until(
                "Postern refuses an opaque Secret",
                lambda: "denied the request" in str(cluster.create(probe, "dryRun=All").body),
            )
            charts = sorted(options.charts.glob("*.yaml"))
            sys.exit(0 if check(cluster, options.postern, charts, folder) else 1)


if __name__ == "__main__":
    main()
