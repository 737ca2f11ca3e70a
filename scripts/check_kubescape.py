#!/usr/bin/env python3
"""Checks Postern against a real API server on kubescape/cel-admission-library.

Every policy must load, and each of the library's samples must get the same verdict, message and
warnings from both. The API server fills in defaults before admission and `postern eval` does not,
so Postern is given each sample as a dry run returns it while no policy is bound. How many samples
also agree as they are written is reported, and does not decide the exit status.

Run it as `scripts/with-tools scripts/check_kubescape.py LIBRARY POSTERN`.
"""

import argparse
import contextlib
import functools
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from api_server import Json, Reply, Server, api_server
from served import wait_until

# No controller runs to make the ServiceAccount that the plugin would demand for each Pod.
SERVER_FLAGS = ["--allow-privileged=true", "--disable-admission-plugins=ServiceAccount"]
ADMISSION = "admissionregistration.k8s.io/v1"


@dataclass
class Sample:
    title: str
    written: Json
    # The object after the API server's defaults.
    defaulted: Json


@functools.cache
def as_json(path: Path) -> str:
    convert = ["kubectl", "patch", "--local", "--type=merge", "--patch={}", "-ojson", "-f"]
    return subprocess.check_output([*convert, str(path)], text=True)


def read(path: Path, changes: list[str] | None = None) -> Json:
    """Reads a manifest, and makes changes that are written like `spec.containers.[0].image=a`."""
    manifest: Json = json.loads(as_json(path))
    for change in changes or []:
        field, _, text = change.partition("=")
        value: Any = text
        with contextlib.suppress(ValueError):
            value = json.loads(text)
        manifest = changed(manifest, field.split("."), value)
    return manifest


def changed(parent: Any, steps: list[str], value: Any) -> Any:
    if not steps:
        return value
    if not steps[0].startswith("["):
        fields = parent or {}
        return {**fields, steps[0]: changed(fields.get(steps[0]), steps[1:], value)}
    index, items = int(steps[0].strip("[]")), list(parent or [])
    items += [None] * (index + 1 - len(items))
    items[index] = changed(items[index], steps[1:], value)
    return items


class Cluster:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.discover = functools.cache(server.get)

    def collection(self, manifest: Json) -> str:
        version = manifest["apiVersion"]
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        resources = self.discover(root)["resources"]
        found = next(r for r in resources if r["kind"] == manifest["kind"] and "/" not in r["name"])
        if found["namespaced"]:
            root += f"/namespaces/{manifest['metadata'].get('namespace', 'default')}"
        return f"{root}/{found['name']}"

    def create(self, manifest: Json, query: str = "") -> Reply:
        return self.server.send("POST", self.collection(manifest) + query, manifest)

    def dry_run(self, manifest: Json) -> Reply:
        return self.create(manifest, "?dryRun=All")

    def delete(self, manifest: Json) -> None:
        self.server.send(
            "DELETE", f"{self.collection(manifest)}/{manifest['metadata']['name']}"
        ).ok()

    def settle(self, name: str) -> None:
        """Waits until every earlier change is in force, by adding a policy that refuses `name`."""
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
        named = {**rule, "resources": ["configmaps"], "resourceNames": [name]}
        policy = {
            "matchConstraints": {"resourceRules": [named]},
            "validations": [{"expression": "false"}],
        }
        binding = {"policyName": name, "validationActions": ["Deny"]}
        for suffix, spec in [("", policy), ("Binding", binding)]:
            kind = f"ValidatingAdmissionPolicy{suffix}"
            self.create({**bare(ADMISSION, kind, name), "spec": spec}).ok()
        probe = bare("v1", "ConfigMap", name)
        wait_until("the policies are in force", lambda: not self.dry_run(probe).is_ok)


def bare(version: str, kind: str, name: str) -> Json:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}}


def agree(theirs: Reply, ours: Json) -> bool:
    if not theirs.is_ok:
        message = theirs.body["message"].partition(" is forbidden: ")[2]
        return bool(message) and message in ours["message"] and theirs.status == ours["code"]
    quoted = [text.partition(" ")[2].partition(" ")[2] for text in theirs.warnings]
    warnings = [json.loads(text) for text in quoted if "ValidatingAdmissionPolicy" in text]
    are_given = all(any(text in own for own in ours["warnings"]) for text in warnings)
    return bool(ours["allowed"]) and are_given and bool(warnings) == bool(ours["warnings"])


