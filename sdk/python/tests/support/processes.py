"""Child processes, their logs, and waits on conditions."""

import json
import os
import subprocess
import time

PATIENCE = 90


def eventually(condition, explain=lambda: ""):
    """Waits until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"it never happened\n{explain()}"
        time.sleep(0.05)
    return result


def environment(**variables):
    """Without whatever would point a child at the developer's own cluster or collector."""
    foreign = ("POSTERN_", "OTEL_", "KUBE", "PYTHONPATH")
    inherited = {key: it for key, it in os.environ.items() if not key.startswith(foreign)}
    return {**inherited, "NO_PROXY": "127.0.0.1", **{k: str(it) for k, it in variables.items()}}


class Process:
    def __init__(self, command, log, **variables):
        self.log = log
        with log.open("wb") as output:
            self.child = subprocess.Popen(
                [str(it) for it in command],
                cwd=log.parent,
                env=environment(**variables),
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
            )

    def output(self):
        return self.log.read_text()

    def lines(self, **fields):
        whole = self.output().split("\n")[:-1]
        lines = [json.loads(line) for line in whole if line.startswith("{")]
        return [line for line in lines if fields.items() <= line.items()]

    def logged(self, **fields):
        def found():
            has_ended = self.child.poll() is not None
            lines = self.lines(**fields)
            assert lines or not has_ended, self.output()
            return lines

        return eventually(found, self.output)[0]

    def address(self, listener="grpc"):
        return self.logged(message="listening", listener=listener)["address"]

    def status(self):
        return self.child.wait(PATIENCE)

    def kill(self):
        self.child.kill()
        self.child.wait()
        self.child.stdin.close()
