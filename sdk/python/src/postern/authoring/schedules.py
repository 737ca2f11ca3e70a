"""Turns a schedule into the protocol's."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from ..durations import whole_seconds
from ..objects.encoding import encode
from ..v1 import description_pb2 as pb


def build_schedule(name: str, options: Mapping[str, Any]) -> pb.Schedule:
    every, cron, start = options["every"], options["cron"], options["start_time"]
    if (every is None) == (cron is None):
        raise ValueError("give it either `every` or `cron`")
    if options["completions"] is not None and options["completions"] < 1:
        raise ValueError("`completions` must be 1 or more; leave it out to run without end")
    if start is not None and not (isinstance(start, datetime) and start.tzinfo):
        raise ValueError("`start_time` must be a datetime with a time zone, such as timezone.utc")
    return pb.Schedule(
        name=name,
        every_seconds=None if every is None else whole_seconds("interval", every),
        cron=cron,
        start_time=encode(start),
        completions=options["completions"],
    )
