"""The contract in proto/cases, which every SDK runs."""

import json
import re

import pytest

from postern import Backend, Capability, Json, Kind

from .readme import SDK

PYTHON_WORDS = {"subresources": "subresource", "namespaces": "namespace"}


def cases(name):
    found = json.loads((SDK.parents[1] / f"proto/cases/{name}.json").read_text())
    return pytest.mark.parametrize("case", found, ids=lambda it: it.get("name", it.get("cron")))


def snake(fields):
    return {re.sub("([A-Z])", r"_\1", key).lower(): it for key, it in fields.items()}


def fits(text, pattern):
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text, re.DOTALL)


def backend_of(case):
    """With its one capability."""
    app = Capability("app", namespaces=case.get("namespaces", ()))
    return Backend("test", app, **snake(case.get("settings", {}))), app


def bind(app, case, code):
    terms = {PYTHON_WORDS.get(key, key): it for key, it in snake(case["when"]).items()}
    kind, plural = terms.pop("kind"), terms.pop("plural", None)
    when = app.when(Kind(Json, kind, plural) if plural else kind, **terms)
    getattr(when, case["action"])(code, name="it")
