"""Flags and variables, and the rule on plain gRPC. Nothing here opens a socket."""

import codecs
import os

import pytest
from support.certificates import Authority

from postern import InvalidBackend
from postern.server.options import Address, read_options
from postern.server.tls import Identity, require_plain_allowed


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    monkeypatch.setattr(os, "environ", {})


def test_flags_win_over_variables_and_an_empty_one_is_none():
    os.environ |= {"POSTERN_LISTEN": "1", "POSTERN_ADMIN_LISTEN": "", "POSTERN_GRPC_INSECURE": "0"}
    os.environ |= {"POSTERN_SHUTDOWN_DELAY": "1m 500ms", "POSTERN_MAX_REVIEW_SIZE": "1.5 KiB"}
    options = read_options(["--listen=2", "--watcher", "http://[::1]:1, localhost:2,"])
    assert (str(options.listen), options.admin_listen) == ("127.0.0.1:2", None)
    assert [str(it.address) for it in options.watcher] == ["[::1]:1", "localhost:2"]
    assert (options.shutdown_delay, options.max_review_size) == (60.5, 1536)
    assert not options.grpc_insecure


@pytest.mark.parametrize(
    "flag",
    ["--listen=127.0.0.1:70000", "--watcher=localhost:1", "--max-concurrency=0", "--log-level=all"],
)
def test_a_bad_value_is_named(flag, capsys):
    with pytest.raises(SystemExit, match="2"):
        read_options([flag])
    assert capsys.readouterr().err.startswith(f"error: {flag.partition('=')[0]} is ")


def test_plain_grpc_leaves_loopback_only_when_waived():
    for host in ("127.0.0.9", "::1", "::ffff:127.0.0.1", "localhost"):
        require_plain_allowed(Address(host, 1), read_options([]))
    for host in ("0.0.0.0", "localhost.invalid"):
        require_plain_allowed(Address(host, 1), read_options(["--grpc-insecure"]))
        with pytest.raises(InvalidBackend, match="needs mutual TLS"):
            require_plain_allowed(Address(host, 1), read_options([]))


def test_pem_files_as_editors_save_them(tmp_path):
    paths = list(Authority().write(tmp_path, "a").values())
    for path in paths:
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert Identity(*paths).pems.cert.startswith(b"-----BEGIN")
    paths[2].write_text(paths[2].read_text("utf-8-sig"), "utf-16")
    with pytest.raises(InvalidBackend, match="is in UTF-16"):
        Identity(*paths)
