#!/usr/bin/env python3
"""Writes crates/schema/src/builtin.txt from a real API server's discovery and OpenAPI.

Needs etcd and kube-apiserver on PATH: run it as `scripts/with-tools scripts/generate_schema.py`.
crates/schema/src/table.rs describes the format.

The table keeps what it has beyond that server. `--newer` adds the fields and versions of a later
release, from the OpenAPI and discovery files in that release's source.
"""

import argparse
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from api_server import Json, api_server
from served import Get, discover, kind_name, reference, type_name

# The indented lines of each entry by their first word, under the entry's own first line.
Entries = dict[str, dict[str, str]]

TABLE = Path(__file__).resolve().parent.parent / "crates/schema/src/builtin.txt"
EVERYTHING_ON = ["--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true"]
OPERATIONS = {
    "create": "create",
    "update": "update",
    "patch": "update",
    "delete": "delete",
    "deletecollection": "delete",
}


class Types:
    """Turns OpenAPI schemas into `type` entries, for those that a kind reaches."""

    def __init__(self, schemas: Json) -> None:
        self.schemas = schemas
        self.entries: dict[str, list[str]] = {}

    def name(self, key: str) -> str:
        return type_name(key, self.schemas[key])

    def add(self, key: str) -> str:
        name, schema = self.name(key), self.schemas[key]
        if name not in self.entries:
            atomic = schema.get("x-kubernetes-map-type") == "atomic"
            lines = self.entries[name] = [f"type {name} {'atomic' if atomic else 'granular'}"]
            for field, member in sorted(schema["properties"].items()):
                lines.append(f" {field} {self.expression(member)}")
        return name

    def expression(self, schema: Json) -> str:
        merges = schema.get("x-kubernetes-map-type")
        if key := reference(schema):
            if "properties" in self.schemas[key]:
                return f"{merges or 'ref'} {self.add(key)}"
            # The API server's merge knows these two by name.
            special = {"Quantity": "quantity", "RawExtension": "atomic-map any"}
            return special.get(key.rpartition(".")[2]) or self.expression(self.schemas[key])
        if schema.get("format") == "int-or-string":
            return "int-or-string"
        if schema.get("type") == "array":
            return f"{self.list_merge(schema)} {self.expression(schema['items'])}"
        if schema.get("type") == "object":
            values = self.expression(schema.get("additionalProperties", {}))
            return f"{'atomic-map' if merges == 'atomic' else 'map'} {values}"
        return str(schema.get("type", "any"))

    def list_merge(self, schema: Json) -> str:
        merges, keys = (
            schema.get("x-kubernetes-list-type"),
            schema.get("x-kubernetes-list-map-keys"),
        )
        if merges is None and "merge" in schema.get("x-kubernetes-patch-strategy", "").split(","):
            keys = [schema.get("x-kubernetes-patch-merge-key")]
            merges = "map" if keys[0] else "set"
        if merges != "map":
            return "set" if merges == "set" else "list"
        item = self.schemas[reference(schema["items"])]
        return "keyed " + ",".join(self.merge_key(item, key) for key in keys or [])

    @staticmethod
    def merge_key(item: Json, key: str) -> str:
        default = item["properties"][key].get("default")
        optional = "" if key in item.get("required", []) and not default else "?"
        return key + optional + ("" if default is None else f"={json.dumps(default)}")


def kind_entries(group: str, version: str, resources: list[Json]) -> Iterator[str]:
    # A subresource sorts straight after its parent.
    for resource in sorted(resources, key=lambda each: each["name"].split("/")):
        name = kind_name(
            resource.get("group", group), resource.get("version", version), resource["kind"]
        )
        plural, _, subresource = resource["name"].partition("/")
        if not subresource:
            yield f"kind {name} {plural} {'namespaced' if resource['namespaced'] else 'cluster'}"
        elif resource["kind"].endswith("Options"):
            yield f" {subresource} {name} connect"
        else:
            seen = sorted({OPERATIONS[verb] for verb in resource["verbs"] if verb in OPERATIONS})
            yield " ".join([f" {subresource} {name}", *seen])


