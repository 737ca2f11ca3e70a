"""The text of what went wrong in a callback."""

import logging
import traceback

from ..errors import PermanentError

log = logging.getLogger("postern")


class Failed(Exception):
    """A callback gave no result. Its text is the cause, for the caller."""

    is_permanent = False


def failure_of(error: BaseException) -> Failed:
    """Keeps the text of an error, and of those that it was raised from."""
    if isinstance(error, Failed):
        return error
    chain = [error]
    while (cause := chain[-1].__cause__) is not None and cause not in chain:
        chain.append(cause)
    # The text may quote a Secret, so it goes to the caller alone, and the log says where.
    frames = traceback.walk_tb(error.__traceback__)
    stack = [f"{frame.f_code.co_filename}:{line}" for frame, line in frames][-8:]
    log.warning("a callback raised", extra={"error": type(error).__name__, "stack": stack})
    failure = Failed(wire_text(": ".join(map(_text, chain))))
    failure.is_permanent = isinstance(error, PermanentError)
    return failure


def wire_text(text: object) -> str:
    """Protobuf refuses the lone surrogates that a str may hold."""
    return str(text).encode(errors="backslashreplace").decode()


def _text(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:  # noqa: BLE001
        return type(error).__name__