@dataclass
class Check:
    library: Path
    postern: Path
    folder: Path
    cluster: Cluster
    counts: Counter[str]

    def evaluate(self, policies: list[Json], objects: list[Json]) -> list[Json] | None:
        """Postern's answer for each object, or nothing if the policies do not load."""
        file = self.folder / "policies.json"
        file.write_text("\n".join(map(json.dumps, policies)))
        command = [str(self.postern), "eval", "-ojson", "--as=admin", "-p", str(file), "-"]
        # The objects have this server's defaults already, and it runs without one of the plugins.
        command.append("--as-written")
        text = "\n".join(map(json.dumps, objects))
        result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        if result.returncode not in (0, 1):
            print(result.stderr, file=sys.stderr)
            return None
        return [json.loads(line) for line in result.stdout.splitlines()]

    def loads(self, path: Path) -> bool:
        command = [str(self.postern), "eval", "-p", str(path), "-"]
        probe = json.dumps(bare("v1", "ConfigMap", "probe")).encode()
        result = subprocess.run(command, input=probe, capture_output=True, check=False)
        if result.returncode != 0:
            print(f"{path} does not load:\n{result.stderr.decode()}")
        return result.returncode == 0

    def control(self, control: Path, definition: Json) -> None:
        resources, policy = self.library / "test-resources", read(control / "policy.yaml")
        name = policy["metadata"]["name"]
        groups: dict[tuple[str, str], list[Sample]] = defaultdict(list)
        for test in json.loads((control / "tests.json").read_text()):
            title = f"{control.name}: {test['name']}"
            written = read(resources / test["template"], test.get("field_change_list"))
            self.counts["samples"] += 1
            if not (defaulted := self.cluster.dry_run(written)).is_ok:
                self.counts["samples that are invalid with no policy, and not compared"] += 1
                print(f"invalid: {title}: {defaulted.body['message']}")
                continue
            binding_file = test.get("binding_template", "policy-binding.yaml")
            params_file = test.get("param_template", "default-control-configuration.yaml")
            groups[binding_file, params_file].append(Sample(title, written, defaulted.body))
        for (binding_file, params_file), samples in groups.items():
            fields = ["metadata.name", "spec.policyName", "spec.paramRef.name"]
            binding = read(resources / binding_file, [f"{field}={name}" for field in fields])
            params = read(resources / params_file, [f"metadata.name={name}"])
            self.compare([params, policy, binding], definition, samples)

    def compare(self, documents: list[Json], definition: Json, samples: list[Sample]) -> None:
        for document in documents:
            self.cluster.create(document).ok()
        self.cluster.settle(f"bound-{time.monotonic_ns()}")
        replies = [self.cluster.dry_run(sample.written) for sample in samples]
        for document in reversed(documents):
            self.cluster.delete(document)
        self.cluster.settle(f"unbound-{time.monotonic_ns()}")

        objects = [form for sample in samples for form in (sample.defaulted, sample.written)]
        answers = self.evaluate([definition, *documents], objects) or sys.exit(1)
        for sample, theirs, ours, as_written in zip(
            samples, replies, answers[::2], answers[1::2], strict=True
        ):
            self.counts["samples that the API server denies"] += not theirs.is_ok
            self.counts["samples that agree as written"] += agree(theirs, as_written)
            self.counts["samples that agree" if agree(theirs, ours) else "differences"] += 1
            if not agree(theirs, ours):
                print(f"differs: {sample.title}")
                print(f"  theirs: {theirs.status} {theirs.body.get('message')} {theirs.warnings}")
                print(f"  ours: {ours['code']} {ours['message']} {ours['warnings']}")

    def run(self) -> None:
        for path in sorted(self.library.glob("*/*/policy.yaml")):
            self.counts["policies"] += 1
            self.counts["policies that load" if self.loads(path) else "differences"] += 1
        definition = read(self.library / "configuration/policy-configuration-definition.yaml")
        self.cluster.create(definition).ok()
        served = f"/apis/{definition['spec']['group']}/{definition['spec']['versions'][0]['name']}"
        wait_until("its kind is served", lambda: self.cluster.server.send("GET", served).is_ok)
        self.cluster.create(bare("v1", "Namespace", "test-namespace")).ok()
        for tests in sorted(self.library.glob("controls/*/tests.json")):
            self.control(tests.parent, definition)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="a checkout of cel-admission-library")
    parser.add_argument("postern", type=Path, help="the postern binary")
    arguments = parser.parse_args()
    if not (arguments.library / "controls").is_dir():
        parser.error(f"{arguments.library} has no folder `controls`")
    counts: Counter[str] = Counter(differences=0)
    with (
        tempfile.TemporaryDirectory() as folder,
        api_server(Path(folder), SERVER_FLAGS) as server,
    ):
        postern = arguments.postern.resolve()
        Check(arguments.library, postern, Path(folder), Cluster(server), counts).run()
    for what, count in sorted(counts.items()):
        print(f"{count:5} {what}")
    sys.exit(1 if counts["differences"] or not counts["samples that agree"] else 0)


if __name__ == "__main__":
    main()
