"""An object that several callbacks read, none of which may see what another does to it."""

import marshal
from typing import Any

from ..lazy import lazy
from .decoding import decode
from .fields import is_official
from .fit import require_fit
from .json import clone, parse
from .official import construct

Loan = tuple[list[Any], bytes | None]
"""A copy, alone in a list, and its fingerprint."""


class Document:
    """Is parsed when it is first read, from `text` unless it has a `value` already."""

    def __init__(self, text: Any = None, value: Any = None) -> None:
        self.text = text
        self._fits: set[type] = set()
        self._spare: list[Loan] = []
        if text is None:
            self.value = value

    @lazy
    def value(self) -> Any:
        """Shared, so it is never changed, nor given to a callback."""
        return parse(self.text) or {}

    def copy_as(self, model: type[Any], is_written_back: bool = True) -> Any:
        if model is dict:
            return clone(self.value) if "value" in vars(self) else parse(self.text) or {}
        if not is_official(model):
            return decode(model, self.value, is_written_back)
        if model not in self._fits:
            require_fit(model, self.value)
            self._fits.add(model)
        return construct(model, self.value)

    def lend(self, is_wanted_back: bool) -> Loan:
        """A copy as a dict, which may be one that an earlier callback has given back."""
        try:
            return self._spare.pop()
        except IndexError:
            box = [self.copy_as(dict)]
            return box, _fingerprint(box) if is_wanted_back else None

    def take_back(self, loan: Loan) -> None:
        """Keeps a copy for the next callback if nothing has changed it, or still refers to it."""
        if loan[1] is not None and _fingerprint(loan[0]) == loan[1]:
            self._spare.append(loan)

    def forget(self) -> None:
        """Frees what can be parsed again."""
        self._spare.clear()
        if self.text is not None:
            vars(self).pop("value", None)


def _fingerprint(box: list[Any]) -> bytes | None:
    """`marshal` writes exact types, and flags each part that has more than one reference.

    So a part that a callback has kept shows, as a change does. This costs half of what a copy does.
    """
    try:
        return marshal.dumps(box)
    except ValueError:
        return None
