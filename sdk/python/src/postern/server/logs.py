"""Log lines on standard error. A reader that is slow loses lines, and holds up no call."""

import contextlib
import json
import logging
import os
import queue
import sys
import threading
from datetime import datetime, timezone

from ..objects.encoding import encode

MOST_LINES = 10_000
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class Lines(logging.Handler):
    def __init__(self, is_json: bool) -> None:
        super().__init__()
        self._is_json = is_json
        self._queue: queue.SimpleQueue[str | threading.Event] = queue.SimpleQueue()
        threading.Thread(target=self._write, name="postern-logs", daemon=True).start()

    def handle(self, record: logging.LogRecord) -> bool:
        """Takes no lock, which a callback that is interrupted could leave held."""
        try:
            if self._queue.qsize() < MOST_LINES:
                self._queue.put(self.format(record))
        except Exception:  # noqa: BLE001
            self.handleError(record)
        return True

    def format(self, record: logging.LogRecord) -> str:
        head = {
            "timestamp": encode(datetime.fromtimestamp(record.created, timezone.utc)),
            "level": {"WARNING": "WARN", "CRITICAL": "ERROR"}.get(
                record.levelname, record.levelname
            ),
            "message": record.getMessage(),
        }
        extra = {k: it for k, it in vars(record).items() if k not in _STANDARD and it is not None}
        if record.exc_info:
            extra["exception"] = logging.Formatter().formatException(record.exc_info)
        if self._is_json:
            return json.dumps({**head, **extra}, default=str, separators=(",", ":"))
        line = " ".join([*head.values(), *(f"{key}={value}" for key, value in extra.items())])
        return "".join(it if it.isprintable() else ascii(it)[1:-1] for it in line)

    def flush(self) -> None:
        self._queue.put(written := threading.Event())
        written.wait(1)

    def _write(self) -> None:
        while True:
            if isinstance(item := self._queue.get(), threading.Event):
                item.set()
                continue
            rest = f"{item}\n".encode()
            with contextlib.suppress(OSError):
                while rest:
                    rest = rest[os.write(2, rest) :]


def start_logs(backend: str, level: str, format: str) -> None:
    """A program that has set up its own handlers keeps them."""
    root = logging.getLogger()
    number = logging.getLevelName({"trace": "DEBUG"}.get(level, level.upper()))
    if not root.handlers:
        root.addHandler(Lines(format == "json" or format == "auto" and not sys.stderr.isatty()))
        # Below warnings, libraries log requests and bodies, and with them Secrets.
        root.setLevel(max(number, logging.WARNING))
    for name in ("postern", "__main__", backend, backend.replace("-", "_")):
        logging.getLogger(name).setLevel(number)
