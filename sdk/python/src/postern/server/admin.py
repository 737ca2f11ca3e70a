"""Probes and metrics over plain HTTP, on threads of their own."""

import socket
import socketserver
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler

import prometheus_client

from ..errors import InvalidBackend
from .options import Address


def serve_admin(address: Address, obstacle: Callable[[], str | None]) -> Address:
    """`obstacle` says why the process is not ready."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path, status, media = self.path.partition("?")[0], 200, "text/plain"
            if path == "/metrics":
                body = prometheus_client.generate_latest()
                media = "text/plain; version=0.0.4; charset=utf-8"
            elif path == "/readyz" and (cause := obstacle()):
                status, body = 503, f"{cause}\n".encode()
            elif path in ("/healthz", "/readyz"):
                body = b"ok\n"
            else:
                status, body = 404, b"not found\n"
            self.send_response(status)
            self.send_header("Content-Type", media)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """Probes are not worth a line."""

    class Listener(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        allow_reuse_address = daemon_threads = True

    try:
        listener = Listener(tuple(address), Handler)  # type: ignore[arg-type]
    except OSError as error:
        raise InvalidBackend(f"cannot listen on {address}: {error.strerror}") from None
    threading.Thread(target=listener.serve_forever, name="postern-admin", daemon=True).start()
    return Address(address.host, listener.server_address[1])
