#!/usr/bin/env python3
"""Compares what rules see in `postern eval` with what a real API server sends its webhooks.

It creates and updates random objects of every kind, and compares each in both phases and in every
version. Needs etcd, kube-apiserver and openssl on PATH.
"""

import argparse
import base64
import collections
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from api_server import Json, Server, api_server
from parity.generator import Generator
from parity.placeholders import ABSENT, differences
from parity.samples import NAME, samples
from served import (
    EVERY_KIND,
    Catalog,
    Recorder,
    Resource,
    recorder,
    register,
    wait_until,
    webhook,
)

WIDGETS = [Resource(f"example.com/{it}", "Widget", "widgets", True) for it in ("v1", "v2")]
# What a mutator does to an object with the label `patched`.
SIDECAR = {"name": "side", "image": "side", "env": [], "resources": {"limits": {"cpu": 0.5}}}
PATCHES: dict[str, list[Json]] = {
    "v1/Pod": [{"op": "add", "path": "/spec/containers/0", "value": SIDECAR}],
    "autoscaling/v1/HorizontalPodAutoscaler": [{"op": "remove", "path": "/spec/minReplicas"}],
    "example.com/v1/Widget": [{"op": "add", "path": "/spec", "value": {"other": 1}}],
}
# The server drops these before validation while their features are off. `eval` keeps them.
GATED = (
    *["hostnameOverride", "restartPolicy", "restartPolicyRules", "fileKeyRef", "stopSignal"],
    *["tolerance", "maxUnavailable", "configSource", "config", "extendedResourceName"],
    *["nodeAllocatableUpdatePeriodSeconds", "capacity", "requestPolicy", "sharedCounters"],
    *["consumesCounters", "perDeviceNodeSelection", "nodeName", "nodeSelector", "allNodes"],
    *["allowMultipleAllocations", "bindsToNode", "bindingConditions", "bindingFailureConditions"],
)
# Controllers within the API server write to these once they are stored.
RECONCILED = ("CustomResourceDefinition", "APIService", "FlowSchema", "ServiceCIDR")
SEEN = "seen-by-"


@dataclass
class Trial:
    resource: Resource
    # The request that `eval` gets.
    request: Json
    # What each webhook got.
    seen: dict[str, Json]


class Cluster:
    def __init__(self, server: Server, record: Recorder, resources: list[Resource]) -> None:
        self.server, self.record = server, record
        record.answer = self.answer
        # One webhook for each version of a kind that has several.
        counts = collections.Counter(it.plural for it in resources)
        self.views = {f"v{n}": it for n, it in enumerate(resources) if counts[it.plural] > 1}
        by_name = {it.name: it for it in resources}
        self.patchers = {f"patch{n}": by_name[name] for n, name in enumerate(PATCHES)}
        narrow = [self.webhook(name, it) for name, it in (self.views | self.patchers).items()]
        register(server, "Mutating", [self.webhook("mutate"), *narrow])
        register(server, "Validating", [self.webhook("validate")])

    def webhook(self, name: str, only: Resource | None = None) -> Json:
        rule = {}
        if only:
            group, _, version = only.api_version.rpartition("/")
            rule = {"apiGroups": [group], "apiVersions": [version], "resources": [only.plural]}
        return webhook(self.server, name, f"{self.record.url}/{name}", **rule)

    def answer(self, name: str, request: Json) -> Json:
        labels = request["object"].get("metadata", {}).get("labels", {})
        if name not in self.patchers or "patched" not in labels or request["oldObject"]:
            return {"allowed": True}
        patch = base64.b64encode(json.dumps(PATCHES[self.patchers[name].name]).encode())
        return {"allowed": True, "patchType": "JSONPatch", "patch": patch.decode()}

    def attempt(self, resource: Resource, body: Json, old: Json | None = None) -> Trial:
        path = resource.path("default") + (f"/{body['metadata']['name']}" if old else "")
        self.record.seen.clear()
        self.server.send("PUT" if old else "POST", f"{path}?dryRun=All", body)
        seen = dict(self.record.seen)
        return Trial(resource, {"object": body, "oldObject": old}, seen)

    def store(self, resource: Resource, manifest: Json) -> Json | None:
        path = resource.path("default")
        self.server.send("POST", path, manifest)
        reply = self.server.send("GET", f"{path}/{manifest['metadata']['name']}")
        return reply.body if reply.is_ok else None


