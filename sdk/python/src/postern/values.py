"""Reads the values of options and filters."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel


def several(value: Any) -> list[Any]:
    """One value, or many, as a list. A string is one."""
    is_one = isinstance(value, str | Mapping | BaseModel) or not isinstance(value, Iterable)
    return [] if value is None else [value] if is_one else list(value)


def choice(what: str, value: object, choices: Iterable[str]) -> str:
    if value not in (choices := list(choices)):
        raise ValueError(f"unknown {what} {value!r}; use one of {', '.join(choices)}")
    return str(value)