def table(get: Get) -> Entries:
    kinds: list[str] = []
    schemas: Json = {}
    for group, version, resources, own_schemas in discover(get):
        kinds += kind_entries(group, version, resources)
        schemas |= own_schemas
    types = Types(schemas)
    admitted = {line.split()[1] for line in kinds}
    for key in schemas:
        if types.name(key) in admitted:
            types.add(key)
    return read([*kinds, *(line for entry in types.entries.values() for line in entry)])


def read(lines: list[str]) -> Entries:
    entries: Entries = {}
    for line in filter(None, lines):
        if line.startswith(" "):
            next(reversed(entries.values()))[line.split()[0]] = line
        elif not line.startswith("#"):
            entries[line] = {}
    return entries


def name_of(heading: str) -> str:
    return heading.split()[1]


def add_newer(entries: Entries, newer: Entries) -> None:
    """Adds and never changes. A kind that is new and not yet stable is left out: custom kinds have
    such names as `Workload`, and a rule that names one must go on meaning it."""
    headings = {(line[:4], name_of(line)): line for line in entries}
    known = {tuple(name.split("/")[-3::2]) for word, name in headings if word == "kind"}
    for line, members in newer.items():
        name = name_of(line)
        is_wanted = "/v1/" in name or tuple(name.split("/")[-3::2]) in known
        if line.startswith("type") or (line[:4], name) in headings or is_wanted:
            own = entries.setdefault(headings.get((line[:4], name), line), {})
            own.update(members | own)


def write(header: str, entries: Entries) -> str:
    def lines(headings: list[str]) -> list[str]:
        return [line for it in headings for line in [it, *sorted(entries[it].values())]]

    def group(heading: str) -> str:
        return "".join(name_of(heading).split("/")[-3:-2])

    kinds = sorted((it for it in entries if it.startswith("kind")), key=group)
    types = {name_of(it): it for it in entries if it.startswith("type")}
    reached = {word for line in lines(kinds) for word in line.split()} & types.keys()
    while more := {w for it in lines([types[n] for n in reached]) for w in it.split()} & (
        types.keys() - reached
    ):
        reached |= more
    return "\n".join([header, *lines(kinds), "", *lines([types[n] for n in sorted(reached)]), ""])


def published(source: Path) -> Get:
    """Answers as an API server would, from the files in Kubernetes' source."""

    def get(path: str) -> Json:
        name = path.removeprefix("/openapi/v3").strip("/").replace("/", "__")
        is_schema = path.startswith("/openapi")
        file = f"openapi-spec/v3/{name}_openapi.json" if is_schema else f"discovery/{name}.json"
        return dict(json.loads((source / "api" / file).read_text()))

    return get


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the table would change")
    parser.add_argument("--newer", nargs=2, metavar=("RELEASE", "SOURCE"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, api_server(Path(folder), EVERYTHING_ON) as server:
        entries, release = table(server.get), server.get("/version")["gitVersion"]
    committed = TABLE.read_text()
    add_newer(entries, read(committed.splitlines()))
    releases = re.findall(r"v1\.[\w.-]*\w", committed.partition("\n")[0])
    if options.newer:
        releases.append(options.newer[0])
        add_newer(entries, table(published(Path(options.newer[1]))))
    origin = f"Kubernetes {release}, with additions up to {releases[-1]}"
    text = write(f"# Written by scripts/generate_schema.py from {origin}. Do not edit.", entries)
    if not options.check:
        TABLE.write_text(text)
    elif releases[0] != release:
        print("skipped: the table is from another Kubernetes release than kube-apiserver's")
        sys.exit(77)
    elif committed != text:
        sys.exit(f"{TABLE} is out of date: run scripts/with-tools scripts/generate_schema.py")


if __name__ == "__main__":
    main()
