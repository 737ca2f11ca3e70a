"""`postern conformance`, on a backend with every sort of binding."""

from pathlib import Path

SCRIPT = Path(__file__).with_name("conforming.py")


def test_a_backend_conforms(stage):
    store = stage.store()
    backend = stage.backend(SCRIPT, POSTERN_WATCHER=f"http://{store.address()}")
    check = stage.postern(
        "conformance", f"http://{backend.address()}", "--run-handlers", "-o", "json"
    )
    assert check.status() == 0, check.output()
    assert {it["result"] for it in check.lines()} == {"passed"}, check.output()