def manifests(resource: Resource, known: dict[str, list[Json]]) -> Iterator[Json]:
    for sample in known.get(resource.name) or known[resource.kind]:
        metadata = {"name": NAME, **sample.get("metadata", {})}
        identity = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}
        yield sample | identity


def trials_of(
    cluster: Cluster, generator: Generator, resource: Resource, valid: list[Json], rounds: int
) -> Iterator[Trial]:
    name = resource.name
    yield from (cluster.attempt(resource, manifest) for manifest in valid)
    rounds = 0 if resource in WIDGETS else rounds * len(valid)
    for _ in range(rounds):
        sample = generator.random.choice(valid)
        yield cluster.attempt(resource, generator.wild(name, sample))
        yield cluster.attempt(resource, generator.varied(name, sample))
    stored = cluster.store(resource, valid[0])
    if stored is None or resource.kind in RECONCILED:
        return
    stored["metadata"].pop("managedFields", None)
    # `eval` is told only of the manifest, and must work out what is stored.
    unchanged = cluster.attempt(resource, stored, stored)
    yield Trial(resource, {"object": valid[0], "oldObject": valid[0]}, unchanged.seen)
    version = {"resourceVersion": stored["metadata"]["resourceVersion"]}
    for manifest in [*valid, *(generator.varied(name, stored) for _ in range(rounds))]:
        body = manifest | {"metadata": manifest["metadata"] | version}
        yield cluster.attempt(resource, body, stored)


def evaluate(postern: str, folder: Path, rules: list[Json], trials: list[Trial]) -> list[Json]:
    capability = {"apiVersion": "postern.dev/v1", "kind": "Capability", "metadata": {"name": "a"}}
    (folder / "rules.json").write_text(json.dumps({**capability, "spec": {"rules": rules}}))
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
    user = {"userInfo": trials[0].seen["mutate"]["userInfo"]}
    reviews = "\n".join(json.dumps({**review, "request": it.request | user}) for it in trials)
    command = [postern, "eval", "-p", "rules.json", "--context", "context.json", "-ojson", "-"]
    done = subprocess.run(
        command, cwd=folder, input=reviews, capture_output=True, text=True, check=False
    )
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    if len(lines) != len(trials):
        sys.exit(f"eval judged {len(lines)} of {len(trials)} requests:\n{done.stderr[-3000:]}")
    return lines


def seen_by_rules(
    postern: str, folder: Path, cluster: Cluster, kinds: list[str], trials: list[Trial]
) -> Iterator[dict[str, Json]]:
    """For each trial, what the rule in each webhook's place got."""
    both = "${{'object': object, 'oldObject': oldObject, 'kind': request.kind}}"

    def rule(name: str, kind: Any, action: Json, **when: Any) -> Json:
        when = {"kind": kind, "events": ["create", "update"], **when}
        return {"name": name, "when": when, "strict": True, **action}

    def copying(name: str, kind: Any) -> Json:
        return rule(name, kind, {"mutate": {"merge": {SEEN + name: f"({both})"}}})

    # As it refuses everything, no input is stored for a later one to find.
    validate = {"validate": {"expression": "false", "message": both}}
    refusing = rule("validate", kinds, validate)
    copiers = [copying("mutate", kinds), *(copying(n, it.name) for n, it in cluster.views.items())]
    only_patched = {"labels": {"patched": "yes"}, "events": ["create"]}
    patchers = [
        rule(name, it.name, {"mutate": {"patch": PATCHES[it.name]}}, **only_patched)
        for name, it in cluster.patchers.items()
    ]
    runs = (evaluate(postern, folder, [*it, refusing], trials) for it in (copiers, patchers))
    for mutated, validated in zip(*runs, strict=True):
        copies = (mutated["object"] or {}).items()
        texts = {key.removeprefix(SEEN): it[1:-1] for key, it in copies if key.startswith(SEEN)}
        if validated["message"].startswith("{"):
            texts["validate"] = validated["message"]
        yield {name: json.loads(text) for name, text in texts.items()}


