"""The wheel, installed outside the checkout, runs the README's example."""

import subprocess
import sys
import zipfile
from pathlib import Path

from support.clients import pod
from support.processes import environment
from support.readme import SDK, write_examples


def run(*command, cwd):
    done = subprocess.run(
        command, cwd=cwd, env=environment(), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_readme_example_runs_from_the_wheel_behind_the_gateway(stage):
    folder, uv = stage.folder, Path(sys.executable).with_name("uv")
    python = folder / "env/bin/python"
    run(uv, "build", "--python", sys.executable, "--out-dir", "dist", SDK, cwd=folder)
    [wheel] = folder.glob("dist/*.whl")
    assert "postern/py.typed" in zipfile.ZipFile(wheel).namelist()
    run(uv, "venv", "--python", sys.executable, "env", cwd=folder)
    pins = SDK / "requirements-dev.txt"
    run(uv, "pip", "install", "--python", python, "--constraint", pins, wheel, cwd=folder)
    write_examples(folder)

    backend = stage.backend("policies.py", python)
    gateway = stage.gateway(f"--evaluator=http://{backend.address()}").ready()
    web = pod(labels={"tier": "web"}, hostNetwork=True)
    assert gateway.mutated(web)["metadata"]["annotations"] == {"example.com/creator": "admin"}
    status = gateway.send("validate", web)["status"]
    assert (status["code"], status["message"]) == (403, "the host's network is off limits")
    assert gateway.send("validate", pod(labels={"tier": "web"}))["allowed"]
    assert gateway.send("validate", pod(hostNetwork=True))["allowed"]

    unit_test = "import test_policies; test_policies.test_the_host_network_is_denied()"
    unit_test += "; import test_websites; test_websites.test_a_website_gets_its_page()"
    run(python, "-c", unit_test, cwd=folder)
