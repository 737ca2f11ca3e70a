"""Changes an object in place, so that the parts which a callback holds stay in it."""

from typing import Any

from pydantic import BaseModel

from .official import SHELLS, json_of_shell, set_json_of_shell


def graft(held: Any, wanted: Any, seen: set[int]) -> Any:
    """Gives `held`, made like `wanted`. A part that stands in two places is kept in the first."""
    are_shells = type(held) in SHELLS and type(held) is type(wanted)
    if id(held) in seen or not are_shells and held.__class__ is not wanted.__class__:
        return wanted
    seen.add(id(held))
    if are_shells:
        set_json_of_shell(held, json_of_shell(wanted))
    elif isinstance(wanted, BaseModel):
        state = wanted.__getstate__()
        held.__setstate__({**state, "__dict__": graft(held.__dict__, state["__dict__"], seen)})
    elif isinstance(wanted, dict):
        fields = {key: graft(held.get(key), value, seen) for key, value in wanted.items()}
        held.clear()
        held.update(fields)
    elif isinstance(wanted, list):
        held[:] = [
            *(graft(*pair, seen) for pair in zip(held, wanted, strict=False)),
            *wanted[len(held) :],
        ]
    else:
        return wanted
    return held
