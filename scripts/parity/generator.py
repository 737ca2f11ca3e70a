"""Random objects that fit a kind's schema, rich in nulls, zeros and odd spellings."""

import copy
import random
from collections.abc import Iterator
from typing import Any

from api_server import Json
from served import Catalog

DIGEST = "sha256:" + "0123456789abcdef" * 4
IMAGES = [
    *["nginx", "nginx:latest", "nginx:1.27", "localhost:5000/a", "Example.com/a__b/c-d", "Nginx"],
    *[f"a@{DIGEST}", f"a:latest@{DIGEST}", "a:latest@sha256:1", "a..b", "a/:latest"],
]
LEAVES: dict[str, list[Any]] = {
    "string": ["", "", "a", "b", "app", "stored", "x.example.com"],
    "integer": [0, 0, 1, 2, 80, 3600],
    "number": [0, 1, 2.5],
    "boolean": [False, True],
    "int-or-string": [0, 1, 8080, "", "http", "50%"],
    "quantity": [
        *[0, 1, 0.5, 2000, 1536, "0", "0Mi", "1000m", "1500m", "0.1", "1.250", "+2", "100u", "12n"],
        *[
            "1024Mi",
            "1.5Gi",
            "0.5Ki",
            "1000Ki",
            "1000M",
            "1.1Ki",
            "1e3",
            "12e2",
            "1E-2",
            "3E",
            " 1",
        ],
    ],
    "time": ["2020-01-02T03:04:05Z", "2020-01-02T03:04:05.678+02:00"],
    "micro-time": ["2020-01-02T03:04:05.000000Z", "2020-01-02T03:04:05.678901+02:00"],
    "bytes": ["", "YQ==", "YWJj\nZGVm"],
    "any": [{}, {"a": None, "b": []}],
}
# Strings that decide a default, in fields whose schema lists no values.
BY_FIELD: dict[str, list[Any]] = {
    "image": IMAGES,
    "reference": IMAGES,
    "kind": ["User", "Group", "ServiceAccount", "PersistentVolumeClaim", ""],
    "type": ["", "Container", "Pod", "Resource", "Pods", "a"],
    "key": ["", "app", "node.kubernetes.io/not-ready"],
    "name": ["", "a", "b", "cpu", "stored"],
    "restartPolicy": ["Always"],
    "priorityClassName": ["", "stored", "system-node-critical"],
    "runtimeClassName": ["stored"],
    "serviceAccountName": ["", "stored", "default"],
    "serviceAccount": ["", "stored", "default"],
    "allocationMode": ["", "ExactCount", "All"],
    "clusterIP": ["", "None", "10.0.0.77"],
    "externalIPs": ["192.0.2.1"],
}
RESOURCES = ["cpu", "memory", "cpu", "memory", "storage", "hugepages-2Mi"]
# The server owns the rest of an object's metadata, or a rule skips an object that has it.
METADATA = ["labels", "annotations", "finalizers", "generation"]


class Generator:
    def __init__(self, catalog: Catalog, seed: int) -> None:
        self.catalog, self.random = catalog, random.Random(seed)

    def wild(self, name: str, sample: Json) -> Json:
        """An object that decodes, but is seldom valid."""
        identity = {field: sample[field] for field in ("apiVersion", "kind", "metadata")}
        return self.struct(name, 0) | copy.deepcopy(identity)

    def varied(self, name: str, sample: Json) -> Json:
        """`sample` with a few fields set, zeroed or removed, which is often still valid."""
        result = copy.deepcopy(sample)
        for _ in range(self.random.randint(1, 3)):
            holder, struct = self.random.choice(list(self.structs(name, result)))
            fields = [it for it in self.settable(holder) if holder != name or it not in sample]
            if fields and holder != name or fields and self.random.random() < 0.5:
                field = self.random.choice(fields)
                struct[field] = self.field(holder, field, 4)
        return result

    def structs(self, name: str, value: Any) -> Iterator[tuple[str, Json]]:
        if isinstance(value, dict):
            yield name, value
            for field, words in self.catalog.fields(name).items():
                member = value.get(field)
                if "ref" in words and "map" not in words:
                    for item in member if isinstance(member, list) else [member]:
                        yield from self.structs(words[-1], item)

    def settable(self, name: str) -> list[str]:
        if name == "meta.v1.ObjectMeta":
            return METADATA
        identity = ("apiVersion", "kind") if "/" in name else ()
        return [field for field in self.catalog.fields(name) if field not in identity]

    def struct(self, name: str, depth: int) -> Json:
        fields = self.settable(name)
        share = 0 if depth > 8 else 0.9 if depth < 2 else min(0.6, 7 / len(fields))
        chosen = [field for field in fields if self.random.random() < share]
        return {field: self.field(name, field, depth + 1) for field in chosen}

    def field(self, name: str, field: str, depth: int) -> Any:
        schema = self.catalog.types[name]["properties"][field]
        texts = schema.get("items", schema).get("enum") or BY_FIELD.get(field, LEAVES["string"])
        is_blank = self.random.random() < 0.1
        return None if is_blank else self.value(self.catalog.fields(name)[field], texts, depth)

    def value(self, words: list[str], texts: list[Any], depth: int) -> Any:
        count = self.random.choice([0, 1, 1, 2])
        if words[0] == "ref":
            return self.struct(words[1], depth)
        if words[0] == "list":
            return [self.value(words[1:], texts, depth) for _ in range(count)]
        if words[0] == "map":
            keys = self.random.sample(RESOURCES if words[1] == "quantity" else ["a", "app"], count)
            texts = [*LEAVES["string"], None]
            return {key: self.value(words[1:], texts, depth) for key in keys}
        return self.random.choice(texts if words[0] == "string" else LEAVES[words[0]])
