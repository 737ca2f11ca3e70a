"""Checks a schedule, and turns it into the protocol's."""

from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any

from cronsim import CronSim, CronSimError

from ..durations import seconds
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
    schedule = pb.Schedule(name=name, start_time=encode(start), completions=options["completions"])
    if cron is not None:
        _require_cron(cron)
        schedule.cron = cron
    elif seconds(every) >= 1 and seconds(every) % 1 == 0:
        schedule.every_seconds = int(seconds(every))
    else:
        raise ValueError(f"its interval is {every}; use whole seconds, from 1")
    return schedule


def _require_cron(cron: str) -> None:
    advice = f'{cron!r} is not five cron fields, such as "0 3 * * *"'
    if len(str.split(cron)) != 5:
        raise ValueError(advice)
    try:
        CronSim(cron, datetime.now(timezone.utc))
    except CronSimError as error:
        raise ValueError(f"{advice}: {error}") from None