def is_gated(webhook_name: str, path: str, how: str) -> bool:
    is_dropped = webhook_name == "validate" and path.rpartition(".")[2] in GATED
    # Only a server that has image volumes on gives them a default.
    return (is_dropped or path.endswith(".image.pullPolicy")) and how.endswith(f'"{ABSENT}"')


def faults(trial: Trial, ours: dict[str, Json]) -> Iterator[str]:
    for name, request in trial.seen.items():
        # Only a valid object is sure to have a form in another version.
        if name.startswith("patch") or name != "mutate" and "validate" not in trial.seen:
            continue
        real = {field: request[field] for field in ("object", "oldObject", "kind")}
        found = dict(differences(ours.get(name, "no request"), real))
        gated = {path for path, how in found.items() if is_gated(name, path, how)}
        # A change that the server has dropped is no new generation there.
        excused = gated | {".object.metadata.generation"} if gated else gated
        for path, how in found.items():
            if path not in excused and not path.rpartition(".")[2].startswith(SEEN):
                version = request["kind"]["version"]
                where = f"{request['operation']} {trial.resource.name}, {name} in {version}"
                yield f"{where}: {path}: {how[:600]}"


def check(server: Server, folder: Path, record: Recorder, options: argparse.Namespace) -> bool:
    catalog, known = Catalog(server), samples(folder)
    order = [name.rpartition("/")[2] for name in known]
    resources = sorted([*catalog.resources.values(), *WIDGETS], key=lambda it: order.index(it.kind))
    cluster, generator = Cluster(server, record, resources), Generator(catalog, options.seed)
    account = {"metadata": {"name": "default"}}
    wait_until(
        "the webhooks are called",
        lambda: {"mutate", "validate"} <= cluster.attempt(resources[0], account).seen.keys(),
    )
    cluster.store(resources[0], account)
    trials: list[Trial] = []
    context = []
    for resource in resources:
        valid = list(manifests(resource, known))
        if resource in WIDGETS:
            wait_until("Widgets are served", lambda: server.send("GET", WIDGETS[0].path("a")).is_ok)
        trials += trials_of(cluster, generator, resource, valid, options.rounds)
        context += valid[:1] if order.index(resource.kind) < order.index("Widget") else []
    # The server could not decode these, or a plugin has refused them for what the cluster lacks.
    trials = [trial for trial in trials if trial.seen]
    (folder / "context.json").write_text("\n".join(map(json.dumps, context)))
    kinds = sorted({it.kind for it in resources})
    ours = seen_by_rules(options.postern, folder, cluster, kinds, trials)
    found = [fault for pair in zip(trials, ours, strict=True) for fault in faults(*pair)]
    validated = [trial.resource for trial in trials if "validate" in trial.seen]
    found += [f"no {it.name} reached validation" for it in resources if it not in validated]
    print("\n".join(found))
    print(
        f"seed {options.seed}: {len(resources)} kinds, {len(trials)} requests, "
        f"{len(validated)} validated, {len(found)} differences"
    )
    return not found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("postern", type=lambda path: str(Path(path).resolve()), help="the binary")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=1, help="random objects for each sample")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        api_server(Path(folder), [*EVERY_KIND, "--allow-privileged"]) as server,
        recorder(server) as record,
    ):
        sys.exit(0 if check(server, Path(folder), record, options) else 1)


if __name__ == "__main__":
    main()
