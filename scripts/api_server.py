"""A real API server for scripts, on loopback. Needs etcd and kube-apiserver on PATH."""

import contextlib
import functools
import http.client
import json
import secrets
import socket
import ssl
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

START_SECONDS = 300


@dataclass
class Reply:
    status: int
    body: Json
    warnings: list[str]

    @property
    def is_ok(self) -> bool:
        return self.status < 300

    def ok(self) -> Json:
        if not self.is_ok:
            raise OSError(f"HTTP {self.status}: {self.body.get('message')}")
        return self.body


@dataclass
class Server:
    url: str
    token: str
    certificate: Path

    def send(self, method: str, path: str, body: Json | None = None) -> Reply:
        headers = dict.fromkeys(["Accept", "Content-Type"], "application/json")
        headers["Authorization"] = f"Bearer {self.token}"
        data = None if body is None else json.dumps(body).encode()
        try:
            self.connection.request(method, path, data, headers)
            response = self.connection.getresponse()
            text = response.read()
        except OSError:
            self.connection.close()
            raise
        content = json.loads(text) if text.startswith(b"{") else {}
        return Reply(response.status, content, response.headers.get_all("Warning", []))

    @functools.cached_property
    def connection(self) -> http.client.HTTPSConnection:
        trust = ssl.create_default_context(cafile=self.certificate)
        address = self.url.removeprefix("https://")
        return http.client.HTTPSConnection(address, timeout=START_SECONDS, context=trust)

    def get(self, path: str) -> Json:
        return self.send("GET", path).ok()


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


@contextlib.contextmanager
def running(command: list[str], log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    with log.open("ab") as output, subprocess.Popen(command, stdout=output, stderr=output) as child:
        try:
            yield child
        finally:
            child.kill()


@contextlib.contextmanager
def api_server(folder: Path, flags: list[str]) -> Iterator[Server]:
    """Runs an API server on loopback, and keeps its files in `folder`."""
    client, peer, port = free_ports(3)
    token = secrets.token_hex(16)
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    etcd = [
        "etcd",
        f"--data-dir={folder}/etcd",
        f"--listen-client-urls=http://127.0.0.1:{client}",
        f"--advertise-client-urls=http://127.0.0.1:{client}",
        f"--listen-peer-urls=http://127.0.0.1:{peer}",
    ]
    # The server writes its own serving key first, and signs tokens with that too.
    server = [
        "kube-apiserver",
        f"--etcd-servers=http://127.0.0.1:{client}",
        f"--cert-dir={folder}",
        f"--secure-port={port}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--token-auth-file={folder}/tokens",
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={folder}/apiserver.key",
        f"--service-account-signing-key-file={folder}/apiserver.key",
        "--service-cluster-ip-range=10.0.0.0/24",
        *flags,
    ]
    connection = Server(f"https://127.0.0.1:{port}", token, folder / "apiserver.crt")
    log = folder / "log"
    with running(etcd, log), running(server, log) as child:
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                connection.get("/readyz")
                break
            except OSError as error:
                if child.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"the API server did not start: {error}\n{log.read_text()[-3000:]}")
                time.sleep(0.2)
        yield connection
