"""Builds the models of `kubernetes.client`, each part only when it is first touched.

Until then a part is a shell: an empty instance of a subclass, which holds its JSON. Any use of it,
by pydantic too, goes through `__getattribute__`, which fills it and gives it the model's own class.
"""

from abc import ABCMeta
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any, get_args, get_origin

from pydantic import BaseModel, TypeAdapter

from .fields import ORIGIN, Origin, json_names
from .fit import bare, is_model
from .json import Json, clone

Reader = Callable[[Any], Any]

parse_time = TypeAdapter(datetime).validate_python

SHELLS: set[type] = set()

# These go past pydantic's `__setattr__` and a shell's `__getattribute__`.
_new, _get = object.__new__, object.__getattribute__
_set_class = vars(object)["__class__"].__set__
_set_state, _set_given, _set_extra, _set_private = (
    vars(BaseModel)[name].__set__
    for name in (
        "__dict__",
        "__pydantic_fields_set__",
        "__pydantic_extra__",
        "__pydantic_private__",
    )
)
json_of_shell: Callable[[Any], Json] = vars(BaseModel)["__pydantic_private__"].__get__
set_json_of_shell = _set_private


def construct(model: type[BaseModel], raw: Json) -> Any:
    """For an object that is known to fit. The result shares nothing that can change with `raw`."""
    typed = _new(model)
    _filler(model)(typed, raw)
    return typed


@cache
def _filler(model: type[BaseModel]) -> Callable[[Any, Json], None]:
    names, fields = json_names(model), model.model_fields
    blank = dict.fromkeys([*names, ORIGIN])
    readers = {key: (name, _reader(fields[name].annotation)) for name, key in names.items()}

    def fill(typed: Any, raw: Json) -> None:
        state, values = blank.copy(), {}
        for key, value in raw.items():
            if value is None or key not in readers:
                continue
            name, read = readers[key]
            if read is None:
                state[name] = values[name] = value
            elif read is clone:
                state[name], values[name] = clone(value), value
            else:
                state[name] = part = read(value)
                values[name] = part.copy() if type(part) in (list, dict) else part
        state[ORIGIN] = Origin(raw, values)
        _set_state(typed, state)
        _set_given(typed, set(values))
        _set_extra(typed, None)
        _set_private(typed, None)

    return fill


def _reader(annotation: Any) -> Reader | None:
    """None for a type that JSON has already, and that cannot change."""
    annotation = bare(annotation)
    container, arguments = get_origin(annotation), get_args(annotation)
    if annotation in (str, int, bool):
        return None
    if annotation is datetime:
        return parse_time
    if is_model(annotation):
        return _shell_maker(annotation)
    inner = _reader(arguments[-1]) if container in (list, dict) else None
    if inner is None or inner is clone:
        return clone
    if container is list:
        return lambda raw: [None if it is None else inner(it) for it in raw]
    return lambda raw: {key: None if it is None else inner(it) for key, it in raw.items()}


@cache
def _shell_maker(model: type[BaseModel]) -> Reader:
    def touch(self: Any, name: str) -> Any:
        try:
            raw = json_of_shell(self)
        except AttributeError:
            raw = None
        # It has none if it was made from a shell's type, as `copy` does.
        if raw is not None:
            _filler(model)(self, raw)
        _set_class(self, model)
        return _get(self, name)

    members = {"__slots__": (), "__getattribute__": touch, "__module__": model.__module__}
    # Past pydantic's metaclass: the subclass inherits the model's schema.
    shell: Any = ABCMeta.__new__(type(model), model.__name__, (model,), members)
    SHELLS.add(shell)

    def make(raw: Json) -> Any:
        part = _new(shell)
        _set_private(part, raw)
        return part

    return make
