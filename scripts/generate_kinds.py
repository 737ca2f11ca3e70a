#!/usr/bin/env python3
"""Writes proto/kinds.json, which the SDKs copy, from crates/schema's builtin.txt and merging.json.

crates/schema/src/table.rs describes the input, and proto/cases/README.md the output.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SCHEMA = ROOT / "crates/schema/src"
TABLE = ROOT / "proto/kinds.json"

Json = dict[str, Any]
Lines = list[list[str]]


def entries(text: str, opening: str) -> list[Lines]:
    """Each entry that begins with this word, as lines of words."""
    blocks = [block.split("\n\n")[0] for block in text.split(f"\n{opening} ")[1:]]
    return [[line.split() for line in block.splitlines()] for block in blocks]


def merge_key(text: str) -> Json:
    name, _, default = text.partition("=")
    key = {"name": name.rstrip("?"), "required": not name.endswith("?")}
    return key | ({"default": json.loads(default)} if default else {})


def shape(words: list[str], known: set[str]) -> Json | None:
    """None for a type that needs no entry."""
    match words:
        case ["ref" | "atomic" | "granular", name] if name in known:
            return {"ref": name}
        case ["map" | "atomic-map", *rest] if inner := shape(rest, known):
            return {"others": inner}
        case ["list", *rest] if inner := shape(rest, known):
            return {"item": inner}
        case ["set", *_]:
            return {"set": True}
        case ["keyed", keys, *rest]:
            item = shape(rest, known)
            return {"keys": list(map(merge_key, keys.split(",")))} | (
                {"item": item} if item else {}
            )
    return None


def exclusive(declared: list[str], unions: list[Json]) -> list[str]:
    found = [it for it in unions if set(it["declares"]) <= set(declared)]
    return [
        name
        for name in declared
        if any(name in it["fields"] if "fields" in it else name not in it["except"] for it in found)
    ]


def shapes(text: str, unions: list[Json]) -> Json:
    """The types that hold, at any depth, a keyed list, a set or a union."""
    found: Json = {}
    types = entries(text, "type")
    while True:
        known = set(found)
        for (name, _), *lines in types:
            parts = {
                "fields": {field: it for field, *words in lines if (it := shape(words, known))},
                "exclusive": exclusive([field for field, *_ in lines], unions),
            }
            if any(parts.values()):
                found[name] = {key: part for key, part in parts.items() if part}
        if set(found) == known:
            return dict(sorted(found.items()))


def kinds(text: str) -> Json:
    found: Json = {}
    for (name, plural, scope), *lines in entries(text, "kind"):
        group, version, kind = ["", *name.split("/")][-3:]
        subresources = {
            subresource: {"kind": sent.rpartition("/")[2], "events": events}
            for subresource, sent, *events in lines
        }
        names = {"group": group, "version": version, "kind": kind, "plural": plural}
        facts = {"namespaced": scope == "namespaced", "subresources": subresources}
        found.setdefault(kind, []).append(names | facts)
    return found


def section(name: str, table: Json) -> str:
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in table.items())
    return f'"{name}": {{\n{lines}\n}}'


def table() -> str:
    text = (SCHEMA / "builtin.txt").read_text()
    conventions = json.loads((SCHEMA / "merging.json").read_text())
    del conventions["about"]
    sections = {
        "kinds": kinds(text),
        "shapes": shapes(text, conventions["unions"]),
        "conventions": conventions,
    }
    about = '"about": "Written by scripts/generate_kinds.py. Do not edit."'
    return "{" + ",\n".join([about, *(section(*it) for it in sections.items())]) + "}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the table would change")
    if not parser.parse_args().check:
        TABLE.write_text(table())
    elif TABLE.read_text() != table():
        sys.exit(f"{TABLE} is out of date: run scripts/generate_kinds.py")


if __name__ == "__main__":
    main()
