"""Applies modes and `on_error` to what bindings find, as the gateway does."""

import json
import time

from ..engine.admission import Admission
from ..engine.runtime import Runtime
from ..engine.step import finding
from ..objects.document import Document
from ..objects.json import Json, same
from ..objects.review import Subject
from ..v1 import description_pb2 as pb
from ..v1.evaluator_pb2 import Outcome
from .matching import select
from .review import Admitted


async def admit(runtime: Runtime, request: Json) -> Admitted:
    subject = Subject.of(request)
    answer = Admitted(subject.object.value)
    answer.object = await _mutate(runtime, subject, answer)
    if answer.allowed:
        subject = (
            Subject.of({**request, "object": answer.object}) if request.get("object") else subject
        )
        chosen = dict(select(runtime.compiled.description, subject, pb.PHASE_VALIDATE))
        admission = Admission(runtime, "validate", subject, deadline(runtime), {})
        outcomes = await admission.run(list(chosen)) if chosen else []
        _tally_phase(runtime, subject, answer, chosen, dict(zip(chosen, outcomes, strict=True)))
    await runtime.settled()
    return answer


def deadline(runtime: Runtime) -> float:
    return time.monotonic() + runtime.compiled.description.settings.timeout_seconds


async def _mutate(runtime: Runtime, subject: Subject, answer: Admitted) -> Json:
    chosen = dict(select(runtime.compiled.description, subject, pb.PHASE_MUTATE))
    current: Document = subject.object
    found: dict[str, Outcome] = {}

    async def run(ids: list[str]) -> None:
        nonlocal current
        for batch in _batches(ids, chosen):
            admission = Admission(runtime, "mutate", subject, deadline(runtime), {}, current, True)
            found.update(zip(batch, await admission.run(batch), strict=True))
            current = admission.object if _enforces(chosen[batch[0]]) else current

    await run(list(chosen))
    if not same(current.value, subject.object.value):
        ids = list(chosen)
        last = max(
            n for n, id in enumerate(ids) if found[id].HasField("patch") and _enforces(chosen[id])
        )
        await run([id for id in ids[: last + 1] if chosen[id].reinvoke])
    _tally_phase(runtime, subject, answer, chosen, found)
    return dict(current.value)


def _batches(ids: list[str], bindings: dict[str, pb.Binding]) -> list[list[str]]:
    """A mutation that is not enforced runs apart, so that no other sees its change."""
    batches: list[list[str]] = []
    for id in ids:
        if batches and _enforces(bindings[id]) and _enforces(bindings[batches[-1][0]]):
            batches[-1].append(id)
        else:
            batches.append([id])
    return batches


def _enforces(binding: pb.Binding) -> bool:
    return binding.mode in (pb.MODE_UNSPECIFIED, pb.MODE_ENFORCE)


def _tally_phase(
    runtime: Runtime,
    subject: Subject,
    answer: Admitted,
    chosen: dict[str, pb.Binding],
    found: dict[str, Outcome],
) -> None:
    start, settings = len(answer.warnings), runtime.compiled.description.settings
    for id, outcome in found.items():
        rejects = (chosen[id].on_error or settings.on_error) == pb.ON_ERROR_REJECT
        _tally(answer, id, chosen[id], outcome, rejects and subject.namespace != "kube-system")
        if not answer.allowed and chosen[id].phase == pb.PHASE_MUTATE:
            break
    errors = tuple(f"{id} failed: " for id in found)
    answer.warnings[start:] = sorted(
        answer.warnings[start:], key=lambda it: not it.startswith(errors)
    )


def _tally(
    answer: Admitted, id: str, binding: pb.Binding, it: Outcome, errors_reject: bool
) -> None:
    answer.warnings += it.warnings
    text, code = finding(id, it).message or f"denied by {id}", it.deny.code
    if it.HasField("failure"):
        text, code = f"{id} failed: {text}", 500
        if not (_enforces(binding) and errors_reject):
            return answer.warnings.append(text)
    elif binding.mode == pb.MODE_WARN and it.HasField("patch"):
        paths = ", ".join(operation["path"] for operation in json.loads(it.patch.json_patch))
        answer.warnings.append(f"{id}: would change {paths}")
    elif binding.mode == pb.MODE_WARN and it.HasField("deny"):
        answer.warnings.append(f"{id}: {text}")
    if code and _enforces(binding):
        answer.code = code if answer.allowed else answer.code
        answer.message = text if answer.allowed else f"{answer.message}; {text}"
        answer.allowed = False
