"""Checks that an object fits a model of `kubernetes.client`, without building one."""

from datetime import datetime
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec
from pydantic import BaseModel

from .fields import json_names

# A manifest may have a number for a quantity, which these models take for a string.
_SCALARS: dict[Any, Any] = {str: str | int | float, bool: bool, int: int, datetime: datetime}


class Misfit(ValueError):
    """Names the field, and never quotes its value, which may be a Secret's."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"the object does not fit its type at {path or '.'}: {problem}")


def require_fit(model: type[BaseModel], raw: Any) -> None:
    """Any field may be null or absent: the API server sends null for some that models require."""
    try:
        msgspec.convert(raw, _outline(model))
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        problem = problem.replace("str | null", "str").replace("int | float | ", "")
        raise Misfit(path.rstrip("`"), problem[:1].lower() + problem[1:]) from None


def bare(annotation: Any) -> Any:
    """Without `Optional` and `Annotated`."""
    arguments = [it for it in get_args(annotation) if it is not type(None)]
    is_optional = get_origin(annotation) in (Union, UnionType) and len(arguments) == 1
    return bare(arguments[0]) if is_optional or get_origin(annotation) is Annotated else annotation


def is_model(annotation: Any) -> bool:
    is_class = get_origin(annotation) is None and isinstance(annotation, type)
    return is_class and issubclass(annotation, BaseModel)


@cache
def _outline(model: type[BaseModel]) -> Any:
    return _struct(model, {})


def _struct(model: type[BaseModel], known: dict[type, Any]) -> Any:
    if model not in known:
        # For a model that holds itself, as a schema does.
        known[model] = dict
        names = json_names(model)
        fields = [(it, _type(model.model_fields[it].annotation, known), None) for it in names]
        known[model] = msgspec.defstruct(model.__name__, fields, rename=names, gc=False)
    return known[model]


def _type(annotation: Any, known: dict[type, Any]) -> Any:
    annotation = bare(annotation)
    container, arguments = get_origin(annotation), get_args(annotation)
    if is_model(annotation):
        return _struct(annotation, known) | None
    if container is list:
        return list[_type(arguments[0], known)] | None  # type: ignore[misc]
    if container is dict and bare(arguments[1]) is not Any:
        return dict[str, _type(arguments[1], known)] | None  # type: ignore[misc]
    return _SCALARS[annotation] | None if annotation in _SCALARS else Any
