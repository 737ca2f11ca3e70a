"""Compares two forms of an object, apart from what a cluster allocates."""

import datetime
import json
import re
from collections.abc import Iterator
from typing import Any

UID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
OUR_UID = r"00000000-0000-4000-8000-[0-9a-f]{12}"
# What docs/api-server.md lists, with what a cluster has in its place.
ALLOCATED = [
    (UID, "00000000-0000-4000-8000-000000000000"),
    (r"kube-api-access-[a-z0-9]{5}", "kube-api-access-xxxxx"),
    (r"10\.0\.0\.\d+", "10.96.0.100"),
]
# A dry run gets ports just past the real range.
NODE_PORTS = range(30000, 33000)
ABSENT = "(absent)"


def is_now(value: Any) -> bool:
    if not re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", str(value)):
        return False
    time = datetime.datetime.fromisoformat(value.replace("Z", "+00:00"))
    return abs(datetime.datetime.now(datetime.timezone.utc) - time) < datetime.timedelta(hours=1)


def stands_for(ours: Any, real: Any, path: str) -> bool:
    if path.endswith(("nodePort", "NodePort")):
        return ours in NODE_PORTS and real in NODE_PORTS
    if path.endswith(".resourceVersion"):
        return bool(ours == "1" and real != ABSENT)
    if re.fullmatch(OUR_UID, str(ours)):
        return bool(re.fullmatch(UID, str(real)))
    is_allocated = any(ours == it and re.fullmatch(form, str(real)) for form, it in ALLOCATED)
    return is_allocated or is_now(ours) and is_now(real)


def differences(ours: Any, real: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each path at which they differ, and how. `managedFields` depend on the client."""
    if isinstance(ours, dict) and isinstance(real, dict):
        for key in sorted((ours.keys() | real.keys()) - {"managedFields"}):
            yield from differences(ours.get(key, ABSENT), real.get(key, ABSENT), f"{path}.{key}")
    elif isinstance(ours, list) and isinstance(real, list) and len(ours) == len(real):
        for index, pair in enumerate(zip(ours, real, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif json.dumps(ours) != json.dumps(real) and not stands_for(ours, real, path):
        yield path, f"eval has {json.dumps(ours)}, the API server {json.dumps(real)}"
