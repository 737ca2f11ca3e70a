"""What a validator answers, and what a hook learns of it."""

from dataclasses import dataclass, replace
from typing import NoReturn


@dataclass(frozen=True)
class Verdict:
    """A validator's answer, from `approve` or `deny`."""

    allowed: bool
    message: str = ""
    code: int = 0
    warnings: tuple[str, ...] = ()

    def warn(self, warning: str) -> "Verdict":
        """The same verdict, which also shows a warning to the client."""
        return replace(self, warnings=(*self.warnings, warning))

    def __bool__(self) -> NoReturn:
        # `check(a) and check(b)` would drop a denial.
        raise TypeError("a Verdict is neither true nor false; read its `allowed`")


_APPROVAL = Verdict(True)


def approve() -> Verdict:
    """No objection."""
    return _APPROVAL


def deny(message: str, code: int = 422) -> Verdict:
    """An objection, with an HTTP status from 400 to 599. Any other means 422."""
    return Verdict(False, message, int(code) if 400 <= code < 600 else 422)


@dataclass(frozen=True)
class Finding:
    """What one binding found, before its mode and `on_error` are applied."""

    binding: str
    """`CAPABILITY/BINDING`."""
    verdict: str
    """`allowed`, `denied`, `patched`, `skipped` or `failed`."""
    message: str | None = None
    """Why it denied or failed."""
