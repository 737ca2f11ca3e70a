#!/usr/bin/env python3
"""Rewrites cli/link/order.ld from the functions that a gateway and an evaluator really run.

Usage: scripts/order_code.py target/release/postern WORKLOAD_FOLDER
docs/development.md says how to build that. It needs valgrind, nm, openssl and curl.
"""

import os
import re
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
KEYS = {"ec": ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"], "rsa": ["rsa:2048"]}
# These are taken whole. C and assembly choose their code by the processor, which valgrind disguises,
# and the standard libraries are not among the build's files.
WHOLE = [
    "*/libring-*.rlib:*",
    "*/liblibmimalloc_sys-*.rlib:*",
    "*/rustlib/*:*",
    "*crt1.o",
    "*/crt*.o",
    "*/libc_*.a:*",
]
# Large tables that no service reads, in crates of which it runs a little.
UNREAD = ["*(.rodata._ZN15postern_starter* .rodata._ZN11encoding_rs*)"]
PATIENCE_SECONDS = 120
CONCURRENCY = 16
# A pattern may take in this many bytes that did not run, and a fifth of those that did. That keeps
# the patterns few, and short enough to outlast most changes to the code.
SLACK_BYTES = 768
# A name ends in a hash, which any change of code or compiler alters.
HASH = re.compile(r"17h[0-9a-f]{16}E.*")


class Section(NamedTuple):
    name: str
    size: int


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def curl(*arguments: str) -> bool:
    command = ["curl", "--silent", "--fail", "--noproxy", "*", *arguments]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def certificate(folder: Path, key: str) -> tuple[str, str]:
    files = str(folder / f"{key}.crt"), str(folder / f"{key}.key")
    command = ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=localhost", "-newkey", *KEYS[key]]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run(
        [*command, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True
    )
    return files


@contextmanager
def traced(binary: str, folder: Path, service: str, flags: list[str]) -> Iterator[int]:
    """Runs a service under valgrind, and gives its port."""
    port, admin = free_port(), free_port()
    trace = f"--callgrind-out-file={folder}/{service}.%p.trace"
    command = ["valgrind", "--quiet", "--tool=callgrind", "--demangle=no", trace, binary, service]
    command += [f"--listen={port}", *flags]
    variables = os.environ | {"POSTERN_ADMIN_LISTEN": str(admin)}
    with subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not curl(f"http://127.0.0.1:{admin}/readyz"):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"the {service} did not become ready")
                time.sleep(0.2)
            yield port
            curl(f"http://127.0.0.1:{admin}/metrics")
        finally:
            process.terminate()


def exercise(binary: str, folder: Path, reviews: list[Path], policies: Path, key: str) -> None:
    """With an EC key the hop has mutual TLS. With an RSA key it is plain."""
    (crt, secret), token = certificate(folder, key), secrets.token_hex()
    flags = (
        [f"--grpc-cert={crt}", f"--grpc-key={secret}", f"--grpc-ca={crt}"] if key == "ec" else []
    )
    with ExitStack() as stack:
        port = stack.enter_context(traced(binary, folder, "evaluator", [*flags, f"-p={policies}"]))
        flags += [f"--evaluator={'https' if flags else 'http'}://127.0.0.1:{port}"]
        flags += [f"--tls-cert={crt}", f"--tls-key={secret}", f"--api-path={token}"]
        port = stack.enter_context(traced(binary, folder, "gateway", flags))
        for review in reviews:
            for route in [f"mutate/{token}", f"validate/{token}", f"validate/{token}?timeout=30s"]:
                request = ["--cacert", crt, "--json", f"@{review}", "--parallel"]
                urls = [f"https://127.0.0.1:{port}/{route}"] * CONCURRENCY
                if not (curl("--http1.1", *request, *urls) and curl("--http2", *request, *urls)):
                    sys.exit(f"{review.name} got no answer")


def functions_run(folder: Path, service: str) -> set[str]:
    names = re.compile(r"^c?fn=\(\d+\) ([^\s']+)", re.MULTILINE)
    traces = folder.glob(f"{service}.*.trace")
    return {name for trace in traces for name in names.findall(trace.read_text())}


