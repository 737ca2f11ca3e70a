import os
import sys
from pathlib import Path

import pytest
from support.certificates import Authority
from support.clients import Gateway
from support.processes import Process

SAMPLE = Path(__file__).with_name("sample.py")


class Stage:
    """Starts processes in one folder, and ends them."""

    def __init__(self, folder):
        self.folder, self.authority, self.processes = folder, Authority(), []

    def start(self, *command, **variables):
        log = self.folder / f"{len(self.processes)}.log"
        self.processes.append(Process(command, log, **variables))
        return self.processes[-1]

    def backend(self, script=SAMPLE, python=sys.executable, **variables):
        defaults = {"POSTERN_LISTEN": "127.0.0.1:0", "POSTERN_EXIT_WITH_STDIN": "true"}
        return self.start(python, script, **{**defaults, **variables})

    def postern(self, *arguments, **variables):
        binary = os.environ.get("POSTERN_TEST_BINARY")
        assert binary, "set POSTERN_TEST_BINARY to the postern binary"
        return self.start(binary, *arguments, **variables)

    def gateway(self, *arguments, command="gateway", **variables):
        files = self.authority.write(self.folder, "webhook")
        process = self.postern(
            *[command, *arguments, "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0"],
            *["--tls-cert", files["POSTERN_GRPC_CERT"], "--tls-key", files["POSTERN_GRPC_KEY"]],
            "--api-path=token",
            **variables,
        )
        return Gateway(process, self.authority)

    def store(self, listen="127.0.0.1:0", name="store", **variables):
        """`postern serve`, for its embedded store."""
        module = self.folder / "module.yaml"
        module.write_text("{apiVersion: postern.dev/v1, kind: Module, metadata: {name: store}}")
        arguments = ["-p", module, "--store-listen", listen, "--store-file", self.folder / name]
        return self.gateway(*arguments, command="serve", **variables).ready().process


def staged(folder):
    stage = Stage(folder)
    yield stage
    for process in stage.processes:
        process.kill()


@pytest.fixture
def stage(tmp_path):
    yield from staged(tmp_path)


@pytest.fixture(scope="module")
def shared_stage(tmp_path_factory):
    yield from staged(tmp_path_factory.mktemp("shared"))
