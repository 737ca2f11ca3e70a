"""What a store must do, whether it is the watcher's or the harness's."""

import pytest

from postern import Change, StoreError

from .processes import eventually


def exercise(store):
    store.set("a/1", "")
    assert (store.get("a/1"), store.get("absent")) == ("", None)
    changes = store.subscribe()
    assert next(changes) == Change("a/1", "")
    assert [store.increment("n"), store.increment("n", -3), store.get("n")] == [1, -2, "-2"]
    assert next(changes) == Change("n", "-2")
    assert not store.compare_and_set("a/1", None, "taken")
    assert store.compare_and_set("a/1", "", None)
    assert next(changes) == Change("a/1", None)
    assert store.compare_and_set("a/2", None, "text")
    assert store.list("a/") == {"a/2": "text"}
    for refused, code in [
        (lambda: store.increment("a/2"), "FAILED_PRECONDITION"),
        (lambda: store.set("", "a"), "INVALID_ARGUMENT"),
        (lambda: store.set("a", "a" * (2**20 + 1)), "INVALID_ARGUMENT"),
    ]:
        with pytest.raises(StoreError) as raised:
            refused()
        assert raised.value.code == code
    store.remove("n")
    assert (store.clear(), store.list()) == (1, {})
    store.set("brief", "a", ttl=0.05)
    eventually(lambda: store.get("brief") is None)