def functions_in(file: Path) -> dict[str, Section]:
    command = ["nm", "--format=sysv", "--defined-only", str(file)]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    rows = ([cell.strip() for cell in line.split("|")] for line in listing.splitlines())
    functions = (row for row in rows if len(row) == 7 and row[3] == "FUNC" and row[4])
    return {name: Section(section, int(size, 16)) for name, _, _, _, size, _, section in functions}


def functions_by_input(binary: Path) -> dict[str, dict[str, Section]]:
    """The binary's functions, by the pattern of the file that the linker had them from."""
    linked, inputs = functions_in(binary), defaultdict[str, dict[str, Section]](dict)
    for file in [*binary.parent.glob("deps/lib*.rlib"), *binary.parent.glob("deps/postern-*.o")]:
        name = file.name.split("-")[0]
        kept = {key: section for key, section in functions_in(file).items() if key in linked}
        inputs[f"*/{name}-*.rlib:*" if file.suffix == ".rlib" else "*.postern.*.o"] |= kept
    return inputs


def prefixes(names: list[str], sizes: Counter[str], wanted: set[str], start: int) -> list[str]:
    """Covers those of `names` that are wanted. All are sorted, and alike up to `start`."""
    needed = sum(sizes[name] for name in names if name in wanted)
    if needed == 0:
        return []
    if sum(sizes[name] for name in names) - needed <= SLACK_BYTES + needed // 5:
        return [names[0][:start]]
    end = len(os.path.commonprefix(names)) + 1
    groups = (list(group) for _, group in groupby(names, lambda name: name[:end]))
    return [prefix for group in groups for prefix in prefixes(group, sizes, wanted, end)]


def linker_script(
    inputs: dict[str, dict[str, Section]], gateway: set[str], evaluator: set[str]
) -> str:
    """What both run lies in the middle, so that each has one stretch."""
    services = [gateway & evaluator, gateway, evaluator]
    parts: list[list[str]] = [[] for _ in services]
    for file, functions in sorted(inputs.items()):
        sizes = Counter[str]()
        for name, size in set(functions.values()):
            sizes[HASH.sub("17h", name)] += size
        for lines, run in zip(parts, services, strict=True):
            wanted = {HASH.sub("17h", functions[name].name) for name in run & functions.keys()}
            found = prefixes(sorted(sizes), sizes, wanted, len(".text"))
            lines += [f"{file}(", *(f"{prefix}*" for prefix in found), ")"] if found else []
            placed = tuple(found)
            sizes = Counter({name: sizes[name] for name in sizes if not name.startswith(placed)})
    used = [file for file in sorted(inputs) if inputs[file].keys() & (gateway | evaluator)]
    whole = [f"{files}(.text .text.*)" for files in WHOLE]
    constants = [f"{files}(.rodata .rodata.*)" for files in WHOLE + used]
    return "".join(
        [
            "/* Written by scripts/order_code.py. */\n",
            output_section(".text.both", "AFTER .text", whole + parts[0]),
            output_section(".text.gateway", "AFTER .text", parts[1]),
            output_section(".text.evaluator", "AFTER .plt", parts[2]),
            output_section(".rodata.unread", "BEFORE .rodata", UNREAD),
            output_section(".rodata.both", "AFTER .rodata", constants),
        ]
    )


def output_section(name: str, place: str, lines: list[str]) -> str:
    return "\n".join([f"SECTIONS {{ {name} : {{", *lines, f"}} }} INSERT {place};\n"])


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    binary, workload = sys.argv[1], Path(sys.argv[2])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A large review takes other paths.
        padded = folder / "padded.json"
        padded.write_bytes((workload / "pod-allowed.json").read_bytes().ljust(300_000))
        reviews = [*sorted(workload.glob("*.json")), padded]
        exercise(binary, folder, reviews, workload / "capability.yaml", "ec")
        exercise(binary, folder, reviews, ROOT / "examples/platform", "rsa")
        run = [functions_run(folder, "gateway"), functions_run(folder, "evaluator")]
    script = linker_script(functions_by_input(Path(binary)), *run)
    (ROOT / "cli/link/order.ld").write_text(script)


if __name__ == "__main__":
    main()
