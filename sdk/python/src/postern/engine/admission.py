"""One admission call: the hooks before, the bindings, and the hooks after."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from .. import spans
from ..handlers.request import Request
from ..handlers.scope import Scope, Status
from ..handlers.verdict import Finding, Verdict
from ..objects.document import Document
from ..objects.review import Subject
from ..v1 import evaluator_pb2 as pb
from .call import PlainCall, ignore
from .callback import Callback
from .failures import Failed
from .runtime import Runtime
from .step import Change, Step, Validation, failed, finding

log = logging.getLogger("postern")


class Admission:
    def __init__(
        self,
        runtime: Runtime,
        phase: str,
        subject: Subject,
        deadline: float,
        trace: Mapping[str, str],
        mutated: Document | None = None,
        keeps_object: bool = False,
    ) -> None:
        self._runtime, self.phase, self.subject, self.deadline = runtime, phase, subject, deadline
        self.parent, self.status = spans.Parent(trace), Status(subject.dry_run)
        self.object = mutated or subject.object
        """With the mutations so far. It is replaced, never changed."""
        self._keeps_object = keeps_object or bool(runtime.after)
        self.warnings: list[str] = []
        """Of what the hooks have read, which bears on every binding."""

    async def run(self, ids: Sequence[str]) -> list[pb.Outcome]:
        parts = [self._part(id) for id in ids]
        if steps := [it for it in parts if type(it) is not pb.Outcome]:
            steps[-1].is_last = True
        try:
            if self._runtime.before and (failure := await self._before()):
                parts = [failed(f"the hook before admission failed: {failure}") for _ in ids]
            else:
                await (self._in_order if self.phase == "mutate" else self._together)(steps)
        except asyncio.CancelledError:
            self.status.is_cancelled = True
            for step in steps:
                step.end_span("failed")
            raise
        outcomes = [it if type(it) is pb.Outcome else it.outcome for it in parts]
        if self._runtime.after:
            self._runtime.in_background(self._after(list(map(finding, ids, outcomes))))
        return outcomes

    def free_object(self) -> None:
        """At once, so that the next call reuses that memory while it is in the CPU's cache."""
        if not self._keeps_object:
            self.object = self.subject.object
            self.object.forget()

    def _part(self, id: str) -> Any:
        """A step, or the outcome if there is nothing to run."""
        if (bound := self._runtime.bound.get((self.phase, id))) is None:
            return failed("there is no such binding")
        if self.phase == "validate":
            return Validation(self, bound)
        if self.subject.operation not in ("CREATE", "UPDATE"):
            return pb.Outcome(skip=pb.Skip(reason="DELETE and CONNECT take no changes"))
        if bound.declared.kind == "workloads" and self.subject.is_owned_workload:
            return pb.Outcome(skip=pb.Skip(reason="a controller owns the object"))
        return Change(self, bound)

    async def _in_order(self, steps: list[Step]) -> None:
        while steps:
            begun = 0
            if steps[0].callback.is_quick:
                batch = await self._runtime.runner.run(steps, self.deadline)
                await batch.settle()
                begun = batch.begun
            if not begun:
                await _apart(steps[0])
            steps = steps[begun or 1 :]

    async def _together(self, steps: list[Step]) -> None:
        quick = [it for it in steps if it.callback.is_quick]
        tasks = []
        if len(quick) < len(steps):
            chosen = set(quick)
            tasks = [asyncio.create_task(_apart(it)) for it in steps if it not in chosen]
        try:
            if quick:
                batch = await self._runtime.runner.run(quick, self.deadline)
                rest = quick[batch.begun :]
                if rest and not batch.stalled:
                    tasks.append(asyncio.create_task(_apart(rest.pop(0))))
                if rest:
                    tasks.append(asyncio.create_task(self._together(rest)))
                await batch.settle()
            for task in tasks:
                await task
        finally:
            for task in tasks:
                task.cancel()

    async def _before(self) -> Failed | None:
        for hook in self._runtime.before:
            if failure := await self._hook(hook, self.deadline, _not_a_verdict):
                return failure
        return None

    async def _after(self, findings: list[Finding]) -> None:
        timeout = self._runtime.compiled.description.settings.timeout_seconds
        for hook in self._runtime.after:
            if failure := await self._hook(hook, time.monotonic() + timeout, ignore, [*findings]):
                cause = None if self.subject.is_confidential else str(failure)
                log.warning("a hook after admission failed", extra={"cause": cause})

    async def _hook(
        self, hook: Callback, deadline: float, finish: Callable[[object], None], *others: object
    ) -> Failed | None:
        scope = Scope(
            self._runtime.surroundings[None], self.parent.variables, deadline, self.status
        )
        read = partial(self.object.copy_as, dict)
        arguments = Request(scope, dict, self.subject, read, self.phase), *others
        failure = await hook.call(PlainCall(scope.variables, deadline, lambda: arguments, finish))
        self.warnings += scope.stale_reads.values()
        return failure


async def _apart(step: Step) -> None:
    """On a thread or an event loop of its own."""
    step.begin()
    answer = await step.callback.call(step)
    step.end(answer)


def _not_a_verdict(result: object) -> None:
    if isinstance(result, Verdict):
        raise Failed("it returned a verdict, which only a validator can give; raise to refuse")
