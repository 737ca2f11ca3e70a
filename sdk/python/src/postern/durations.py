"""Lengths of time, as users give them and as the protocol counts them."""

from datetime import timedelta

Duration = timedelta | float
"""A plain number is seconds."""


def seconds(duration: Duration) -> float:
    if isinstance(duration, timedelta):
        return duration.total_seconds()
    if isinstance(duration, bool) or not isinstance(duration, int | float):
        raise TypeError(f"expected seconds or a timedelta, not {type(duration).__name__}")
    return duration


def whole_seconds(what: str, duration: Duration) -> int:
    if not (seconds(duration) >= 1 and seconds(duration) % 1 == 0):
        raise ValueError(f"its {what} is {duration}; use whole seconds, from 1")
    return int(seconds(duration))


def millis(duration: Duration | None) -> int:
    """Zero means never, so any duration is at least one."""
    return 0 if duration is None else round(min(max(1, seconds(duration) * 1000), 2**53))
