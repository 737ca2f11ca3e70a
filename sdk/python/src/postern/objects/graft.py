"""Changes an object in place, so that the parts which a callback holds stay in it."""

from typing import Any

from pydantic import BaseModel


def graft(held: Any, wanted: Any, seen: set[int]) -> Any:
    """Gives `held`, made like `wanted`. A part that stands in two places is kept in the first."""
    if type(held) is not type(wanted) or id(held) in seen:
        return wanted
    seen.add(id(held))
    if isinstance(wanted, BaseModel):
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
