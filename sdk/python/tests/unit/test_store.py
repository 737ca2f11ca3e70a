"""The store in memory, and the rules of the local copy."""

import pytest
from support.clients import pod
from support.store_contract import exercise

from postern import Backend, Capability, StoreError, deny
from postern.state.copy import LocalCopy
from postern.testing import Harness, Review
from postern.v1.store_pb2 import Entry


def test_the_store_in_memory_keeps_the_contract():
    harness = Harness(Backend("test", Capability("c", store=True), Capability("other")))
    exercise(harness.store("c"))
    with pytest.raises(StoreError, match="store=True"):
        harness.store("other").get("a")


def test_a_dry_run_answers_and_writes_nothing():
    capability = Capability("c", store=True)

    @capability.when("Pod").validate
    async def count(request):
        return deny(f"{await request.aio.store.increment('n')} {request.dry_run}")

    harness = Harness(capability)
    assert harness.create(pod()).message == "1 False"
    assert harness.admit(Review.create(pod()).dry_run()).message == "2 True"
    assert harness.store("c").get("n") == "1"


def test_the_subscription_never_undoes_a_newer_write_of_our_own():
    copy = LocalCopy()
    copy.put(Entry(key="kept", value="mine", version=9))
    copy.put(Entry(key="gone", version=8))
    copy.replace([Entry(key=key, value="old", version=2) for key in ("kept", "gone", "other")], 5)
    copy.advance([Entry(key="gone", value="late", version=6)], 6)
    assert [copy.get(key) for key in ("kept", "gone", "other")] == ["mine", None, "old"]
    copy.advance([], 9)
    copy.put(Entry(key="gone", value="a slow answer", version=7))
    assert sorted(copy.items) == ["kept", "other"]
    copy.clear_up_to(12)
    copy.advance([Entry(key="cleared", value="a", version=11)], 11)
    assert copy.items == {}


def test_a_store_that_was_restored_replaces_everything():
    copy = LocalCopy()
    copy.replace([Entry(key="a", value="new", version=9)], 9)
    copy.replace([Entry(key="b", value="old", version=1)], 2)
    assert (copy.get("a"), copy.get("b")) == (None, "old")
