"""Accepts connections, each under the certificates of that moment."""

import asyncio
import contextlib
import socket
from collections.abc import Mapping

from ..errors import InvalidBackend
from .connection import Connection, Handler
from .options import Address
from .tls import Identity

HANDSHAKE_SECONDS = 10
# After an error such as a lack of file descriptors.
PAUSE_SECONDS = 0.1


class Listener:
    def __init__(
        self,
        wanted: Address,
        identity: Identity | None,
        handlers: Mapping[str, Handler],
        limit: int,
    ) -> None:
        self._identity, self._handlers, self._limit = identity, handlers, limit
        self._home, self._socket = asyncio.get_running_loop(), _bind(wanted)
        self.address = Address(wanted.host, self._socket.getsockname()[1])
        self._tasks: set[asyncio.Task[None]] = set()
        self._connections: set[Connection] = set()
        self._accepting = asyncio.create_task(self._accept())

    async def stop(self) -> None:
        """Takes no new connections, and asks callers to leave theirs once their calls are over."""
        self._accepting.cancel()
        await asyncio.wait([self._accepting])
        self._socket.close()
        for connection in self._connections:
            connection.go_away()

    async def wait_until_left(self, seconds: float) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)

    async def _accept(self) -> None:
        while True:
            try:
                peer, _ = await self._home.sock_accept(self._socket)
            except OSError:
                await asyncio.sleep(PAUSE_SECONDS)
            else:
                self._tasks.add(task := asyncio.create_task(self._serve(peer)))
                task.add_done_callback(self._tasks.discard)

    async def _serve(self, peer: socket.socket) -> None:
        connection, tls = Connection(self._handlers, self._limit), self._identity
        with contextlib.suppress(OSError):
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            await self._home.connect_accepted_socket(
                lambda: connection,
                peer,
                ssl=tls.server_context if tls else None,
                ssl_handshake_timeout=HANDSHAKE_SECONDS if tls else None,
            )
            self._connections.add(connection)
            if self._accepting.done():
                connection.go_away()
            await connection.closed.wait()
        self._connections.discard(connection)


def _bind(wanted: Address) -> socket.socket:
    """Either way to say "any address" means both families."""
    is_dual = wanted.host in ("0.0.0.0", "::") and socket.has_dualstack_ipv6()
    host = "::" if is_dual else wanted.host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        bound = socket.create_server(
            (host, wanted.port), family=family, backlog=1024, dualstack_ipv6=is_dual
        )
    except OSError:
        advice = "it is in use, or not this machine's; set POSTERN_LISTEN to another"
        raise InvalidBackend(f"cannot listen on {wanted}: {advice}") from None
    bound.setblocking(False)
    return bound
