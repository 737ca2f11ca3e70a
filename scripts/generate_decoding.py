#!/usr/bin/env python3
"""Writes crates/apiserver/src/decoding.txt: what a real API server makes of absent and zero fields.

It sends each type empty and full of zeros, from every field that holds it, and reads what a webhook
gets. A default that changes with the place or with other fields is left to the crate's `defaults`.

Run it as `scripts/with-tools scripts/generate_decoding.py`. crates/apiserver/src/table.rs describes
the format.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from api_server import Json, Server, api_server
from served import EVERY_KIND, Catalog, Recorder, recorder, register, wait_until, webhook

TABLE = Path(__file__).resolve().parent.parent / "crates/apiserver/src/decoding.txt"
NO_PLUGINS = (
    "--disable-admission-plugins=LimitRanger,ServiceAccount,Priority,DefaultTolerationSeconds,"
    "RuntimeClass,StorageObjectInUseProtection,TaintNodesByCondition"
)
WORKLOAD = "/apis/apps/v1/namespaces/default/deployments"
SUBRESOURCES = {
    "autoscaling/v1/Scale": ("PUT", f"{WORKLOAD}/probe/scale"),
    "policy/v1/Eviction": ("POST", "/api/v1/namespaces/default/pods/probe/eviction"),
    "authentication.k8s.io/v1/TokenRequest": (
        "POST",
        "/api/v1/namespaces/default/serviceaccounts/probe/token",
    ),
}
IDENTITY = ("apiVersion", "kind", "metadata")
ZEROS: Json = {
    **dict.fromkeys(["string", "bytes"], ""),
    **dict.fromkeys(["integer", "number", "int-or-string"], 0),
    "boolean": False,
    "quantity": "0",
    "list": [],
    "map": {},
    "ref": {},
}
OTHERS: Json = {
    **dict.fromkeys(["string", "bytes"], "junk"),
    **dict.fromkeys(["integer", "number", "int-or-string", "quantity"], 7),
    "boolean": True,
    "ref": {},
}
NOTHING = "-"
# Defaults that an annotation can prevent, which no filled field shows.
BY_ANNOTATION = {("autoscaling.v1.HorizontalPodAutoscalerSpec", "targetCPUUtilizationPercentage")}

# A kind, and the types and fields that lead from it to another type.
Place = tuple[str, list[tuple[str, str]]]


def wrapped(words: list[str], value: Any) -> Any:
    for word in reversed(words):
        value = {"list": [value], "map": {"key": value}}.get(word, value)
    return value


def unwrapped(words: list[str], value: Any) -> Any:
    for word in words:
        if value and word in ("list", "map"):
            value = value[0] if word == "list" else value.get("key")
    return value


class Prober:
    def __init__(self, server: Server, catalog: Catalog, record: Recorder) -> None:
        self.server, self.catalog, self.record = server, catalog, record
        creations = {name: ("POST", it.path("default")) for name, it in catalog.resources.items()}
        self.routes = creations | SUBRESOURCES

    def places(self) -> dict[str, list[Place]]:
        """For each type, the shortest way to each field that holds it."""
        found: dict[str, list[Place]] = {kind: [(kind, [])] for kind in self.routes}
        queue = list(found)
        for name in queue:
            kind, steps = found[name][0]
            for field, words in self.catalog.fields(name).items():
                # The server rewrites an object's own metadata. That of a template shows the type.
                if "ref" in words and (steps or field != "metadata"):
                    if words[-1] not in found:
                        queue.append(words[-1])
                    found.setdefault(words[-1], []).append((kind, [*steps, (name, field)]))
        return found

    def filled(self, name: str) -> Json:
        """A struct with something other than zero in each field."""
        return {
            field: wrapped(words, OTHERS[leaf])
            for field, words in self.catalog.fields(name).items()
            if (leaf := "ref" if "ref" in words else words[-1]) in OTHERS
        }

    def send(self, place: Place, value: Json, is_crowded: bool) -> Json | None:
        """What the webhook gets of `value`, whose parents are otherwise empty or else filled."""
        kind, steps = place
        for name, field in reversed(steps):
            words = self.catalog.fields(name)[field]
            value = (self.filled(name) if is_crowded else {}) | {field: wrapped(words, value)}
        api_version, _, name = kind.rpartition("/")
        identity = {"apiVersion": api_version, "kind": name, "metadata": {"name": "probe"}}
        self.record.seen.clear()
        reply = self.server.send(*self.routes[kind], value | identity)
        if "probe" not in self.record.seen:
            raise OSError(f"{place} did not reach the webhook: {reply.body.get('message')}")
        seen = self.record.seen["probe"]["object"]
        for name, field in steps:
            seen = seen and unwrapped(self.catalog.fields(name)[field], seen.get(field))
        return seen if isinstance(seen, dict) else None

    def entry(self, name: str, places: list[Place]) -> Iterator[str]:
        fields = self.catalog.fields(name)
        zeros = {field: ZEROS[words[0]] for field, words in fields.items() if words[0] in ZEROS}
        settings = [(place, is_crowded) for place in places for is_crowded in (False, True)]
        of_empty, of_zeros = (
            [seen for at, crowded in settings if (seen := self.send(at, it, crowded)) is not None]
            for it in ({}, zeros)
        )
        yield f"type {name}"
        for field, words in fields.items():
            absent, zero = (agreed(field, results) for results in (of_empty, of_zeros))
            plain = json.dumps(zeros.get(field))
            if name in self.routes and field in IDENTITY:
                absent = zero = "{}" if field == "metadata" else NOTHING
            elif (name, field) in BY_ANNOTATION:
                absent = NOTHING
            elif absent not in (NOTHING, "null") and (absent != plain or words[0] == "ref"):
                others = {key: it for key, it in self.filled(name).items() if key != field}
                among_others = [self.send(places[0], others, True) or {}]
                is_constant = agreed(field, among_others) == absent and "time" not in words
                is_there = field in among_others[0]
                if words[0] == "ref" and is_there and absent == zero:
                    absent = "{}"
                elif not is_constant:
                    absent = NOTHING
            elif words[0] == "ref" and of_empty and all(it.get(field) for it in of_empty):
                absent = "{}"
            if words[0] == "ref" or any(agreed(field, [it]) == plain for it in of_zeros):
                zero = "kept"
            else:
                zero = "absent" if zero == absent or absent == NOTHING else "dropped"
            yield f" {field} {zero} {absent} {' '.join(words)}"


def agreed(field: str, results: list[Json]) -> str:
    """The field's JSON, if all results have the same."""
    values = {
        json.dumps(it[field], separators=(",", ":")) if field in it else NOTHING for it in results
    }
    return values.pop() if len(values) == 1 else NOTHING


def table(server: Server) -> str:
    labels = {"app": "probe"}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    spec = {"selector": {"matchLabels": labels}, "template": pod}
    server.send("POST", WORKLOAD, {"metadata": {"name": "probe"}, "spec": spec}).ok()
    with recorder(server) as record:
        record.answer = lambda _path, _request: {"allowed": False}
        prober = Prober(server, Catalog(server), record)
        register(server, "Mutating", [webhook(server, "probe", f"{record.url}/probe")])
        attempt = ("POST", f"{WORKLOAD}?dryRun=All", {"metadata": {"name": "a"}})
        wait_until("the webhook is called", lambda: server.send(*attempt) and record.seen)
        lines = [line for it in sorted(prober.places().items()) for line in prober.entry(*it)]
    release = server.get("/version")["gitVersion"]
    header = f"# Written by scripts/generate_decoding.py from Kubernetes {release}. Do not edit."
    return "\n".join([header, *lines, ""])


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        api_server(Path(folder), [*EVERY_KIND, NO_PLUGINS]) as server,
    ):
        TABLE.write_text(table(server))


if __name__ == "__main__":
    main()
