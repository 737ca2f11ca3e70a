"""Quick sync callbacks share a thread, and those that wait or compute hold up no others."""

import contextvars
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from support.clients import pod
from support.processes import PATIENCE, eventually

from postern import Backend, Capability, approve, deny
from postern.testing import Harness


def test_quick_callbacks_share_a_thread_but_no_context_variables():
    capability, threads, variable = Capability("c"), [], contextvars.ContextVar("v", default=False)

    def look(_):
        threads.append(threading.current_thread())
        was_set, _ = variable.get(), variable.set(True)
        return deny("it was set") if was_set else approve()

    for name in "abc":
        capability.when("Pod").validate(look, name=name)
    harness = Harness(capability)

    def shared():
        threads.clear()
        assert harness.create(pod()).allowed
        return len(set(threads)) == 1

    eventually(shared)


def test_validators_that_wait_for_each_other_all_finish():
    capability, meeting = Capability("c"), threading.Barrier(12)
    for number in range(4):
        capability.when("Pod").validate(
            lambda _: [meeting.wait(PATIENCE), approve()][1], name=f"v{number}"
        )
    harness = Harness(Backend("test", capability, timeout=30))
    with ThreadPoolExecutor(3) as pool:
        # They stall at first, and are later known to be slow.
        for _ in range(4):
            assert [it.message for it in pool.map(harness.create, [pod()] * 3)] == [""] * 3


def test_a_callback_that_often_waits_leaves_the_shared_thread_until_it_is_quick_again():
    capability, pause = Capability("c"), [0.001]
    capability.when("Pod").mutate(lambda _: time.sleep(*pause) if pause else None, name="m")
    harness = Harness(capability)
    callback = harness._runtime.bound["mutate", "c/m"].callback
    eventually(lambda: harness.create(pod()).allowed and not callback.is_quick)
    pause.clear()
    eventually(lambda: harness.create(pod()).allowed and callback.is_quick)


def test_mutations_keep_their_order_around_one_that_stalls_and_one_that_hangs():
    capability, released = Capability("c"), threading.Event()

    def append(text, wait=lambda: None):
        def mutation(request):
            wait()
            request.set_label("log", (request.label("log") or "") + text)

        capability.when("Pod").mutate(mutation, name=text, on_error="ignore")

    append("a")
    append("b", lambda: time.sleep(0.05))
    append("c", released.wait)
    append("d")
    answer = Harness(Backend("test", capability, timeout=2)).create(pod())
    released.set()
    assert answer.object["metadata"]["labels"] == {"log": "abd"}
    assert answer.warnings == ["c/c failed: timed out: it did not finish before the deadline"]


AS_ON_WINDOWS = """
# These choose their parts by the real platform.
import asyncio, ctypes, zoneinfo, sys, time
sys.platform = "win32"
sys.modules.update(uvloop=None, resource=None)
del time.pthread_getcpuclockid, time.clock_gettime
from postern import Capability, deny
from postern.testing import Harness
capability = Capability("c")
capability.when("Pod").validate(lambda _: time.sleep(0.002) or deny("no"))
harness = Harness(capability)
for _ in range(6):
    assert harness.create({"apiVersion": "v1", "kind": "Pod"}).message == "no"
"""


def test_the_harness_needs_nothing_that_windows_lacks():
    subprocess.run([sys.executable, "-c", AS_ON_WINDOWS], check=True, timeout=PATIENCE)
